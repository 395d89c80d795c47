# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX -DCMAKE_BUILD_TYPE=Release && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(cells C)

find_package(SUNDIALS REQUIRED)
find_package(lanesolve 0.1 REQUIRED)

foreach(program robertson benchmark)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE lanesolve::sundials SUNDIALS::cvode m)
endforeach()
