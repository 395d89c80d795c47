/* A stand-in for cuBLAS's batched LU, on the simulated driver. It reaches device memory only
 * through that driver, on the handle's stream, so a host pointer, a short array or a missing
 * context fails here as it would there. -DWRONG reads matrices by rows. */

#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

int cuCtxGetCurrent(void **context);
int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, void *stream);
int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);

enum { NOT_INITIALIZED = 1, INVALID_VALUE = 7, EXECUTION_FAILED = 13 };

typedef struct { void *stream; } *Handle;

int cublasCreate_v2(Handle *handle) {
    void *context = NULL;
    if (cuCtxGetCurrent(&context) || !context) return NOT_INITIALIZED;
    *handle = calloc(1, sizeof **handle);
    return 0;
}
int cublasDestroy_v2(Handle handle) { free(handle); return 0; }
int cublasGetVersion_v2(Handle handle, int *version) { (void)handle; *version = 120903; return 0; }
int cublasSetStream_v2(Handle handle, void *stream) { handle->stream = stream; return 0; }

#define DO(copy) if (copy || cuStreamSynchronize(h->stream)) return EXECUTION_FAILED
#define GET(host, device) DO(cuMemcpyDtoHAsync_v2(&host, device, sizeof host, h->stream))
#define PUT(device, host) DO(cuMemcpyHtoDAsync_v2(device, &host, sizeof host, h->stream))
#define SWAP(T, x, y) { T swapped = x; x = y; y = swapped; }
#ifdef WRONG
#define A(i, j) a[(i) * lda + (j)]
#else
#define A(i, j) a[(j) * lda + (i)]
#endif

#define TRANSPOSED(i, j) (trans == 2 ? conj(A(i, j)) : A(i, j))
#define SIZE(x) (fabs(creal(x)) + fabs(cimag(x)))

#define ROUTINES(T, getrf, getrs, getri) \
    static void solve_##T(int trans, int n, const T *a, int lda, const int *rows, T *x) { \
        if (trans) { \
            for (int k = 0; k < n; k++) { \
                x[k] /= TRANSPOSED(k, k); \
                for (int i = k + 1; i < n; i++) x[i] -= TRANSPOSED(k, i) * x[k]; \
            } \
            for (int k = n - 1; k >= 0; k--) \
                for (int i = 0; i < k; i++) x[i] -= TRANSPOSED(k, i) * x[k]; \
            for (int k = n - 1; k >= 0; k--) SWAP(T, x[k], x[rows[k] - 1]) \
            return; \
        } \
        for (int k = 0; k < n; k++) SWAP(T, x[k], x[rows[k] - 1]) \
        for (int k = 0; k < n; k++) \
            for (int i = k + 1; i < n; i++) x[i] -= A(i, k) * x[k]; \
        for (int k = n - 1; k >= 0; k--) { \
            x[k] /= A(k, k); \
            for (int i = 0; i < k; i++) x[i] -= A(i, k) * x[k]; \
        } \
    } \
    int getrf(Handle h, int n, uint64_t matrices, int lda, uint64_t pivots, uint64_t infos, \
              int batch) { \
        if (!h->stream || lda < n) return INVALID_VALUE; \
        for (int s = 0; s < batch; s++) { \
            uint64_t matrix; \
            T a[n * lda]; \
            int rows[n], info = 0; \
            GET(matrix, matrices + 8 * s); \
            GET(a, matrix); \
            for (int k = 0; k < n; k++) { \
                int p = k; \
                for (int i = k; i < n; i++) if (SIZE(A(i, k)) > SIZE(A(p, k))) p = i; \
                rows[k] = p + 1; \
                for (int j = 0; j < n; j++) SWAP(T, A(k, j), A(p, j)) \
                if (A(k, k) == 0 && !info) info = k + 1; \
                for (int i = k + 1; i < n; i++) { \
                    A(i, k) /= A(k, k); \
                    for (int j = k + 1; j < n; j++) A(i, j) -= A(i, k) * A(k, j); \
                } \
            } \
            PUT(matrix, a); \
            PUT(pivots + s * sizeof rows, rows); \
            PUT(infos + s * sizeof info, info); \
        } \
        return 0; \
    } \
    int getrs(Handle h, int trans, int n, int nrhs, uint64_t matrices, int lda, uint64_t pivots, \
              uint64_t vectors, int ldb, int *info, int batch) { \
        if (trans < 0 || trans > 2 || nrhs < 1 || lda < n || ldb < n) return INVALID_VALUE; \
        for (int s = 0; s < batch; s++) { \
            uint64_t matrix, vector; \
            T a[n * lda], x[nrhs * ldb]; \
            int rows[n]; \
            GET(matrix, matrices + 8 * s); \
            GET(vector, vectors + 8 * s); \
            GET(a, matrix); \
            GET(x, vector); \
            GET(rows, pivots + s * sizeof rows); \
            for (int j = 0; j < nrhs; j++) solve_##T(trans, n, a, lda, rows, x + j * ldb); \
            PUT(vector, x); \
        } \
        *info = 0; \
        return 0; \
    } \
    int getri(Handle h, int n, uint64_t matrices, int lda, uint64_t pivots, uint64_t inverses, \
              int ldc, uint64_t infos, int batch) { \
        if (lda < n || ldc < n) return INVALID_VALUE; \
        int info = 0; \
        for (int s = 0; s < batch; s++) { \
            uint64_t inverse; \
            T identity[n * ldc]; \
            for (int at = 0; at < n * ldc; at++) identity[at] = at / ldc == at % ldc; \
            GET(inverse, inverses + 8 * s); \
            PUT(inverse, identity); \
            PUT(infos + s * sizeof info, info); \
        } \
        return getrs(h, 0, n, n, matrices, lda, pivots, inverses, ldc, &info, batch); \
    }

ROUTINES(double, cublasDgetrfBatched, cublasDgetrsBatched, cublasDgetriBatched)
typedef float complex c32;
typedef double complex c64;
ROUTINES(c32, cublasCgetrfBatched, cublasCgetrsBatched, cublasCgetriBatched)
ROUTINES(c64, cublasZgetrfBatched, cublasZgetrsBatched, cublasZgetriBatched)
#ifndef NO_F32
ROUTINES(float, cublasSgetrfBatched, cublasSgetrsBatched, cublasSgetriBatched)
#endif
