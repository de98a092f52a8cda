cmake_minimum_required(VERSION 3.22)
project(Hamlet VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "GDAL plugin that maps human settlements in high-resolution imagery")

set(HAMLET_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if nvcc is found), ON or OFF")
option(HAMLET_WERROR "Treat warnings as errors" OFF)
option(HAMLET_BENCH "Build the benchmarks' programs" OFF)
set(HAMLET_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(HAMLET_SANITIZE_SIMD "Sanitize the kernels at every SIMD level, not only the portable one" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND DEFINED ENV{CONDA_PREFIX})
  set(CMAKE_INSTALL_PREFIX $ENV{CONDA_PREFIX} CACHE PATH "" FORCE)
endif()
include(GNUInstallDirs)

include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Two bundles of the layers' objects. hamlet_kernels needs no GDAL; hamlet_gdal is all the rest.
add_library(hamlet_kernels INTERFACE)
target_link_libraries(hamlet_kernels INTERFACE Threads::Threads m)
add_library(hamlet_gdal INTERFACE)
target_link_libraries(hamlet_gdal INTERFACE hamlet_kernels GDAL::GDAL JsonC ${Iconv_LIBRARY}
                      ${CMAKE_DL_LIBS})

foreach(layer src/base src/kernels cpu cuda src/tiles src/geo src/source src/formats src/products
        src/learn src/vector include src/api pixelfunctions gdal_plugins apps)
  add_subdirectory(${layer})
endforeach()

include(cmake/Install.cmake)

find_library(Cmocka_LIBRARY cmocka)
if(NOT Cmocka_LIBRARY)
  option(BUILD_TESTING "Build the tests" OFF)
endif()

# Tests and benchmarks may look at every layer.
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
if(HAMLET_BENCH)
  file(GLOB benchmarks CONFIGURE_DEPENDS bench/*/CMakeLists.txt)
  foreach(benchmark ${benchmarks})
    get_filename_component(folder ${benchmark} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endif()
