add_executable(bench_decode decode.c)
target_link_libraries(bench_decode PRIVATE GDAL::GDAL Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(bench_decode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
