# A library for run.py to load: Hamlet's CPU kernels, the processor's ceilings and VLFeat.
add_library(bench_cpu MODULE kernels.c)
target_link_libraries(bench_cpu PRIVATE hamlet_kernels)

foreach(level ${HAMLET_SIMD_LEVELS})
  add_library(bench_cpu_${level} OBJECT ceilings.c)
  target_compile_definitions(bench_cpu_${level} PRIVATE HM_LEVEL=${level})
  target_compile_options(bench_cpu_${level} PRIVATE ${HAMLET_FLAGS_${level}})
  target_link_libraries(bench_cpu PRIVATE bench_cpu_${level})
endforeach()

find_path(VLFeat_INCLUDE_DIR vl/dsift.h)
find_library(VLFeat_LIBRARY vl)
if(VLFeat_INCLUDE_DIR AND VLFeat_LIBRARY)
  target_sources(bench_cpu PRIVATE vlfeat.c)
  target_include_directories(bench_cpu SYSTEM PRIVATE ${VLFeat_INCLUDE_DIR})
  target_link_libraries(bench_cpu PRIVATE ${VLFeat_LIBRARY})
endif()
