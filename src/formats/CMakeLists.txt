hamlet_layer(formats IN hamlet_gdal USES source LINKS JsonC)
# Some of its files still include headers of later layers.
target_include_directories(hamlet_layer_formats PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)

# The built-in model is compiled in.
set(builtin_model ${PROJECT_SOURCE_DIR}/models/builtin.json)
set_source_files_properties(builtin_model.c PROPERTIES OBJECT_DEPENDS ${builtin_model}
                            COMPILE_DEFINITIONS HM_BUILTIN_MODEL="${builtin_model}")
