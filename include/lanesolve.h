/* lanesolve: linear algebra on huge batches of small matrices. The results have the same bits on
 * every CPU and GPU. The statuses and sizes below are those of LU; the manual has the others'.
 *
 * A function that returns int returns LANESOLVE_OK when the call ran. Otherwise it returns an error
 * code, and lanesolve_last_error says why. Arguments are checked before anything is written.
 *
 * A system that cannot be solved does not fail the call. Instead, each system gets a status:
 *
 *       0   solved
 *       k   the pivot of step k (from 1 to n) is exactly zero
 *      -1   a pivot or the solution is not finite, or a given swap of step k is not from k to n
 *   n + 1   only with the option check_pivots: a pivot is rounding noise; the result is kept
 *
 * With the status k or -1, a solution or an inverse is NaN throughout. The order n is from 1 to
 * 256. Any number of threads may use one device at once.
 *
 * Generated from src/capi by `cargo xtask headers`. Do not edit.
 */
#ifndef LANESOLVE_H
#define LANESOLVE_H

#include <stddef.h>
#include <stdint.h>

/* Tells GCC that making a view reads nothing, so that an output need not be initialised. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__) && !defined(__EDG__)
#define LANESOLVE_READS_NOTHING __attribute__((__access__(__none__, 1)))
#else
#define LANESOLVE_READS_NOTHING
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* What a call returns. These values are fixed; later releases may add others. */
enum {
    LANESOLVE_OK = 0,
    LANESOLVE_ERROR_ARGUMENT = 1,    /* a null pointer, or a bad size, view or selector */
    LANESOLVE_ERROR_UNAVAILABLE = 2, /* the device is absent or refused, or has no such kernel */
    LANESOLVE_ERROR_MEMORY = 3,      /* the host or the device is out of memory */
    LANESOLVE_ERROR_DEVICE = 4,      /* the driver or a kernel failed */
    LANESOLVE_ERROR_INTERNAL = 5     /* a bug in the library */
};

/* The message of this thread's last failed call, or "". It lasts until the next one fails. */
const char *lanesolve_last_error(void);

/* ---- Devices ---- */

/* A device, with the kernels and memory that its calls reuse. */
typedef struct lanesolve_device lanesolve_device;

/* The library's version, such as "0.1.0". */
const char *lanesolve_version(void);

/* Opens "auto", "host[:ISA]", "cuda[:N]" or "hip[:N]", where N may be "local-rank". A null
 * selector means LANESOLVE_DEVICE, or else "auto". "auto" solves small host batches on the
 * CPU, and looks for a GPU only when one is needed. On failure *device is null. */
int lanesolve_open(const char *selector, lanesolve_device **device);

/* Sets the number of CPU threads, of which the caller's is one. With 0, the default, it is
 * LANESOLVE_THREADS, OMP_NUM_THREADS or one per core, and 1 inside an OpenMP parallel region.
 * It waits for the device's calls on other threads. */
int lanesolve_set_threads(lanesolve_device *device, size_t threads);

/* Describes where large batches go, such as "cuda:0 (NVIDIA H100, sm_90)"; null on failure.
 * The text lasts until this thread's next call of this function or of lanesolve_warning. */
const char *lanesolve_describe(lanesolve_device *device);

/* Why "auto" passed over a GPU, for index 0, 1, ...; null after the last. The library prints
 * nothing itself. The text lasts as long as that of lanesolve_describe. */
const char *lanesolve_warning(lanesolve_device *device, size_t index);

/* Waits for a stream, and reports any failure of the calls that were enqueued on it. */
int lanesolve_synchronize(lanesolve_device *device, void *stream);

/* Closes a device that no other thread is using. Enqueued work still runs, and the call may wait
 * for it. Once the last device is closed, none of our threads is left. Null is ignored. */
void lanesolve_close(lanesolve_device *device);

/* ---- Packed batches in host memory ---- */

/* Solves A X = B for row-major arrays a[batch][n][n], b[batch][n][nrhs], x[batch][n][nrhs]
 * and status[batch]. x may be b. A pointer to no elements may be null.
 * Fortran's arrays are column-major, and go to lanesolve_gesv instead. */
int lanesolve_solve_f64(lanesolve_device *device, size_t n, size_t nrhs, size_t batch,
                        const double *a, const double *b, double *x, int32_t *status);
