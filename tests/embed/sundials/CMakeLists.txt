cmake_minimum_required(VERSION 3.16)
project(calls C)

find_package(SUNDIALS REQUIRED)
find_package(lanesolve 0.1 REQUIRED)

add_executable(calls calls.c)
target_link_libraries(calls PRIVATE lanesolve::sundials SUNDIALS::cvode ${CMAKE_DL_LIBS})

add_subdirectory(../../../examples/sundials example)
