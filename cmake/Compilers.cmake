# Languages, warnings, SIMD levels and the optional CUDA compiler.

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

add_compile_definitions(_GNU_SOURCE HM_VERSION="${PROJECT_VERSION}")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(HAMLET_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
if(HAMLET_SANITIZE)
  set(flags -fsanitize=${HAMLET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  add_link_options(-fsanitize=${HAMLET_SANITIZE})
  # Instrumented code makes GCC take an array of structures for its first field.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-stringop-overread>")
endif()

# cpu/kernels is compiled once for each level; cpu/device.c chooses among them at run time.
set(HAMLET_SIMD_LEVELS portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND HAMLET_SIMD_LEVELS avx2 avx512)
  set(HAMLET_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -ffp-contract=fast)
  set(HAMLET_FLAGS_avx512 ${HAMLET_FLAGS_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                           -mavx512vnni)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CudaArchitectures.cmake)
if(HAMLET_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(HAMLET_CUDA AND (CMAKE_CUDA_COMPILER OR NOT HAMLET_CUDA STREQUAL "AUTO"))
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(choose_architectures ON)
  endif()
  enable_language(CUDA)
  if(choose_architectures)
    hamlet_cuda_architectures(${CMAKE_CUDA_COMPILER_VERSION} architectures)
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "" FORCE)
  endif()
  find_package(CUDAToolkit REQUIRED)
else()
  unset(CMAKE_CUDA_COMPILER CACHE)
  unset(CMAKE_CUDA_COMPILER)
  message(STATUS "Building without CUDA")
endif()
