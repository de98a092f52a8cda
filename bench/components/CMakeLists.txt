# The library that run.py loads.
add_library(bench_components MODULE time_cpu.c)
target_link_libraries(bench_components PRIVATE hamlet_kernels)
set_target_properties(bench_components PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(CMAKE_CUDA_COMPILER)
  target_sources(bench_components PRIVATE baselines.cu time_gpu.cu)
  set_target_properties(bench_components PROPERTIES CUDA_VISIBILITY_PRESET default)

  # NPP comes with the full toolkit; CMAKE_PREFIX_PATH may name another copy.
  find_path(NPP_INCLUDE_DIR nppi_filtering_functions.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NPP_FILTERS NAMES nppif nppif_static HINTS ${CUDAToolkit_LIBRARY_DIR})
  find_library(NPP_CORE NAMES nppc nppc_static HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(NPP_INCLUDE_DIR AND NPP_FILTERS AND NPP_CORE)
    target_sources(bench_components PRIVATE npp.cu)
    target_compile_definitions(bench_components PRIVATE HAVE_NPP)
    target_include_directories(bench_components SYSTEM PRIVATE ${NPP_INCLUDE_DIR})
    target_link_libraries(bench_components PRIVATE ${NPP_FILTERS} ${NPP_CORE} CUDA::culibos)
  endif()
endif()
