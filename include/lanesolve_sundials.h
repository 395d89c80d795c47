/* A block-diagonal SUNMatrix and its SUNLinearSolver, for SUNDIALS 6 and 7. Compile
 * lanesolve_sundials.c with your program, or link the CMake target lanesolve::sundials.
 *
 * Block s works on the entries s * n to s * n + n - 1 of a vector. The blocks follow each other in
 * memory, each by columns, as in SUNDIALS' matrix for MAGMA. A constructor returns null if it
 * fails. */
#ifndef LANESOLVE_SUNDIALS_H
#define LANESOLVE_SUNDIALS_H

#include <sundials/sundials_linearsolver.h>
#include <sundials/sundials_matrix.h>
#include <sundials/sundials_memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A matrix of zeros, with blocks of order n from 1 to 256. */
SUNMatrix SUNMatrix_Lanesolve(sunindextype blocks, sunindextype n, SUNContext context);

/* The same in the caller's memory, which the CPU must be able to use. Pinned or managed memory lets
 * a GPU write the Jacobian. Its function must then wait for the GPU before it returns. */
SUNMatrix SUNMatrix_LanesolveAt(sunrealtype *data, sunindextype blocks, sunindextype n,
                                SUNContext context);

/* The entries of one block: (i, j) is at i + j * n. */
sunrealtype *SUNMatrix_Lanesolve_Block(SUNMatrix a, sunindextype block);

/* A solver for vectors like y, in host memory. A singular block makes its setup return
 * SUNLS_LUFACT_FAIL, from which an integrator recovers with a shorter step. SUNLinSolLastFlag then
 * gives the number of the first such block, from 1. */
SUNLinearSolver SUNLinSol_Lanesolve(N_Vector y, SUNMatrix a, SUNContext context);

/* A solver for vectors on the GPU that `selector` names, such as "cuda:0". Its factors stay there,
 * in memory from `helper`. `stream` is that of the vectors, or null for the default stream. */
SUNLinearSolver SUNLinSol_LanesolveDevice(N_Vector y, SUNMatrix a, const char *selector,
                                          SUNMemoryHelper helper, void *stream, SUNContext context);

/* Why this thread's last constructor or operation that could not recover has failed. */
const char *SUNLanesolve_LastError(void);

#ifdef __cplusplus
}
#endif

#endif
