hamlet_layer(apps USES public)

add_executable(hamlet)
target_link_libraries(hamlet PRIVATE hamlet_layer_apps hamlet_layer_api hamlet_layer_learn hamlet_layer_vector
                      hamlet_gdal)
set_target_properties(hamlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