int lanesolve_solve_f32(lanesolve_device *device, size_t n, size_t nrhs, size_t batch,
                        const float *a, const float *b, float *x, int32_t *status);

/* ---- Any layout, in host or device memory ---- */

/* The type of a view's elements. C32 and C64 are complex: a pair of F32 or of F64, real part first.
 */
enum {
    LANESOLVE_F32 = 1,
    LANESOLVE_F64 = 2,
    LANESOLVE_I32 = 3,
    LANESOLVE_C32 = 4,
    LANESOLVE_C64 = 5
};

/* Where a view's elements lie. */
enum {
    LANESOLVE_HOST_MEMORY = 0,
    LANESOLVE_DEVICE_MEMORY = 1
};

/* A batch of matrices. Strides count elements, and may be negative. Entry (i, j) of system s is
 *
 *   data[s / tile_width * tile_stride + s % tile_width * system_stride
 *        + i * row_stride + j * column_stride]
 *
 * where tile_width is a power of two, or 0 for one tile that holds every system. An input with a
 * system_stride of 0 is shared by the batch. Other elements are never read or written. */
typedef struct lanesolve_view {
    const void *data;        /* written through, where the view is an output */
    int32_t type;
    int32_t memory;
    size_t systems;
    size_t rows;
    size_t columns;
    ptrdiff_t system_stride;
    ptrdiff_t row_stride;
    ptrdiff_t column_stride;
    size_t tile_width;
    ptrdiff_t tile_stride;
} lanesolve_view;

/* A view of matrices that follow each other without gaps, in host memory. Change its fields for
 * any other layout. */
lanesolve_view lanesolve_row_major(const void *data, int32_t type, size_t systems, size_t rows,
                                   size_t columns) LANESOLVE_READS_NOTHING;
lanesolve_view lanesolve_column_major(const void *data, int32_t type, size_t systems, size_t rows,
                                      size_t columns) LANESOLVE_READS_NOTHING;

/* The options of one call. Set size, and zero whatever you do not need:
 *
 *   lanesolve_options options = {.size = sizeof options, .check_pivots = 1};
 *
 * A mask is 1 x 1, contiguous and of LANESOLVE_I32, like the statuses. An inactive system is
 * neither read nor written, so its results and its status keep their values.
 *
 * Later releases may add members at the end. size tells the library which ones your program
 * knows, and a library refuses a member that it does not know unless that is zero. */
typedef struct lanesolve_options {
    size_t size;                /* sizeof(lanesolve_options) */
    int32_t check_pivots;       /* if not 0, a pivot that is only rounding noise gives status n + 1 */
    int32_t equilibrate;        /* if not 0, pivots are chosen as if all rows had the same size */
    const lanesolve_view *mask; /* if not null, only the systems with an entry other than 0 are active */
    int32_t upper;              /* if not 0, a Hermitian matrix or its factor is in the upper triangle */
    int32_t rows;               /* if not 0, lanesolve_prepare is for matrices with so many rows, and n columns */
    double tolerance;           /* if not 0, singular values up to this times the largest count as zero */
    int32_t lower;              /* the diagonals of a band that are below its main one */
    int32_t proper;             /* if not 0, the polar factor of a real, square matrix has determinant 1 */
} lanesolve_options;

/* In the calls below, every view has the same number of systems. For LU, matrices are n x n, and b
 * and x are n x nrhs, all of one floating-point type. pivots is n x 1 and status is 1 x 1 and
 * contiguous, both of LANESOLVE_I32. An output must not overlap any other view. The exception is a
 * call that says "x may be b" or the like: pass the very same view for both, and it works in place.
 *
 * Where the views lie decides when a call returns:
 *
 *   all in device memory    it returns as soon as it is enqueued on stream
 *   some in device memory   it runs after the stream's earlier work, and blocks
 *   all in host memory      it blocks, and stream is ignored
 *
 * Host memory in a view that says LANESOLVE_DEVICE_MEMORY is refused, unless the GPU can reach it.
 *
 * stream is a cudaStream_t, CUstream or hipStream_t of the device. Null is the legacy default
 * stream, even in a program built for per-thread default streams; such a program passes
 * cudaStreamPerThread or hipStreamPerThread. On CUDA, pointers and streams are those of the primary
 * context, as the runtime API's are. On HIP, once a stream that a device has used is destroyed,
 * that device may only be closed. */

