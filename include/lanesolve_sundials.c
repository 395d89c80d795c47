/* Implements lanesolve_sundials.h over the C API. */
#include "lanesolve_sundials.h"

#include <lanesolve.h>
#include <stdlib.h>
#include <string.h>

#if SUNDIALS_VERSION_MAJOR >= 7
#include <sundials/sundials_errors.h>
enum { BAD_MATRIX = SUN_ERR_ARG_INCOMPATIBLE, SOLVER_FAILED = SUN_ERR_EXT_FAIL };
#else
enum { BAD_MATRIX = SUNMAT_ILL_INPUT, SOLVER_FAILED = SUNLS_PACKAGE_FAIL_UNREC };
#endif

_Static_assert(sizeof(sunrealtype) <= sizeof(double), "lanesolve has no extended precision");
enum { REAL = sizeof(sunrealtype) == sizeof(float) ? LANESOLVE_F32 : LANESOLVE_F64 };

static _Thread_local const char *last_error = "";

const char *SUNLanesolve_LastError(void) { return last_error; }

static int fail(int code, const char *cause) {
    last_error = cause;
    return code;
}

static void *refuse(const char *cause) {
    last_error = cause;
    return NULL;
}

/* ---- The matrix ---- */

typedef struct {
    size_t blocks, n;
    sunrealtype *data;
    void *owned;
} Blocks;

static const char OTHER_MATRIX[] =
    "the matrix is not from SUNMatrix_Lanesolve, or has another size";
static const char OTHER_VECTOR[] = "the vector's length is not the blocks times their order";
static const char NO_MEMORY[] = "out of memory";

static SUNMatrix_ID matrix_id(SUNMatrix a) {
    (void)a;
    return SUNMATRIX_CUSTOM;
}

static Blocks *blocks_of(SUNMatrix a) {
    return a && a->ops->getid == matrix_id ? a->content : NULL;
}

static size_t entries(const Blocks *a) { return a->blocks * a->n * a->n; }

/* The blocks of `b`, if they are of the size of `a`. */
static Blocks *alike(const Blocks *a, SUNMatrix b) {
    Blocks *other = blocks_of(b);
    return other && other->blocks == a->blocks && other->n == a->n ? other : NULL;
}

static int fits(const Blocks *a, N_Vector x) {
    return x && (size_t)N_VGetLength(x) == a->blocks * a->n;
}

static SUNMatrix clone(SUNMatrix a) {
    return SUNMatrix_Lanesolve((sunindextype)blocks_of(a)->blocks, (sunindextype)blocks_of(a)->n,
                               a->sunctx);
}

static void destroy(SUNMatrix a) {
    free(blocks_of(a)->owned);
    free(a->content);
    SUNMatFreeEmpty(a);
}

static int zero(SUNMatrix a) {
    memset(blocks_of(a)->data, 0, entries(blocks_of(a)) * sizeof(sunrealtype));
    return 0;
}

static int copy(SUNMatrix from, SUNMatrix to) {
    const Blocks *a = blocks_of(from), *b = alike(a, to);
    if (!b) return fail(BAD_MATRIX, OTHER_MATRIX);
    memmove(b->data, a->data, entries(a) * sizeof(sunrealtype));
    return 0;
}

/* A = c A + B. */
static int scale_add(sunrealtype c, SUNMatrix matrix, SUNMatrix other) {
    const Blocks *a = blocks_of(matrix), *b = alike(a, other);
    if (!b) return fail(BAD_MATRIX, OTHER_MATRIX);
    for (size_t at = 0; at < entries(a); at++) a->data[at] = c * a->data[at] + b->data[at];
    return 0;
}

/* A = c A + I. */
static int scale_add_identity(sunrealtype c, SUNMatrix matrix) {
    const Blocks a = *blocks_of(matrix);
    for (sunrealtype *block = a.data; block < a.data + entries(&a); block += a.n * a.n) {
        for (size_t at = 0; at < a.n * a.n; at++) block[at] *= c;
        for (size_t i = 0; i < a.n; i++) block[i * (a.n + 1)] += 1;
    }
    return 0;
}

