add_library(bench_network MODULE kernel.c)
target_link_libraries(bench_network PRIVATE hamlet_gdal)
