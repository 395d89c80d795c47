// A group of threads solves each cell's system, with the C++ header.
#include <lanesolve/device.hpp>

#include "cells.h"

// Four groups of seven threads in each block of 32.
extern "C" __global__ void solve_cells(Cell *cells, int count) {
    __shared__ double a[4][7][7], b[4][7], workspace[4][lanesolve::workspace_size(7)];
    const int slot = threadIdx.x / 7, rank = threadIdx.x % 7, cell = 4 * blockIdx.x + slot;
    const bool has_cell = slot < 4 && cell < count;
    const auto group = lanesolve::join<7>(has_cell ? workspace[slot] : nullptr, rank);
    if (!has_cell) return;

    for (int j = 0; j < 7; ++j) a[slot][rank][j] = entry(cell, rank, j);
    b[slot][rank] = load(cell);
    const int status = lanesolve::solve(group, a[slot], b[slot]);
    cells[cell].x[rank] = b[slot][rank];
    if (rank == 0) cells[cell].status = status;
}
