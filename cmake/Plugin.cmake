# hamlet_gdal: the engine, the driver and the pixel functions. The plugin and the command are
# both made of it.
file(GLOB sources CONFIGURE_DEPENDS engine/*.c engine/products/*.c gdal_plugins/*.cpp
     pixelfunctions/*.c)
add_library(hamlet_engine OBJECT ${sources})
target_link_libraries(hamlet_engine PRIVATE GDAL::GDAL JsonC)
add_library(hamlet_gdal INTERFACE)
target_sources(hamlet_gdal INTERFACE $<TARGET_OBJECTS:hamlet_engine>)
target_link_libraries(hamlet_gdal INTERFACE hamlet_kernels GDAL::GDAL JsonC)

add_library(gdal_HAMLET MODULE)
target_link_libraries(gdal_HAMLET PRIVATE hamlet_gdal)
set_target_properties(gdal_HAMLET PROPERTIES PREFIX "" LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gdalplugins)
# Worker threads and fork handlers outlive the driver, so the library must stay mapped.
target_link_options(gdal_HAMLET PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/gdal_plugins/exports.map)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS apps/*.c)
add_executable(hamlet ${sources})
target_link_libraries(hamlet PRIVATE hamlet_gdal)
set_target_properties(hamlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The built-in model is compiled into the engine.
set(builtin_model ${PROJECT_SOURCE_DIR}/models/builtin.json)
set_source_files_properties(engine/builtin_model.c PROPERTIES OBJECT_DEPENDS ${builtin_model}
                            COMPILE_DEFINITIONS HM_BUILTIN_MODEL="${builtin_model}")
