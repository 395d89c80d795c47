# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX -DCMAKE_CUDA_ARCHITECTURES=90 && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(cells CXX CUDA)

find_package(lanesolve 0.1 REQUIRED)

add_executable(header header.cu)
target_link_libraries(header PRIVATE lanesolve::header)

add_executable(library library.cu)
target_link_libraries(library PRIVATE lanesolve::device)
if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  set_target_properties(library PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endif()
