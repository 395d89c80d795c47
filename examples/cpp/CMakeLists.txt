# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(solve CXX)

find_package(lanesolve 0.1 REQUIRED)

add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE lanesolve::header)
