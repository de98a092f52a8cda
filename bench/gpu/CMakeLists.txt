if(CMAKE_CUDA_COMPILER)
  add_executable(bench_textures_gpu textures.cu paper.cu)
  target_link_libraries(bench_textures_gpu PRIVATE hamlet_kernels)
  set_target_properties(bench_textures_gpu PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
