hamlet_layer(api IN hamlet_gdal USES vector public)

add_library(hamlet_library SHARED)
target_link_libraries(hamlet_library PRIVATE hamlet_gdal)
set_target_properties(hamlet_library PROPERTIES OUTPUT_NAME hamlet EXPORT_NAME Hamlet
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# As for the plugin, worker threads outlive dlclose().
target_link_options(hamlet_library PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
