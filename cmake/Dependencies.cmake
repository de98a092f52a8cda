# GDAL (and PROJ, through it) and json-c, from the system or from the active conda environment.

if(SKBUILD) # pip builds for its own Python, whichever environment is active
  list(APPEND CMAKE_PREFIX_PATH ${Python_ROOT_DIR})
elseif(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

find_package(Threads REQUIRED)
find_package(GDAL CONFIG QUIET)
if(NOT GDAL_FOUND)
  find_package(GDAL MODULE REQUIRED)
endif()
if(GDAL_VERSION VERSION_LESS 3.6)
  message(FATAL_ERROR "Hamlet needs GDAL 3.6 or later, and found ${GDAL_VERSION}: "
          "activate a conda environment, where scripts/demo installs a recent one")
endif()
message(STATUS "Building for GDAL ${GDAL_VERSION}")
get_target_property(gdal_library GDAL::GDAL LOCATION)
get_filename_component(gdal_folder ${gdal_library} DIRECTORY)
# Conda's GDAL needs a newer C++ library than the system's linker sees. It lies beside it at run time.
target_link_options(GDAL::GDAL INTERFACE LINKER:--allow-shlib-undefined)

# Not every distribution ships CMake files for these small libraries.
function(hamlet_find_library target library header)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${target}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${target}_INCLUDE_DIR})
endfunction()

hamlet_find_library(JsonC json-c json-c/json.h)

# iconv is part of the C library, but conda has one of its own, whose header then comes first.
find_library(Iconv_LIBRARY iconv PATHS ${gdal_folder} NO_DEFAULT_PATH)
if(NOT Iconv_LIBRARY)
  set(Iconv_LIBRARY "")
endif()
