/* The SUNDIALS matrix and solver, called as an integrator calls them. With a selector as its
 * argument, it puts the vectors on that simulated NVIDIA GPU. */
#define _POSIX_C_SOURCE 200112L

#include "helper.h"

#include <lanesolve_sundials.h>
#include <nvector/nvector_serial.h>
#include <sunmatrix/sunmatrix_dense.h>

enum { BLOCKS = 5, N = 2, BYTES = BLOCKS * N * sizeof(double) };

static SUNContext context;

#define REFUSES(call, words) EXPECT(!(call) && strstr(SUNLanesolve_LastError(), words))

/* The one vector on the GPU is a serial vector that also has this copy there. */
static void *on_device;

static sunrealtype *device_array(N_Vector x) {
    (void)x;
    return on_device;
}

/* Block s becomes I + 2 (0.5, s; 0, 1.5), and x becomes its product with (1, 2). */
static void fill(SUNMatrix a, N_Vector x) {
    SUNMatrix half = SUNMatClone(a), sum = SUNMatClone(a);
    for (int s = 0; s < BLOCKS; s++)
        memcpy(SUNMatrix_Lanesolve_Block(half, s), (double[]){0.25, 0, s / 2.0, 0.75}, 32);
    EXPECT(SUNMatCopy(half, sum) == 0 && SUNMatScaleAdd(1, sum, half) == 0);
    EXPECT(SUNMatCopy(sum, a) == 0 && SUNMatScaleAddI(2, a) == 0);
    N_Vector solution = N_VClone(x);
    for (int at = 0; at < BLOCKS * N; at++) N_VGetArrayPointer(solution)[at] = 1 + at % N;
    EXPECT(SUNMatMatvec(a, solution, x) == 0);
    for (int s = 0; s < BLOCKS; s++)
        EXPECT(N_VGetArrayPointer(x)[N * s] == 2 + 4 * s && N_VGetArrayPointer(x)[N * s + 1] == 8);
    SUNMatDestroy(half), SUNMatDestroy(sum), N_VDestroy(solution);
}

static void refusals(SUNMatrix a, N_Vector x) {
    SUNMatrix dense = SUNDenseMatrix(N, N, context), fewer = SUNMatrix_Lanesolve(1, N, context);
    REFUSES(SUNMatrix_Lanesolve(1, 257, context), "1 to 256");
    REFUSES(SUNMatrix_Lanesolve_Block(a, BLOCKS), "no such block");
    REFUSES(SUNLinSol_Lanesolve(x, dense, context), "not from SUNMatrix_Lanesolve");
    REFUSES(SUNLinSol_Lanesolve(x, fewer, context), "length");
    REFUSES(SUNMatCopy(a, fewer) == 0, "another size");
    SUNMatDestroy(dense), SUNMatDestroy(fewer);
}

int main(int count, char **arguments) {
    EXPECT(SUNContext_Create(0, &context) == 0);
    double entries[BLOCKS * N * N];
    SUNMatrix a = SUNMatrix_LanesolveAt(entries, BLOCKS, N, context);
    N_Vector x = N_VNew_Serial(BLOCKS * N, context);
    double *values = N_VGetArrayPointer(x);
    fill(a, x);
    refusals(a, x);

    SUNLinearSolver solver;
    if (count > 1) {
        open_driver();
        SUNMemoryHelper helper = new_helper(context);
        x->ops->nvgetdevicearraypointer = device_array;
        CUDA("cuMemAlloc_v2", (void **, size_t), &on_device, BYTES);
        CUDA("cuMemcpyHtoDAsync_v2", (void *, void *, size_t, void *), on_device, values, BYTES, 0);
        REFUSES(SUNLinSol_Lanesolve(x, a, context), "host memory");
        REFUSES(SUNLinSol_LanesolveDevice(x, a, "cuda:9", helper, NULL, context), "cuda:9");
        solver = SUNLinSol_LanesolveDevice(x, a, arguments[1], helper, NULL, context);
    } else {
        solver = SUNLinSol_Lanesolve(x, a, context);
    }
    EXPECT(solver && SUNLinSolInitialize(solver) == 0);

    /* A singular block is a failure that a later setup recovers from. */
    SUNMatrix_Lanesolve_Block(a, 3)[0] = 0;
    EXPECT(SUNLinSolSetup(solver, a) == SUNLS_LUFACT_FAIL && SUNLinSolLastFlag(solver) == 4);
    SUNMatrix_Lanesolve_Block(a, 3)[0] = 2;
    EXPECT(SUNLinSolSetup(solver, a) == 0 && SUNLinSolSolve(solver, a, x, x, 0) == 0);
    if (on_device) {
        CUDA("cuMemcpyDtoHAsync_v2", (void *, void *, size_t, void *), values, on_device, BYTES, 0);
        CUDA("cuStreamSynchronize", (void *), NULL);
    }
    for (int at = 0; at < BLOCKS * N; at++) EXPECT(values[at] == 1 + at % N);
    EXPECT(SUNMatZero(a) == 0 && entries[0] == 0 && entries[BLOCKS * N * N - 1] == 0);

    SUNLinSolFree(solver), SUNMatDestroy(a), N_VDestroy(x), SUNContext_Free(&context);
    puts("all calls behaved");
}