/* y = A x. */
static int multiply(SUNMatrix matrix, N_Vector x, N_Vector y) {
    const Blocks a = *blocks_of(matrix);
    if (!fits(&a, x) || !fits(&a, y)) return fail(BAD_MATRIX, OTHER_VECTOR);
    const sunrealtype *in = N_VGetArrayPointer(x);
    sunrealtype *out = N_VGetArrayPointer(y);
    if (!in || !out || N_VGetDeviceArrayPointer(x))
        return fail(BAD_MATRIX, "a product with the matrix needs vectors in host memory");
    for (size_t first = 0; first < a.blocks * a.n; first += a.n)
        for (size_t i = 0; i < a.n; i++) {
            sunrealtype sum = 0;
            for (size_t j = 0; j < a.n; j++) sum += a.data[(first + j) * a.n + i] * in[first + j];
            out[first + i] = sum;
        }
    return 0;
}

SUNMatrix SUNMatrix_LanesolveAt(sunrealtype *data, sunindextype blocks, sunindextype n,
                                SUNContext context) {
    if (blocks < 1 || n < 1 || n > 256) return refuse("there must be blocks, of order 1 to 256");
    if (!context) return refuse("the context is null");
    Blocks *content = malloc(sizeof *content);
    void *owned = data ? NULL : calloc((size_t)blocks, (size_t)(n * n) * sizeof(sunrealtype));
    SUNMatrix a = content && (data || owned) ? SUNMatNewEmpty(context) : NULL;
    if (!a) {
        free(content), free(owned);
        return refuse(NO_MEMORY);
    }
    *content = (Blocks){(size_t)blocks, (size_t)n, data ? data : owned, owned};
    a->content = content;
    a->ops->getid = matrix_id;
    a->ops->clone = clone;
    a->ops->destroy = destroy;
    a->ops->zero = zero;
    a->ops->copy = copy;
    a->ops->scaleadd = scale_add;
    a->ops->scaleaddi = scale_add_identity;
    a->ops->matvec = multiply;
    return a;
}

SUNMatrix SUNMatrix_Lanesolve(sunindextype blocks, sunindextype n, SUNContext context) {
    return SUNMatrix_LanesolveAt(NULL, blocks, n, context);
}

sunrealtype *SUNMatrix_Lanesolve_Block(SUNMatrix matrix, sunindextype block) {
    const Blocks *a = blocks_of(matrix);
    if (!a) return refuse(OTHER_MATRIX);
    if (block < 0 || (size_t)block >= a->blocks) return refuse("the matrix has no such block");
    return a->data + (size_t)block * a->n * a->n;
}

/* ---- The solver ---- */

typedef struct {
    Blocks size;
    lanesolve_device *device;
    /* Null if the vectors are in host memory. */
    SUNMemoryHelper helper;
    void *stream;
    /* One allocation holds the factors, the pivots and the statuses. */
    SUNMemory memory;
    void *host_memory;
    lanesolve_view lu, pivots, status;
    sunindextype last_flag;
} Solver;

static lanesolve_view view_of(const Solver *solver, const void *data, int32_t type, size_t rows,
                              size_t columns) {
    lanesolve_view view = lanesolve_column_major(data, type, solver->size.blocks, rows, columns);
    view.memory = solver->helper ? LANESOLVE_DEVICE_MEMORY : LANESOLVE_HOST_MEMORY;
    return view;
}

static lanesolve_view view_of_vector(const Solver *solver, N_Vector x) {
    const sunrealtype *data = solver->helper ? N_VGetDeviceArrayPointer(x) : N_VGetArrayPointer(x);
    return view_of(solver, data, REAL, solver->size.n, 1);
}

static SUNLinearSolver_Type solver_type(SUNLinearSolver solver) {
    (void)solver;
    return SUNLINEARSOLVER_DIRECT;
}

static int setup(SUNLinearSolver generic, SUNMatrix matrix) {
    Solver *it = generic->content;
    const Blocks *a = alike(&it->size, matrix);
    it->last_flag = SOLVER_FAILED;
    if (!a) return fail(SOLVER_FAILED, OTHER_MATRIX);
    const lanesolve_view view = lanesolve_column_major(a->data, REAL, a->blocks, a->n, a->n);
    lanesolve_summary summary;
    if (lanesolve_factor(it->device, &view, &it->lu, &it->pivots, &it->status, it->stream) ||
        lanesolve_summarize(it->device, &it->status, &summary, it->stream))
        return fail(SOLVER_FAILED, lanesolve_last_error());
    it->last_flag = (sunindextype)(summary.first_failure + 1);
    return summary.failed ? SUNLS_LUFACT_FAIL : 0;
}

/* A block whose solution is not finite gets NaN, which fails the integrator's test of convergence.
 * So the statuses are not read, and a GPU is not waited for. */
