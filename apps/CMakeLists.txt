hamlet_layer(apps USES vector driver)
set_source_files_properties(console.c PROPERTIES HEADER_FILE_ONLY ON)

add_executable(hamlet)
target_link_libraries(hamlet PRIVATE hamlet_layer_apps hamlet_layer_learn hamlet_layer_vector
                      hamlet_gdal)
set_target_properties(hamlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