/* Whether to solve with A or with its transpose. */
enum {
    LANESOLVE_PLAIN = 0,
    LANESOLVE_TRANSPOSED = 1
};

/* Solves A X = B, or A^T X = B if form is LANESOLVE_TRANSPOSED. x may be b. */
int lanesolve_solve(lanesolve_device *device, int form, const lanesolve_view *a,
                    const lanesolve_view *b, const lanesolve_view *x, const lanesolve_view *status,
                    void *stream);

/* Factors P A = L U as LAPACK's getrf does, with 1-based pivots. lu may be a. */
int lanesolve_factor(lanesolve_device *device, const lanesolve_view *a, const lanesolve_view *lu,
                     const lanesolve_view *pivots, const lanesolve_view *status, void *stream);

/* As lanesolve_solve, from the factors of A, as LAPACK's getrs does. x may be b. */
int lanesolve_substitute(lanesolve_device *device, int form, const lanesolve_view *lu,
                         const lanesolve_view *pivots, const lanesolve_view *b,
                         const lanesolve_view *x, const lanesolve_view *status, void *stream);

/* Inverts A. inverse may be a. */
int lanesolve_inverse(lanesolve_device *device, const lanesolve_view *a,
                      const lanesolve_view *inverse, const lanesolve_view *status, void *stream);

/* Writes det A, as 1 x 1. That of a singular system is 0. */
int lanesolve_determinant(lanesolve_device *device, const lanesolve_view *a,
                          const lanesolve_view *determinant, const lanesolve_view *status,
                          void *stream);

/* Writes the sign of det A and the natural logarithm of its magnitude, as 2 x 1. */
int lanesolve_log_determinant(lanesolve_device *device, const lanesolve_view *a,
                              const lanesolve_view *sign_and_log, const lanesolve_view *status,
                              void *stream);

/* Writes the reciprocal of the condition number in the 1-norm, as 1 x 1. */
int lanesolve_rcond(lanesolve_device *device, const lanesolve_view *a, const lanesolve_view *rcond,
                    const lanesolve_view *status, void *stream);

/* The operations of lanesolve_run, each with its views in order. These values are fixed. */
enum {
    LANESOLVE_OP_SOLVE = 1,                     /* a, b, x, status */
    LANESOLVE_OP_SOLVE_TRANSPOSED = 2,          /* a, b, x, status */
    LANESOLVE_OP_FACTOR = 3,                    /* a, lu, pivots, status */
    LANESOLVE_OP_SUBSTITUTE = 4,                /* lu, pivots, b, x, status */
    LANESOLVE_OP_SUBSTITUTE_TRANSPOSED = 5,     /* lu, pivots, b, x, status */
    LANESOLVE_OP_INVERSE = 6,                   /* a, inverse, status */
    LANESOLVE_OP_DETERMINANT = 7,               /* a, determinant, status */
    LANESOLVE_OP_LOG_DETERMINANT = 8,           /* a, sign_and_log, status */
    LANESOLVE_OP_RCOND = 9,                     /* a, rcond, status */
    LANESOLVE_OP_SOLVE_ADJOINT = 10,            /* a, b, x, status; with the conjugate transpose of A */
    LANESOLVE_OP_SUBSTITUTE_ADJOINT = 11,       /* lu, pivots, b, x, status */
    LANESOLVE_OP_CHOLESKY = 20,                 /* a, factor, status */
    LANESOLVE_OP_CHOLESKY_SOLVE = 21,           /* a, b, x, status */
    LANESOLVE_OP_CHOLESKY_SUBSTITUTE = 22,      /* factor, b, x, status */
    LANESOLVE_OP_CHOLESKY_INVERSE = 23,         /* a, inverse, status */
    LANESOLVE_OP_CHOLESKY_LOG_DETERMINANT = 24, /* a, log_determinant, status */
    LANESOLVE_OP_QR = 30,                       /* a, q, r, status; with k = min(m, n), q is m x k and r is k x n */
    LANESOLVE_OP_QR_COMPLETE = 31,              /* a, q, r, status; q is m x m and r is m x n */
    LANESOLVE_OP_QR_TRIANGLE = 32,              /* a, r, status */
    LANESOLVE_OP_QR_PACKED = 33,                /* a, packed, tau, status; as LAPACK's geqrf */
    LANESOLVE_OP_LEAST_SQUARES = 34,            /* a, b, x, residuals, rank, status; residuals is 1 x nrhs and real */
    LANESOLVE_OP_EIGH = 40,                     /* a, values, vectors, status; values is n x 1 and real */
    LANESOLVE_OP_EIGVALSH = 41,                 /* a, values, status */
    LANESOLVE_OP_SVD = 42,                      /* a, u, values, vh, status; with k = min(m, n), u is m x k, values k x 1 and real, vh k x n */
    LANESOLVE_OP_SVD_FULL = 43,                 /* a, u, values, vh, status; with square u and vh */
    LANESOLVE_OP_SVDVALS = 44,                  /* a, values, status */
    LANESOLVE_OP_PINV = 45,                     /* a, inverse, status; inverse is n x m */
    LANESOLVE_OP_POLAR = 46,                    /* a, rotation, stretch, status; rotation is m x n and stretch n x n */
    LANESOLVE_OP_BAND_SOLVE = 50,               /* band, b, x, status; band is (lower + upper + 1) x n */
    LANESOLVE_OP_BAND_FACTOR = 51,              /* band, factors, pivots, status; both (2 lower + upper + 1) x n */
    LANESOLVE_OP_BAND_SUBSTITUTE = 52,          /* factors, pivots, b, x, status */
    LANESOLVE_OP_TRIDIAGONAL_SOLVE = 53,        /* dl, d, du, b, x, status; each diagonal is n x 1 */
    LANESOLVE_OP_TRIDIAGONAL_FACTOR = 54        /* dl, d, du, factors, pivots, status; factors is 4 x n, with lower = 1 */
};