static int solve(SUNLinearSolver generic, SUNMatrix matrix, N_Vector x, N_Vector b,
                 sunrealtype tolerance) {
    (void)matrix, (void)tolerance;
    Solver *it = generic->content;
    it->last_flag = SOLVER_FAILED;
    if (!fits(&it->size, x) || !fits(&it->size, b)) return fail(SOLVER_FAILED, OTHER_VECTOR);
    const lanesolve_view in = view_of_vector(it, b), out = view_of_vector(it, x);
    if (lanesolve_substitute(it->device, LANESOLVE_PLAIN, &it->lu, &it->pivots, &in, &out,
                             &it->status, it->stream))
        return fail(SOLVER_FAILED, lanesolve_last_error());
    it->last_flag = 0;
    return 0;
}

static sunindextype last_flag(SUNLinearSolver generic) {
    return ((Solver *)generic->content)->last_flag;
}

static void free_content(Solver *it) {
    if (it->memory) {
        lanesolve_synchronize(it->device, it->stream);
        SUNMemoryHelper_Dealloc(it->helper, it->memory, &it->stream);
    }
    lanesolve_close(it->device);
    free(it->host_memory);
    free(it);
}

static int free_solver(SUNLinearSolver generic) {
    free_content(generic->content);
    SUNLinSolFreeEmpty(generic);
    return 0;
}

/* Opens the device, and finds room for the factors in the layout that it likes best. Returns the
 * cause of a failure, or null. */
static const char *open_device(Solver *it, const char *selector) {
    const size_t n = it->size.n;
    const lanesolve_view a = view_of(it, NULL, REAL, n, n);
    size_t room;
    if (lanesolve_open(selector, &it->device) ||
        lanesolve_factor_layouts(it->device, &a, &it->lu, &it->pivots, &room))
        return lanesolve_last_error();

    /* Whole cache lines, so that no vector of factors is split between two. */
    const size_t LINE = 64, factors = room * n * n * sizeof(sunrealtype);
    const size_t bytes = (factors + room * (n + 1) * sizeof(int32_t) + LINE - 1) / LINE * LINE;
    char *memory = NULL;
    if (!it->helper)
        memory = it->host_memory = aligned_alloc(LINE, bytes);
    else if (!SUNMemoryHelper_Alloc(it->helper, &it->memory, bytes, SUNMEMTYPE_DEVICE, &it->stream))
        memory = it->memory->ptr;
    if (!memory) return NO_MEMORY;
    it->lu.data = memory;
    it->pivots.data = memory + factors;
    it->status = view_of(it, memory + factors + room * n * sizeof(int32_t), LANESOLVE_I32, 1, 1);
    return NULL;
}

static SUNLinearSolver new_solver(N_Vector y, SUNMatrix matrix, const char *selector,
                                  SUNMemoryHelper helper, void *stream, SUNContext context) {
    const Blocks *a = blocks_of(matrix);
    if (!a) return refuse(OTHER_MATRIX);
    if (!fits(a, y)) return refuse(OTHER_VECTOR);
    if (!context) return refuse("the context is null");
    if (!helper != !N_VGetDeviceArrayPointer(y))
        return refuse("SUNLinSol_Lanesolve takes vectors in host memory, and "
                      "SUNLinSol_LanesolveDevice takes vectors on a GPU with their memory helper");
    Solver *it = malloc(sizeof *it);
    if (!it) return refuse(NO_MEMORY);
    *it = (Solver){.size = {.blocks = a->blocks, .n = a->n}, .helper = helper, .stream = stream};
    const char *cause = open_device(it, selector);
    SUNLinearSolver generic = cause ? NULL : SUNLinSolNewEmpty(context);
    if (!generic) {
        free_content(it);
        return refuse(cause ? cause : NO_MEMORY);
    }
    generic->content = it;
    generic->ops->gettype = solver_type;
    generic->ops->setup = setup;
    generic->ops->solve = solve;
    generic->ops->lastflag = last_flag;
    generic->ops->free = free_solver;
    return generic;
}

SUNLinearSolver SUNLinSol_Lanesolve(N_Vector y, SUNMatrix a, SUNContext context) {
    return new_solver(y, a, "host", NULL, NULL, context);
}

SUNLinearSolver SUNLinSol_LanesolveDevice(N_Vector y, SUNMatrix a, const char *selector,
                                          SUNMemoryHelper helper, void *stream,
                                          SUNContext context) {
    return new_solver(y, a, selector, helper, stream, context);
}
