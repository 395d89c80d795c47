/* The example's integration, with its vectors on the simulated NVIDIA GPU that the argument selects.
 * It must give the bits that it gives on the host.
 *
 * SUNDIALS' CUDA vector needs a toolkit. A serial vector in managed memory stands in for it. */
#define _POSIX_C_SOURCE 200112L

#include "helper.h"

#include <lanesolve_sundials.h>
#include <nvector/nvector_serial.h>

/* Null while the vectors are to be on the host. */
static const char *selector;

static void destroy_managed(N_Vector x) {
    CUDA("cuMemFree_v2", (void *), NV_DATA_S(x));
    N_VDestroy_Serial(x);
}

static N_Vector clone_managed(N_Vector like) {
    N_Vector x = N_VCloneEmpty_Serial(like);
    CUDA("cuMemAllocManaged", (void *, size_t, unsigned), &NV_DATA_S(x),
         NV_LENGTH_S(x) * sizeof(sunrealtype), 1);
    x->ops->nvclone = clone_managed;
    x->ops->nvdestroy = destroy_managed;
    x->ops->nvgetdevicearraypointer = N_VGetArrayPointer_Serial;
    return x;
}

static N_Vector new_vector(sunindextype length, SUNContext context) {
    N_Vector on_host = N_VNew_Serial(length, context);
    if (!selector) return on_host;
    N_Vector managed = clone_managed(on_host);
    N_VDestroy(on_host);
    return managed;
}

static int (*enqueue_solve)(SUNLinearSolver, SUNMatrix, N_Vector, N_Vector, sunrealtype);
static int solves;

/* A CUDA vector's next operation would follow the solve on its stream. This one's run on the CPU. */
static int solve_and_wait(SUNLinearSolver solver, SUNMatrix a, N_Vector x, N_Vector b,
                          sunrealtype tolerance) {
    const int code = enqueue_solve(solver, a, x, b, tolerance);
    CUDA("cuStreamSynchronize", (void *), NULL);
    solves++;
    return code;
}

static SUNLinearSolver new_solver(N_Vector y, SUNMatrix a, SUNContext context) {
    if (!selector) return SUNLinSol_Lanesolve(y, a, context);
    SUNLinearSolver solver =
        SUNLinSol_LanesolveDevice(y, a, selector, new_helper(context), NULL, context);
    EXPECT(solver);
    enqueue_solve = solver->ops->solve;
    solver->ops->solve = solve_and_wait;
    return solver;
}

#define N_VNew_Serial new_vector
#define SUNLinSol_Lanesolve new_solver
#include "../../../examples/sundials/cells.h"

enum { CELLS = 70 };

int main(int count, char **arguments) {
    EXPECT(count == 2);
    Cells *host = start(ROBERTSON, CELLS, 0, 1e-6, 1e-20);
    open_driver();
    selector = arguments[1];
    Cells *gpu = start(ROBERTSON, CELLS, 0, 1e-6, 1e-20);
    advance(host, 40);
    EXPECT(fabs(advance(gpu, 40)[0] / 0.71582706872 - 1) < 1e-4);
    EXPECT(solves > 100 && distance(gpu, host, 0) == 0);
    finish(gpu), finish(host);
    puts("the cells agree");
}
