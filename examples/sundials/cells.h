/* Integrates one small stiff system in each of many cells with CVODE, whose Newton matrix is then
 * block-diagonal. Either lanesolve or CVODE's own band solver takes it. */
#include <cvode/cvode.h>
#include <lanesolve_sundials.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_band.h>
#include <sunmatrix/sunmatrix_band.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s failed. %s\n", #condition, SUNLanesolve_LastError());              \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* The reactions of one cell, whose rates are all multiplied by `pace`. Entry (i, j) of the Jacobian
 * is jacobian[i + j * pitch], and starts as zero. */
typedef struct {
    int species;
    void (*rates)(double pace, const double *y, double *rates);
    void (*jacobian)(double pace, const double *y, double *jacobian, sunindextype pitch);
} Kinetics;

typedef struct {
    Kinetics kinetics;
    int cells, uses_band;
    double *paces;
    SUNContext context;
    N_Vector y;
    SUNMatrix matrix;
    SUNLinearSolver solver;
    void *cvode;
} Cells;

static void robertson_rates(double pace, const double *y, double *rates) {
    rates[0] = pace * (-0.04 * y[0] + 1e4 * y[1] * y[2]);
    rates[2] = pace * 3e7 * y[1] * y[1];
    rates[1] = -rates[0] - rates[2];
}

static void robertson_jacobian(double pace, const double *y, double *jacobian, sunindextype pitch) {
    const double first[] = {-0.04, 1e4 * y[2], 1e4 * y[1]}, last[] = {0, 6e7 * y[1], 0};
    for (int j = 0; j < 3; j++, jacobian += pitch) {
        jacobian[0] = pace * first[j];
        jacobian[2] = pace * last[j];
        jacobian[1] = -jacobian[0] - jacobian[2];
    }
}

static const Kinetics ROBERTSON = {3, robertson_rates, robertson_jacobian};

static int all_rates(sunrealtype t, N_Vector y, N_Vector rates, void *data) {
    (void)t;
    const Cells *it = data;
    const double *in = N_VGetArrayPointer(y);
    double *out = N_VGetArrayPointer(rates);
    for (int cell = 0, n = it->kinetics.species; cell < it->cells; cell++)
        it->kinetics.rates(it->paces[cell], in + cell * n, out + cell * n);
    return 0;
}

static int all_jacobians(sunrealtype t, N_Vector y, N_Vector rates, SUNMatrix matrix, void *data,
                         N_Vector spare1, N_Vector spare2, N_Vector spare3) {
    (void)t, (void)rates, (void)spare1, (void)spare2, (void)spare3;
    const Cells *it = data;
    const double *in = N_VGetArrayPointer(y);
    for (int cell = 0, n = it->kinetics.species; cell < it->cells; cell++) {
        if (it->uses_band)
            it->kinetics.jacobian(it->paces[cell], in + cell * n, SM_COLUMN_B(matrix, cell * n),
                                  SM_LDIM_B(matrix) - 1);
        else
            it->kinetics.jacobian(it->paces[cell], in + cell * n,
                                  SUNMatrix_Lanesolve_Block(matrix, cell), n);
    }
    return 0;
}

/* Every cell starts with only its first species. The pace halves over each 100 cells, four times.
 */
static Cells *start(Kinetics kinetics, int cells, int uses_band, double relative, double absolute) {
    const int n = kinetics.species;
    Cells *it = malloc(sizeof *it);
    CHECK(it);
    *it = (Cells){.kinetics = kinetics, .cells = cells, .uses_band = uses_band};
    CHECK(SUNContext_Create(0, &it->context) == 0);
    CHECK((it->paces = malloc(cells * sizeof(double))));
    CHECK((it->y = N_VNew_Serial(cells * n, it->context)));
    N_VConst(0, it->y);
    for (int cell = 0; cell < cells; cell++) {
        it->paces[cell] = exp2(-(cell % 400) / 100.0);
        N_VGetArrayPointer(it->y)[cell * n] = 1;
    }

    if (uses_band) {
        CHECK((it->matrix = SUNBandMatrix(cells * n, n - 1, n - 1, it->context)));
        CHECK((it->solver = SUNLinSol_Band(it->y, it->matrix, it->context)));
    } else {
        CHECK((it->matrix = SUNMatrix_Lanesolve(cells, n, it->context)));
        CHECK((it->solver = SUNLinSol_Lanesolve(it->y, it->matrix, it->context)));
    }

    CHECK((it->cvode = CVodeCreate(CV_BDF, it->context)));
    CHECK(CVodeInit(it->cvode, all_rates, 0, it->y) == 0);
    CHECK(CVodeSStolerances(it->cvode, relative, absolute) == 0);
    CHECK(CVodeSetUserData(it->cvode, it) == 0);
    CHECK(CVodeSetMaxNumSteps(it->cvode, 100000) == 0);
    CHECK(CVodeSetLinearSolver(it->cvode, it->solver, it->matrix) == 0);
    CHECK(CVodeSetJacFn(it->cvode, all_jacobians) == 0);
    return it;
}

/* Returns the state of all the cells at time t. */
static const double *advance(Cells *it, double t) {
    CHECK(CVode(it->cvode, t, it->y, &t, CV_NORMAL) == 0);
    return N_VGetArrayPointer(it->y);
}

/* The largest difference between the states of two integrations, relative to `floor` or more. */
static double distance(const Cells *one, const Cells *other, double floor) {
    const double *a = N_VGetArrayPointer(one->y), *b = N_VGetArrayPointer(other->y);
    double largest = 0;
    for (sunindextype at = 0; at < N_VGetLength(one->y); at++) {
        CHECK(isfinite(a[at]) && isfinite(b[at]));
        largest = fmax(largest, fabs(a[at] - b[at]) / fmax(fabs(b[at]), floor));
    }
    return largest;
}

static void finish(Cells *it) {
    CVodeFree(&it->cvode);
    SUNLinSolFree(it->solver);
    SUNMatDestroy(it->matrix);
    N_VDestroy(it->y);
    SUNContext_Free(&it->context);
    free(it->paces);
    free(it);
}
