/* Every call leaves the floating-point flags, traps and rounding direction as it found them. */
#define _GNU_SOURCE
#include "../expect.h"
#include <fenv.h>
#include <math.h>

enum { SYSTEMS = 1 << 15 };

/* Singular; overflowing; underflowing; inexact; and with a signalling NaN. */
static const double kinds[5][4] = {{1, 1, 1, 1}, {1e300, 1e308, -1e300, 1e308},
                                   {1e-200, 1e-300, 1e-300, 1e-200}, {3, 1, 1, 7},
                                   {__builtin_nans(""), 1, 1, 1}};
static double a[SYSTEMS][4], b[SYSTEMS][2], x[SYSTEMS][2], y[SYSTEMS][4];
static int32_t status[SYSTEMS];

static void call_everything(lanesolve_device *device, size_t systems) {
    lanesolve_view matrices = lanesolve_row_major(a, LANESOLVE_F64, systems, 2, 2),
                   sides = lanesolve_row_major(b, LANESOLVE_F64, systems, 2, 1),
                   solutions = lanesolve_row_major(x, LANESOLVE_F64, systems, 2, 1),
                   inverses = lanesolve_row_major(y, LANESOLVE_F64, systems, 2, 2),
                   numbers = lanesolve_row_major(y, LANESOLVE_F64, systems, 1, 1),
                   statuses = lanesolve_row_major(status, LANESOLVE_I32, systems, 1, 1);
    lanesolve_summary summary;
    RUNS(lanesolve_solve_f64(device, 2, 1, systems, *a, *b, *x, status));
    EXPECT(status[0] == 2);
    RUNS(lanesolve_verify(device, LANESOLVE_PLAIN, &matrices, &sides, &solutions, &statuses,
                          &summary, NULL));
    RUNS(lanesolve_inverse(device, &matrices, &inverses, &statuses, NULL));
    RUNS(lanesolve_determinant(device, &matrices, &numbers, &statuses, NULL));
    RUNS(lanesolve_log_determinant(device, &matrices, &solutions, &statuses, NULL));
    RUNS(lanesolve_rcond(device, &matrices, &numbers, &statuses, NULL));
}

/* Takes the selector. */
int main(int argc, char **argv) {
    EXPECT(argc == 2);
    for (int s = 0; s < SYSTEMS; s++) memcpy(a[s], kinds[s % 5], sizeof a[s]), b[s][0] = 1;
    const int raised[] = {0, FE_INEXACT, FE_DIVBYZERO | FE_UNDERFLOW, FE_ALL_EXCEPT};
    for (int round = 0; round < 8; round++) {
        int flags = raised[round % 4], rounding = round < 4 ? FE_TONEAREST : FE_UPWARD;
        fesetenv(FE_DFL_ENV), fesetround(rounding), feraiseexcept(flags);
        if (round == 4) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
        int before = fetestexcept(FE_ALL_EXCEPT), traps = fegetexcept();

        lanesolve_device *device;
        RUNS(lanesolve_open(argv[1], &device));
        call_everything(device, 5);
        call_everything(device, SYSTEMS);
        lanesolve_close(device);
        EXPECT(fetestexcept(FE_ALL_EXCEPT) == before);
        EXPECT(fegetexcept() == traps && fegetround() == rounding);
    }
    puts("all calls behaved");
}
