# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(solve C)

find_package(lanesolve 0.1 REQUIRED)

add_executable(solve solve.c)
target_link_libraries(solve PRIVATE lanesolve::lanesolve)

add_executable(solve-static solve.c)
target_link_libraries(solve-static PRIVATE lanesolve::static)

add_executable(in-place in_place.c)
target_link_libraries(in-place PRIVATE lanesolve::device)
