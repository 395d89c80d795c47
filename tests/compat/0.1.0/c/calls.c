/* Every call of the C API on the CPU, and each kind of bad argument. The numbers are exact. */
#include <lanesolve.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition,         \
                    lanesolve_last_error());                                                       \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define RUNS(call) EXPECT((call) == LANESOLVE_OK)
/* The code of an error is released. The words of its message may change. */
#define FAILS(call, code) EXPECT((call) == (code) && *lanesolve_last_error())
#define REFUSED(call) FAILS(call, LANESOLVE_ERROR_ARGUMENT)

#include <math.h>
#include <pthread.h>

static lanesolve_device *device;

/* A regular system that needs a swap, and a singular one. */
static const double A[8] = {1, 3, 2, 2, 1, 1, 1, 1}, B[4] = {7, 6, 1, 1};

static lanesolve_view doubles(const double *data, size_t rows, size_t columns) {
    return lanesolve_row_major(data, LANESOLVE_F64, 2, rows, columns);
}

static lanesolve_view integers(const int32_t *data, size_t rows) {
    return lanesolve_row_major(data, LANESOLVE_I32, 2, rows, 1);
}

static void packed(void) {
    double x[4];
    int32_t status[2];
    RUNS(lanesolve_solve_f64(device, 2, 1, 2, A, B, x, status));
    EXPECT(x[0] == 1 && x[1] == 2 && isnan(x[2]) && isnan(x[3]));
    EXPECT(status[0] == 0 && status[1] == 2);

    float a[4] = {1, 3, 2, 2}, b[4] = {7, 4, 6, 4};
    RUNS(lanesolve_solve_f32(device, 2, 2, 1, a, b, b, status));
    EXPECT(b[0] == 1 && b[1] == 1 && b[2] == 2 && b[3] == 1);

    RUNS(lanesolve_solve_f64(device, 2, 1, 0, NULL, NULL, NULL, NULL));
    RUNS(lanesolve_solve_f64(device, 2, 0, 2, A, NULL, NULL, status));
    EXPECT(status[1] == 0);
}

static void operations(void) {
    double factors[8], out[8], transposed_b[4] = {5, 7, 1, 1};
    int32_t swaps[4], codes[2];
    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), bt = doubles(transposed_b, 2, 1);
    lanesolve_view lu = doubles(factors, 2, 2), x = doubles(out, 2, 1);
    lanesolve_view square = doubles(out, 2, 2), number = doubles(out, 1, 1);
    lanesolve_view pivots = integers(swaps, 2), status = integers(codes, 1);

    RUNS(lanesolve_solve(device, LANESOLVE_TRANSPOSED, &a, &bt, &x, &status, NULL));
    EXPECT(out[0] == 1 && out[1] == 2);

    memcpy(factors, A, sizeof A);
    RUNS(lanesolve_factor(device, &lu, &lu, &pivots, &status, NULL));
    EXPECT(factors[0] == 2 && factors[1] == 2 && factors[2] == 0.5 && factors[3] == 2);
    EXPECT(swaps[0] == 2 && swaps[1] == 2 && codes[1] == 2);

    memset(out, 0, sizeof out);
    RUNS(lanesolve_substitute(device, LANESOLVE_PLAIN, &lu, &pivots, &b, &x, &status, NULL));
    EXPECT(out[0] == 1 && out[1] == 2);
    RUNS(lanesolve_substitute(device, LANESOLVE_TRANSPOSED, &lu, &pivots, &bt, &bt, &status, NULL));
    EXPECT(transposed_b[0] == 1 && transposed_b[1] == 2);
    swaps[0] = INT32_MAX;
    RUNS(lanesolve_substitute(device, LANESOLVE_PLAIN, &lu, &pivots, &b, &x, &status, NULL));
    EXPECT(codes[0] == -1 && isnan(out[0]));
    swaps[0] = 2, swaps[1] = 1; /* a row of the matrix, but one above its step */
    RUNS(lanesolve_substitute(device, LANESOLVE_PLAIN, &lu, &pivots, &b, &x, &status, NULL));
    EXPECT(codes[0] == -1 && isnan(out[0]));

    RUNS(lanesolve_inverse(device, &a, &square, &status, NULL));
    EXPECT(out[0] == -0.5 && out[1] == 0.75 && out[2] == 0.5 && out[3] == -0.25 && isnan(out[4]));
    RUNS(lanesolve_determinant(device, &a, &number, &status, NULL));
    EXPECT(out[0] == -4 && out[1] == 0);
    RUNS(lanesolve_log_determinant(device, &a, &x, &status, NULL));
    EXPECT(out[0] == -1 && fabs(out[1] - log(4)) < 1e-14);
    RUNS(lanesolve_rcond(device, &a, &number, &status, NULL));
    EXPECT(fabs(out[0] - 0.2) < 1e-15 && out[1] == 0);
    RUNS(lanesolve_synchronize(device, NULL));
}

