# lanesolve::device: the device library for the host, and for the GPU languages that are enabled.

set(lanesolve_DEVICE_CPU "@BASELINE@" CACHE STRING "The CPU target whose object lanesolve::device links")

# clang inlines the IR, once it is in the bitcode of the same version of clang.
function(_lanesolve_inline language triple stem)
  set(ir "${lanesolve_DEVICE_DIR}/${stem}.ll")
  set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/lanesolve-${stem}.bc")
  add_custom_command(OUTPUT "${bitcode}" DEPENDS "${ir}" VERBATIM
    COMMAND "${CMAKE_${language}_COMPILER}" --target=${triple} -nogpulib -c -emit-llvm
      -Xclang -disable-llvm-passes "${ir}" -o "${bitcode}")
  target_sources(lanesolve_device PRIVATE "${bitcode}")
  set(flags "-Xclang -mlink-builtin-bitcode -Xclang \"${bitcode}\" -Wno-linker-warnings")
  target_compile_options(lanesolve_device INTERFACE "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${flags}>")
endfunction()

# nvcc links the PTX as relocatable device code.
function(_lanesolve_assemble)
  set(ptx "${lanesolve_DEVICE_DIR}/nvptx.ptx")
  set(object "${CMAKE_CURRENT_BINARY_DIR}/lanesolve-nvptx.o")
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[a-z]?).*"
    "-gencode=arch=compute_\\1,code=[compute_\\1,sm_\\1]" OUTPUT_VARIABLE flags)
  list(TRANSFORM flags PREPEND "-arch=" REGEX "^[a-z]")
  add_custom_command(OUTPUT "${object}" DEPENDS "${ptx}" VERBATIM
    COMMAND "${CMAKE_CUDA_COMPILER}" ${flags} -Xcompiler=-fPIC -dc "${ptx}" -o "${object}")
  target_sources(lanesolve_device PRIVATE "${object}")
  set_target_properties(lanesolve_device PROPERTIES
    LINKER_LANGUAGE CUDA CUDA_SEPARABLE_COMPILATION ON)
endfunction()

function(_lanesolve_add_device)
  set(languages C CXX CUDA HIP)
  foreach(language IN LISTS languages)
    if(CMAKE_${language}_COMPILER_LOADED AND NOT TARGET lanesolve_device)
      add_library(lanesolve_device STATIC EXCLUDE_FROM_ALL
        "${lanesolve_DEVICE_DIR}/${lanesolve_DEVICE_CPU}.o")
      set_target_properties(lanesolve_device PROPERTIES LINKER_LANGUAGE ${language})
      target_include_directories(lanesolve_device INTERFACE "${_lanesolve_prefix}/include")
      target_link_libraries(lanesolve_device INTERFACE m)
      add_library(lanesolve::device ALIAS lanesolve_device)
    endif()
  endforeach()
  if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    _lanesolve_assemble()
  elseif(CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")
    _lanesolve_inline(CUDA nvptx64-nvidia-cuda nvptx)
  endif()
  if(CMAKE_HIP_COMPILER_ID STREQUAL "Clang")
    _lanesolve_inline(HIP amdgcn-amd-amdhsa amdgcn)
  endif()
endfunction()

_lanesolve_add_device()
