/* Robertson's kinetics in 10,000 cells, checked against known values and CVODE's band solver. */
#include "cells.h"

/* The first is from SciPy's Radau with a tolerance of 1e-11, and the second from the Test Set for
 * IVP Solvers of the University of Bari. */
static const struct {
    double t, y[3];
} KNOWN[] = {
    {40, {0.71582706872, 9.1855347646e-6, 0.28416374575}},
    {1e11, {2.083340149701255e-8, 8.333360770334713e-14, 0.9999999791665050}},
};

enum { CELLS = 10000 };

int main(void) {
    Cells *ours = start(ROBERTSON, CELLS, 0, 1e-6, 1e-20);
    Cells *band = start(ROBERTSON, CELLS, 1, 1e-6, 1e-20);
    double error = 0, apart = 0;
    for (int known = 0; known < 2; known++)
        for (int halvings = 0; halvings < 4; halvings++) {
            /* A cell with half the pace reaches the same state in twice the time. */
            const double t = ldexp(KNOWN[known].t, halvings), *y = advance(ours, t);
            for (int cell = 100 * halvings; cell < CELLS; cell += 400)
                for (int i = 0; i < 3; i++)
                    error = fmax(error, fabs(y[3 * cell + i] / KNOWN[known].y[i] - 1));
            advance(band, t);
            apart = fmax(apart, distance(ours, band, 0));
        }
    printf("SUNDIALS %s: %.1e from the known values, and %.1e from the band solver\n",
           SUNDIALS_VERSION, error, apart);
    finish(ours), finish(band);
    CHECK(error < 1e-4 && apart < 1e-4);
    puts("the cells agree");
}