static void summaries(void) {
    const double solution[4] = {1, 2, NAN, NAN};
    const int32_t codes[2] = {0, 2};
    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), x = doubles(solution, 2, 1);
    lanesolve_view status = integers(codes, 1);
    lanesolve_summary summary;

    RUNS(lanesolve_summarize(device, &status, &summary, NULL));
    EXPECT(summary.failed == 1 && summary.first_failure == 1 && summary.backward_error == -1);
    RUNS(lanesolve_verify(device, LANESOLVE_PLAIN, &a, &b, &x, &status, &summary, NULL));
    EXPECT(summary.failed == 1 && summary.first_failure == 1 && summary.backward_error == 0);
    /* A^T x is (5, 7), so the residual is (2, -1). */
    RUNS(lanesolve_verify(device, LANESOLVE_TRANSPOSED, &a, &b, &x, &status, &summary, NULL));
    EXPECT(summary.backward_error == 2.0 / (5 * 2 + 7));

    REFUSED(lanesolve_summarize(device, &status, NULL, NULL));
    REFUSED(lanesolve_summarize(device, &x, &summary, NULL));
    REFUSED(lanesolve_verify(device, 2, &a, &b, &x, &status, &summary, NULL));
    status.systems = 1;
    REFUSED(lanesolve_verify(device, LANESOLVE_PLAIN, &a, &b, &x, &status, &summary, NULL));
    EXPECT(summary.failed == 1);
    RUNS(lanesolve_summarize(device, &status, &summary, NULL));
    EXPECT(summary.failed == 0 && summary.first_failure == -1);
}

static void layouts(void) {
    int32_t codes[3];
    lanesolve_view status = lanesolve_row_major(codes, LANESOLVE_I32, 3, 1, 1);

    /* One column-major A for three systems, whose vectors lie in tiles of two. */
    const double shared[4] = {1, 2, 3, 2};
    double tiles[2][2][2] = {{{7, 14}, {6, 12}}, {{21, -1}, {18, -1}}};
    const double solved[8] = {1, 2, 2, 4, 3, -1, 6, -1};
    lanesolve_view a = lanesolve_column_major(shared, LANESOLVE_F64, 3, 2, 2);
    a.system_stride = 0;
    lanesolve_view x = {tiles, LANESOLVE_F64, LANESOLVE_HOST_MEMORY, 3, 2, 1, 1, 2, 0, 2, 4};
    RUNS(lanesolve_solve(device, LANESOLVE_PLAIN, &a, &x, &x, &status, NULL));
    EXPECT(!memcmp(tiles, solved, sizeof solved));

    /* An augmented matrix [A | b], read from its last row up. */
    double augmented[6] = {1, 3, 7, 2, 2, 6};
    a = lanesolve_row_major(augmented + 3, LANESOLVE_F64, 1, 2, 2);
    x = lanesolve_row_major(augmented + 5, LANESOLVE_F64, 1, 2, 1);
    a.row_stride = x.row_stride = -3;
    status.systems = 1;
    RUNS(lanesolve_solve(device, LANESOLVE_PLAIN, &a, &x, &x, &status, NULL));
    EXPECT(augmented[5] == 1 && augmented[2] == 2 && augmented[4] == 2);
}

static void bad_arguments(void) {
    lanesolve_device *other = device;
    REFUSED(lanesolve_open("abacus", &other));
    EXPECT(other == NULL);
    FAILS(lanesolve_open("spirv", &other), LANESOLVE_ERROR_UNAVAILABLE);
    REFUSED(lanesolve_open("host", NULL));
    REFUSED(lanesolve_set_threads(NULL, 1));
    REFUSED(lanesolve_set_threads(device, SIZE_MAX));
    EXPECT(lanesolve_describe(NULL) == NULL);

    double out[5] = {0};
    int32_t codes[2] = {9, 9};
    REFUSED(lanesolve_solve_f64(NULL, 2, 1, 2, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, NULL, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, NULL, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, B, NULL, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, B, out, NULL));
    REFUSED(lanesolve_solve_f64(device, 0, 1, 2, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 257, 1, 2, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, SIZE_MAX, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, SIZE_MAX / 2 + 2, 2, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, SIZE_MAX / 32, A, B, out, codes));
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, out + 1, out, codes));

    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), status = integers(codes, 1);
    lanesolve_view good = doubles(out, 2, 1), x;
#define SOLVE_WITH(change)                                                                         \
    (x = good, change, lanesolve_solve(device, LANESOLVE_PLAIN, &a, &b, &x, &status, NULL))
    REFUSED(SOLVE_WITH(x.type = LANESOLVE_F32));
    REFUSED(SOLVE_WITH(x.memory = 7));
    REFUSED(SOLVE_WITH(x.systems = 1));
    REFUSED(SOLVE_WITH(x.system_stride = 0));
    REFUSED(SOLVE_WITH(x.row_stride = PTRDIFF_MIN));
    REFUSED(SOLVE_WITH(x.tile_width = 3));
    REFUSED(SOLVE_WITH(x.data = (char *)out + 1));
    REFUSED(SOLVE_WITH(x.data = A));
    FAILS(SOLVE_WITH(x.memory = LANESOLVE_DEVICE_MEMORY), LANESOLVE_ERROR_UNAVAILABLE);
    REFUSED(lanesolve_solve(device, 2, &a, &b, &good, &status, NULL));
    REFUSED(lanesolve_rcond(device, &a, NULL, &status, NULL));
    REFUSED(lanesolve_rcond(device, &status, &good, &status, NULL));
    EXPECT(out[0] == 0 && codes[0] == 9);
}

static void *other_thread(void *unused) {
    EXPECT(!strcmp(lanesolve_last_error(), ""));
    packed();
    bad_arguments();
    return unused;
}

int main(void) {
    RUNS(lanesolve_open("host", &device));
    RUNS(lanesolve_set_threads(device, 1));
    EXPECT(!strncmp(lanesolve_describe(device), "host", 4) && !lanesolve_warning(device, 0));
    EXPECT(strchr(lanesolve_version(), '.'));
    layouts();
    summaries();
    bad_arguments();

    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, other_thread, NULL));
    packed();
    operations();
    EXPECT(!pthread_join(thread, NULL));

    lanesolve_close(device);
    lanesolve_close(NULL);
    puts("all calls behaved");
    return 0;
}
