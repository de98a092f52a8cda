# The library that library.py loads.
add_library(bench_network MODULE time_cpu.c)
target_link_libraries(bench_network PRIVATE hamlet_gdal)
set_target_properties(bench_network PROPERTIES C_VISIBILITY_PRESET default)
if(CMAKE_CUDA_COMPILER)
  target_sources(bench_network PRIVATE time_gpu.cu)
  set_target_properties(bench_network PROPERTIES CUDA_VISIBILITY_PRESET default)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_library(bench_older_processor MODULE older_processor.c)
endif()
