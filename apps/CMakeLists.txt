hamlet_layer(apps USES public)

# The command has the library's objects inside it, so that a copy of it works alone.
add_executable(hamlet)
target_link_libraries(hamlet PRIVATE hamlet_layer_apps hamlet_gdal)
set_target_properties(hamlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(hamlet hamlet_library)
