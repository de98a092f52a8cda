hamlet_layer(driver IN hamlet_gdal USES pixelfunctions api)

add_library(gdal_HAMLET MODULE)
target_link_libraries(gdal_HAMLET PRIVATE hamlet_gdal)
set_target_properties(gdal_HAMLET PROPERTIES PREFIX "" LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gdalplugins)
# Worker threads and fork handlers outlive the driver, so the library must stay mapped.
target_link_options(gdal_HAMLET PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
