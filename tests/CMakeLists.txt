hamlet_find_library(Cmocka cmocka cmocka.h)
hamlet_library(hamlet_test_support support Cmocka)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hamlet_test_support hamlet_kernels Cmocka)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

add_executable(test_threads engine/test_threads.c)
target_link_libraries(test_threads PRIVATE hamlet_test_support hamlet_gdal Cmocka)
add_test(NAME test_threads COMMAND test_threads)

# The targets are always compiled, so that they stay in step; only Clang can link them.
foreach(target string recipe model)
  add_library(fuzz_${target}_code OBJECT fuzz/${target}.c)
  target_link_libraries(fuzz_${target}_code PRIVATE GDAL::GDAL)
  if(HAMLET_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${target})
    target_link_libraries(fuzz_${target} PRIVATE fuzz_${target}_code hamlet_gdal -fsanitize=fuzzer)
  endif()
endforeach()
