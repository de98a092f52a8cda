# The built-in model is compiled into the engine.
set(builtin_model ${PROJECT_SOURCE_DIR}/models/builtin.json)
set_source_files_properties(engine/builtin_model.c PROPERTIES OBJECT_DEPENDS ${builtin_model}
                            COMPILE_DEFINITIONS HM_BUILTIN_MODEL="${builtin_model}")
