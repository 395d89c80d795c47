# lanesolve::lanesolve  the shared library
# lanesolve::static     the static library
# lanesolve::fortran    the Fortran module, compiled with your compiler, and the shared library
# lanesolve::sundials   the SUNDIALS modules, compiled with your target, and the shared library
# lanesolve::header     the header-only C++ library
# lanesolve::device     the device library
# lanesolve_DEVICE_DIR  the folder of the device library

get_filename_component(_lanesolve_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(lanesolve_DEVICE_DIR "${_lanesolve_prefix}/lib/lanesolve")

if(NOT TARGET lanesolve::lanesolve)
  add_library(lanesolve::lanesolve SHARED IMPORTED)
  set_target_properties(lanesolve::lanesolve PROPERTIES
    IMPORTED_LOCATION "${_lanesolve_prefix}/lib/liblanesolve.so.@VERSION@"
    IMPORTED_SONAME "@SONAME@"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanesolve_prefix}/include")

  string(REPLACE " " ";" _lanesolve_system "@SYSTEM_LIBRARIES@")
  add_library(lanesolve::static STATIC IMPORTED)
  set_target_properties(lanesolve::static PROPERTIES
    IMPORTED_LOCATION "${_lanesolve_prefix}/lib/liblanesolve.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanesolve_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${_lanesolve_system}")
  unset(_lanesolve_system)

  add_library(lanesolve::sundials INTERFACE IMPORTED)
  set_target_properties(lanesolve::sundials PROPERTIES
    INTERFACE_SOURCES "${_lanesolve_prefix}/include/lanesolve_sundials.c"
    INTERFACE_COMPILE_FEATURES c_std_11
    INTERFACE_LINK_LIBRARIES lanesolve::lanesolve)

  add_library(lanesolve::header INTERFACE IMPORTED)
  set_target_properties(lanesolve::header PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_lanesolve_prefix}/include")
  foreach(_lanesolve_language CXX CUDA HIP)
    if(CMAKE_${_lanesolve_language}_COMPILER_LOADED)
      string(TOLOWER "${_lanesolve_language}_std_17" _lanesolve_standard)
      set_property(TARGET lanesolve::header APPEND PROPERTY
        INTERFACE_COMPILE_FEATURES ${_lanesolve_standard})
    endif()
  endforeach()
  unset(_lanesolve_standard)
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET lanesolve::fortran)
  set(_lanesolve_modules "${CMAKE_CURRENT_BINARY_DIR}/lanesolve-modules")
  add_library(lanesolve_fortran STATIC EXCLUDE_FROM_ALL "${_lanesolve_prefix}/include/lanesolve.f90")
  set_target_properties(lanesolve_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${_lanesolve_modules}"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(lanesolve_fortran INTERFACE "${_lanesolve_modules}")
  target_link_libraries(lanesolve_fortran PUBLIC lanesolve::lanesolve)
  add_library(lanesolve::fortran ALIAS lanesolve_fortran)
  unset(_lanesolve_modules)
endif()

if(NOT TARGET lanesolve::device)
  include("${CMAKE_CURRENT_LIST_DIR}/lanesolveDevice.cmake")
endif()

unset(_lanesolve_prefix)
