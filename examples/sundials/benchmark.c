/* Times whole integrations, and the linear algebra within them, beside CVODE's band solver. */
#define _POSIX_C_SOURCE 200112L

#include "cells.h"

#include <time.h>

enum { SPECIES = 20, ROUNDS = 5 };

/* A chain: species i turns into the next at its own rate, which the sum of all squares speeds up.
 */
static double chain_rate(int i) { return (double)(1 << i) / 8; }

static double chain_boost(const double *y) {
    double boost = 1;
    for (int i = 0; i < SPECIES; i++) boost += y[i] * y[i];
    return boost;
}

static void chain_rates(double pace, const double *y, double *rates) {
    const double factor = pace * chain_boost(y);
    for (int i = 0; i < SPECIES; i++) {
        const int before = (i + SPECIES - 1) % SPECIES;
        rates[i] = factor * (chain_rate(before) * y[before] - chain_rate(i) * y[i]);
    }
}

static void chain_jacobian(double pace, const double *y, double *jacobian, sunindextype pitch) {
    const double boost = chain_boost(y);
    double rates[SPECIES];
    chain_rates(pace, y, rates);
    for (int j = 0; j < SPECIES; j++, jacobian += pitch) {
        for (int i = 0; i < SPECIES; i++) jacobian[i] = rates[i] * (2 * y[j] / boost);
        jacobian[j] -= pace * boost * chain_rate(j);
        jacobian[(j + 1) % SPECIES] += pace * boost * chain_rate(j);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The operations of the matrix and the solver are replaced by ones that add their time to this. */
static double algebra;
static struct _generic_SUNMatrix_Ops matrix_ops;
static struct _generic_SUNLinearSolver_Ops solver_ops;

#define TIMED(ops, name, parameters, arguments)                                                    \
    static int timed_##name parameters {                                                           \
        const double begin = now();                                                                \
        const int result = ops.name arguments;                                                     \
        algebra += now() - begin;                                                                  \
        return result;                                                                             \
    }

TIMED(matrix_ops, zero, (SUNMatrix a), (a))
TIMED(matrix_ops, copy, (SUNMatrix a, SUNMatrix b), (a, b))
TIMED(matrix_ops, scaleaddi, (sunrealtype c, SUNMatrix a), (c, a))
TIMED(solver_ops, setup, (SUNLinearSolver it, SUNMatrix a), (it, a))
TIMED(solver_ops, solve, (SUNLinearSolver it, SUNMatrix a, N_Vector x, N_Vector b, sunrealtype t),
      (it, a, x, b, t))

static SUNMatrix timed_clone(SUNMatrix a) {
    SUNMatrix clone = matrix_ops.clone(a);
    clone->ops->copy = timed_copy;
    return clone;
}

/* Gives the seconds of the whole integration, and of its linear algebra. */
static Cells *integrate(Kinetics kinetics, int cells, int uses_band, double seconds[2]) {
    Cells *it = start(kinetics, cells, uses_band, 1e-6, 1e-12);
    SUNMatrix_Ops matrix = it->matrix->ops;
    SUNLinearSolver_Ops solver = it->solver->ops;
    matrix_ops = *matrix, solver_ops = *solver;
    matrix->zero = timed_zero, matrix->copy = timed_copy, matrix->scaleaddi = timed_scaleaddi;
    matrix->clone = timed_clone, solver->setup = timed_setup, solver->solve = timed_solve;
    algebra = 0;
    const double begin = now();
    advance(it, 40);
    seconds[0] = now() - begin, seconds[1] = algebra;
    return it;
}

static void race(Kinetics kinetics, int cells) {
    double best[2][2] = {{INFINITY, INFINITY}, {INFINITY, INFINITY}}, seconds[2];
    for (int round = 0; round < ROUNDS; round++) {
        Cells *runs[2];
        for (int band = 0; band < 2; band++) {
            runs[band] = integrate(kinetics, cells, band, seconds);
            for (int part = 0; part < 2; part++)
                best[band][part] = fmin(best[band][part], seconds[part]);
        }
        CHECK(distance(runs[0], runs[1], 1e-6) < 1e-3);
        finish(runs[0]), finish(runs[1]);
    }
    printf("| %d | %d |", kinetics.species, cells);
    for (int part = 0; part < 2; part++)
        printf(" %.0f | %.0f | %.1f |", 1e3 * best[0][part], 1e3 * best[1][part],
               best[1][part] / best[0][part]);
    puts("");
}

int main(void) {
    printf("SUNDIALS %s. The best of %d rounds, in ms.\n", SUNDIALS_VERSION, ROUNDS);
    puts("| n | Cells | Whole: ours | band | ratio | Linear algebra: ours | band | ratio |");
    race(ROBERTSON, 10000);
    race((Kinetics){SPECIES, chain_rates, chain_jacobian}, 2000);
}
