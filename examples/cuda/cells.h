// The host's side of both programs, under CUDA or HIP. It launches `solve_cells` and checks it.
#pragma once

#include <cmath>
#include <cstdio>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

struct Cell {
    double x[7], status;
};

// Entry (i, j) of a cell's matrix.
__device__ inline double entry(int cell, int i, int j) { return i == 6 - j ? 8 + cell : 1; }
// With this right-hand side, the solution is all ones.
__device__ inline double load(int cell) { return 14 + cell; }

extern "C" __global__ void solve_cells(Cell *cells, int count);

int main() {
    const int count = 1001;
    Cell *cells;
    auto error = GPU(MallocManaged)(&cells, count * sizeof(Cell));
    if (error == GPU(Success)) {
        solve_cells<<<(count + 3) / 4, 32>>>(cells, count);
        error = GPU(GetLastError)();
    }
    if (error == GPU(Success)) error = GPU(DeviceSynchronize)();
    if (error != GPU(Success)) return std::fprintf(stderr, "%s\n", GPU(GetErrorString)(error)), 1;

    int solved = 0;
    for (int c = 0; c < count; ++c)
        solved += cells[c].status == 0 && std::fabs(cells[c].x[0] - 1) < 1e-14;
    std::printf("%d of %d cells are solved\n", solved, count);
    return solved != count;
}