/* Runs any of the operations above on its count views, with options. Null means the defaults,
 * which the operation's own function uses. A substitution does not factor, so it ignores
 * check_pivots and equilibrate; the factors of an equilibrated call need no option. */
int lanesolve_run(lanesolve_device *device, int operation, const lanesolve_view *views,
                  size_t count, const lanesolve_options *options, void *stream);

/* Fills in the fastest views for the factors and pivots of a, in the memory that a is in. Use
 * them for factors that you keep only to substitute with. They differ between machines and
 * releases, and like any layout they change no result.
 *
 * Their data is left null. Point it at *room * n * n scalars for lu, and at *room * n
 * integers for pivots; *room may be a few more than the systems. The entries of a are not read. */
int lanesolve_factor_layouts(lanesolve_device *device, const lanesolve_view *a, lanesolve_view *lu,
                             lanesolve_view *pivots, size_t *room);

/* ---- CUDA and HIP graphs ---- */

/* Loads the kernel and reserves the memory that operation needs for up to batch systems of
 * order n in device memory. type is that of the matrices. nrhs is ignored if
 * the operation has no right-hand sides. options are those of the later calls, or null.
 *
 * After this, such calls can be captured into a CUDA or HIP graph, on any stream of the device.
 * Keep the device open for as long as the graph is replayed. stream must not be in a capture yet.
 */
int lanesolve_prepare(lanesolve_device *device, int operation, int32_t type, size_t n, size_t nrhs,
                      size_t batch, const lanesolve_options *options, void *stream);

/* ---- Counting failures and verifying solutions ---- */

/* The outcome of a batch. The two calls that fill it in only read their views, on the device that
 * holds them, so only a few bytes come back from a GPU. Both block. If any view is in device
 * memory, they first wait for stream. */
typedef struct lanesolve_summary {
    size_t failed;           /* how many systems have a status other than 0 */
    ptrdiff_t first_failure; /* the first of them, from 0; -1 if there is none */
    double backward_error;   /* -1 unless a solution was verified */
} lanesolve_summary;

/* Counts the failures among the statuses of any operation. */
int lanesolve_summarize(lanesolve_device *device, const lanesolve_view *status,
                        lanesolve_summary *summary, void *stream);

/* The same for the views of a solve that kept its b. It also finds the largest backward error
 * |b - A x| / (|A| |x| + |b|), in the infinity norm, of any column of any system whose status is
 * 0: a small multiple of machine epsilon for sound solutions, and NaN if one has a NaN. */
int lanesolve_verify(lanesolve_device *device, int form, const lanesolve_view *a,
                     const lanesolve_view *b, const lanesolve_view *x, const lanesolve_view *status,
                     lanesolve_summary *summary, void *stream);

#ifdef __cplusplus
}
#endif

#endif
