# Each folder is an object library that sees only its own headers and those of the layers that it
# uses, so an #include that points the wrong way does not compile.

# Makes hamlet_NAME_headers, through which "FOLDER/x.h" finds the current folder's x.h.
function(hamlet_headers name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
  add_library(hamlet_${name}_headers INTERFACE)
  target_include_directories(hamlet_${name}_headers INTERFACE ${view})
  list(TRANSFORM ARGN REPLACE ".+" "hamlet_\\0_headers")
  target_link_libraries(hamlet_${name}_headers INTERFACE ${ARGN})
endfunction()

# Adds an object library to a bundle: hamlet_kernels, or hamlet_gdal.
function(hamlet_add_to_bundle bundle objects)
  target_sources(${bundle} INTERFACE $<TARGET_OBJECTS:${objects}>)
endfunction()

# hamlet_layer(NAME [IN BUNDLE] [USES LAYER...] [LINKS LIBRARY...] [SOURCES PATTERN...])
# makes hamlet_layer_NAME, by default from all sources in and below the current folder.
function(hamlet_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" IN "USES;LINKS;SOURCES")
  hamlet_headers(${name} ${layer_USES})
  target_link_libraries(hamlet_${name}_headers INTERFACE ${layer_LINKS})
  if(layer_SOURCES)
    file(GLOB sources CONFIGURE_DEPENDS ${layer_SOURCES})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
  endif()
  add_library(hamlet_layer_${name} OBJECT ${sources})
  target_link_libraries(hamlet_layer_${name} PRIVATE hamlet_${name}_headers)
  if(layer_IN)
    hamlet_add_to_bundle(${layer_IN} hamlet_layer_${name})
  endif()
endfunction()
