add_executable(bench_psrm bench_psrm.c)
target_link_libraries(bench_psrm PRIVATE hamlet_kernels)
