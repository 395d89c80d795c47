// Kernels whose registers and stack are counted. Each assembles a system, solves or factors it, and
// stores the result: with the C++ header, or with the IR library if IR_LIBRARY is defined.
//
// resources.inc, which the test writes, has a line WHO(CALL, T, fT, N) for each kernel.
#include "../device/block.h"

#ifdef IR_LIBRARY
#include <lanesolve_device.h>
#define WORKSPACE(N) LANESOLVE_WORKSPACE(N, N)
#define JOIN(N, workspace, rank)                                                                   \
    lanesolve_group group;                                                                         \
    lanesolve_join(&group, workspace, rank, N)
#define thread_solve(fT, N) lanesolve_thread_solve_##fT##_##N(a[0], N, 1, b, 1)
#define thread_factor(fT, N) lanesolve_thread_factor_##fT##_##N(a[0], N, 1, pivots)
#define group_solve(fT, N) lanesolve_group_solve_##fT##_##N(&group, a[0], N, 1, b, 1)
#define group_factor(fT, N) lanesolve_group_factor_##fT##_##N(&group, a[0], N, 1, pivots)
#else
#include <lanesolve/device.hpp>
#define WORKSPACE(N) lanesolve::workspace_size(N)
#define JOIN(N, workspace, rank) const auto group = lanesolve::join<N>(workspace, rank)
#define thread_solve(fT, N) lanesolve::solve(a, b)
#define thread_factor(fT, N) lanesolve::factor(a, pivots)
#define group_solve(fT, N) lanesolve::solve(group, a, b)
#define group_factor(fT, N) lanesolve::factor(group, a, pivots)
#endif

// By default HIP allows for blocks of 1024 threads, which leaves a thread only 128 registers.
#ifdef __HIP__
#define BOUNDED __attribute__((amdgpu_flat_work_group_size(1, 128)))
#else
#define BOUNDED
#endif

enum { is_solve_solve = 1, is_solve_factor = 0 };
#define EACH(i, N) _Pragma("unroll") for (int i = 0; i < N; ++i)

// Row i of a system, with its entry of b or its pivot last.
#define LOAD_ROW(N, i)                                                                             \
    EACH(j, N) a[i][j] = system[i][j];                                                             \
    b[i] = system[i][N]
#define STORE_ROW(CALL, T, N, i)                                                                   \
    EACH(j, N) if (!is_solve_##CALL) system[i][j] = a[i][j];                                       \
    system[i][N] = is_solve_##CALL ? b[i] : T(pivots[i])

#define thread(CALL, T, fT, N)                                                                     \
    KERNEL BOUNDED thread_##CALL##_##fT##_##N(T(*systems)[N][N + 1], int *statuses) {              \
        const int index = BLOCK * 128 + THREAD;                                                    \
        auto &system = systems[index];                                                             \
        T a[N][N], b[N];                                                                           \
        int pivots[N] = {};                                                                        \
        EACH(i, N) { LOAD_ROW(N, i); }                                                             \
        statuses[index] = thread_##CALL(fT, N);                                                    \
        EACH(i, N) { STORE_ROW(CALL, T, N, i); }                                                   \
    }

#define group(CALL, T, fT, N)                                                                      \
    KERNEL BOUNDED group_##CALL##_##fT##_##N(T(*systems)[N][N + 1], int *statuses) {               \
        constexpr int groups = 32 / N;                                                             \
        SHARED T matrices[groups][N][N], vectors[groups][N];                                       \
        SHARED int all_pivots[groups][N];                                                          \
        SHARED double workspaces[groups][WORKSPACE(N)];                                            \
        const int slot = THREAD / N, rank = THREAD % N, index = BLOCK * groups + slot;             \
        JOIN(N, slot < groups ? workspaces[slot] : nullptr, rank);                                 \
        if (slot >= groups) return;                                                                \
        auto &system = systems[index];                                                             \
        auto &a = matrices[slot];                                                                  \
        auto &b = vectors[slot];                                                                   \
        auto &pivots = all_pivots[slot];                                                           \
        LOAD_ROW(N, rank);                                                                         \
        statuses[index] = group_##CALL(fT, N);                                                     \
        STORE_ROW(CALL, T, N, rank);                                                               \
    }

#include "resources.inc"
