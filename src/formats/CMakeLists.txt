hamlet_layer(formats IN hamlet_gdal USES source LINKS JsonC)

# The built-in models are compiled in.
function(hamlet_embed_model name file)
  set(path ${PROJECT_SOURCE_DIR}/models/${file})
  file(SHA256 ${path} hash)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  set_property(SOURCE builtin_models.c APPEND PROPERTY COMPILE_DEFINITIONS
               HM_${name}_FILE="${path}" HM_${name}_HASH="${hash}")
endfunction()
hamlet_embed_model(TEXTURES builtin.json)
hamlet_embed_model(NETWORK network.json)

# So is the network's outline: the same text without its numbers.
file(READ ${PROJECT_SOURCE_DIR}/models/network.json text)
string(REGEX REPLACE ", ?\"(add_weights|bias|multipliers)\": ?[^]]*]|, ?\"weights\": ?\"[^\"]*\"" ""
                     text "${text}")
file(CONFIGURE OUTPUT outline.json CONTENT "${text}" @ONLY)
set_property(SOURCE builtin_models.c APPEND PROPERTY COMPILE_DEFINITIONS
             HM_OUTLINE_FILE="${CMAKE_CURRENT_BINARY_DIR}/outline.json")

# The large one is a file. A build has it where an installation does.
set_property(SOURCE builtin_models.c APPEND PROPERTY COMPILE_DEFINITIONS
             HM_MODEL_FOLDER="${CMAKE_INSTALL_FULL_DATADIR}/hamlet/models")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hamlet)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/share/hamlet/models SYMBOLIC)
