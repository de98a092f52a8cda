# Machine code for every family of GPUs that this nvcc knows, and PTX for those that come later.
function(hamlet_cuda_architectures nvcc_version result)
  if(nvcc_version VERSION_LESS 11.1)
    message(FATAL_ERROR "Hamlet needs CUDA 11.1 or later, and nvcc is ${nvcc_version}: "
            "install a later toolkit, or build with -DHAMLET_CUDA=OFF")
  endif()
  set(machine_code 75 80) # Turing; Ampere and Ada
  set(ptx 80)
  if(nvcc_version VERSION_GREATER_EQUAL 12.0)
    list(APPEND machine_code 90a) # Hopper, with its own instructions
    set(ptx 90)
  elseif(nvcc_version VERSION_GREATER_EQUAL 11.8)
    list(APPEND machine_code 90)
    set(ptx 90)
  endif()
  if(nvcc_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND machine_code 100 120) # Blackwell
  endif()
  list(TRANSFORM machine_code APPEND -real)
  set(${result} ${machine_code} ${ptx}-virtual PARENT_SCOPE)
endfunction()
