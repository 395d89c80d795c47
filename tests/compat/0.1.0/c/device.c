/* The device library's host object: each call for a run-time order, alone and in a group of one. */
#include <lanesolve_device.h>
#include <stdio.h>

static void no_barrier(void *context) { (void)context; }

#define SYSTEM(T) T a[4] = {1, 3, 2, 2}, b[2] = {7, 6}
#define SHOW(status) printf("%d: %g %g\n", status, (double)b[0], (double)b[1])
#define CALLS(T, fT, group)                                                                        \
    do {                                                                                           \
        T scratch[LANESOLVE_SCRATCH(2)];                                                           \
        int pivots[2], status;                                                                     \
        {                                                                                          \
            SYSTEM(T);                                                                             \
            status = lanesolve_thread_solve_##fT(2, a, 2, 1, b, 1, scratch);                       \
            SHOW(status);                                                                          \
        }                                                                                          \
        {                                                                                          \
            SYSTEM(T);                                                                             \
            status = lanesolve_thread_factor_##fT(2, a, 2, 1, pivots, scratch);                    \
            status |= lanesolve_thread_substitute_##fT(2, a, 2, 1, pivots, b, 1, scratch);         \
            SHOW(status);                                                                          \
        }                                                                                          \
        {                                                                                          \
            SYSTEM(T);                                                                             \
            status = lanesolve_group_solve_##fT(group, 2, a, 2, 1, b, 1);                          \
            SHOW(status);                                                                          \
        }                                                                                          \
        {                                                                                          \
            SYSTEM(T);                                                                             \
            status = lanesolve_group_factor_##fT(group, 2, a, 2, 1, pivots);                       \
            status |= lanesolve_group_substitute_##fT(group, 2, a, 2, 1, pivots, b, 1);            \
            SHOW(status);                                                                          \
        }                                                                                          \
    } while (0)

int main(void) {
    static double workspace[2][LANESOLVE_WORKSPACE(2, 1)];
    lanesolve_group deduced, supplied;
    lanesolve_join(&deduced, workspace[0], 0, 1);
    lanesolve_join_with(&supplied, workspace[1], 0, 1, no_barrier, NULL);
    lanesolve_sync(&deduced);
    CALLS(float, f32, &deduced);
    CALLS(double, f64, &supplied);
    return 0;
}
