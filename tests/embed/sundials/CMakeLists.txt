cmake_minimum_required(VERSION 3.16)
project(calls C)

find_package(SUNDIALS REQUIRED)
find_package(lanesolve 0.1 REQUIRED)

foreach(program calls device)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE lanesolve::sundials SUNDIALS::cvode m ${CMAKE_DL_LIBS})
endforeach()

add_subdirectory(../../../examples/sundials example)
