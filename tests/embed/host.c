/* Every call of the C API on the CPU, and each kind of bad argument. The numbers are exact. */
#include "expect.h"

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

static void factor_layouts(void) {
    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), lu, pivots;
    size_t room;
    RUNS(lanesolve_factor_layouts(device, &a, &lu, &pivots, &room));
    EXPECT(lu.data == NULL && lu.tile_width >= 2 && room == lu.tile_width);

    double *factors = malloc(room * 4 * sizeof(double)), out[4];
    int32_t *swaps = malloc(room * 2 * sizeof(int32_t)), codes[2];
    lanesolve_view x = doubles(out, 2, 1), status = integers(codes, 1);
    lu.data = factors, pivots.data = swaps;
    RUNS(lanesolve_factor(device, &a, &lu, &pivots, &status, NULL));
    RUNS(lanesolve_substitute(device, LANESOLVE_PLAIN, &lu, &pivots, &b, &x, &status, NULL));
    EXPECT(out[0] == 1 && out[1] == 2 && codes[0] == 0 && codes[1] == 2);
    free(factors), free(swaps);

    REFUSED(lanesolve_factor_layouts(device, &a, &lu, &pivots, NULL), "room is null");
    a.systems = SIZE_MAX;
    REFUSED(lanesolve_factor_layouts(device, &a, &lu, &pivots, &room),
            "beyond any possible memory");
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

    REFUSED(lanesolve_summarize(device, &status, NULL, NULL), "summary is null");
    REFUSED(lanesolve_summarize(device, &x, &summary, NULL), "must be LANESOLVE_I32");
    REFUSED(lanesolve_verify(device, 2, &a, &b, &x, &status, &summary, NULL), "form is 2");
    status.systems = 1;
    REFUSED(lanesolve_verify(device, LANESOLVE_PLAIN, &a, &b, &x, &status, &summary, NULL),
            "shape");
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

/* Views with gaps, which share only some of their entries. */
static void overlaps(void) {
    /* Two augmented matrices [A | b], and room after them. */
    const double before[18] = {1, 3, 7, 2, 2, 6, 1, 3, 7, 2, 2, 6};
    double data[18];
    int32_t codes[2] = {9, 9};
    memcpy(data, before, sizeof data);
    lanesolve_view a = doubles(data, 2, 2), b = doubles(data + 2, 2, 1), x;
    lanesolve_view status = integers(codes, 1);
    a.row_stride = b.row_stride = 3;
    a.system_stride = b.system_stride = 6;
#define SOLVE_INTO(start)                                                                          \
    (x = b, x.data = start, lanesolve_solve(device, LANESOLVE_PLAIN, &a, &b, &x, &status, NULL))
    REFUSED(SOLVE_INTO(data + 1), "x overlaps a");
    REFUSED(SOLVE_INTO(data + 5), "x overlaps b");
    REFUSED(SOLVE_INTO(data + 8), "x overlaps b");
    status.data = (char *)(data + 9) + 4;
    REFUSED(SOLVE_INTO(data + 2), "status overlaps a");
    status.data = codes;
    lanesolve_view shared = doubles(data + 11, 2, 1);
    shared.system_stride = 0;
    REFUSED(lanesolve_solve(device, LANESOLVE_PLAIN, &a, &shared, &b, &status, NULL),
            "x overlaps b");
    REFUSED(lanesolve_factor(device, &a, &a, &status, &status, NULL), "status overlaps pivots");
    EXPECT(!memcmp(data, before, sizeof data) && codes[0] == 9);
    RUNS(SOLVE_INTO(data + 2));
    EXPECT(data[2] == 1 && data[5] == 2 && data[8] == 1 && data[11] == 2);
}

/* A call with the shapes of an earlier one is still checked for all that depends on its addresses.
 */
static void repeated_calls(void) {
    double data[20] = {1, 3, 2, 2, 1, 3, 2, 2, 7, 6, 14, 12};
    int32_t codes[2];
    lanesolve_view a = doubles(data, 2, 2), b = doubles(data + 8, 2, 1), x;
    lanesolve_view status = integers(codes, 1);
    RUNS(SOLVE_INTO(data + 12));
    RUNS(SOLVE_INTO(data + 16));
    EXPECT(data[16] == 1 && data[19] == 4 && !memcmp(data + 12, data + 16, 4 * sizeof *data));
    REFUSED(SOLVE_INTO(NULL), "x is null");
    REFUSED(SOLVE_INTO((char *)(data + 12) + 4), "not aligned");
    REFUSED(SOLVE_INTO((void *)(UINTPTR_MAX - 7)), "beyond any possible memory");
    REFUSED(SOLVE_INTO(data), "x overlaps a");
    REFUSED(SOLVE_INTO(data + 11), "x overlaps b");
    status.data = data + 15;
    REFUSED(SOLVE_INTO(data + 12), "status overlaps x");
    status.data = codes;
    RUNS(SOLVE_INTO(data + 8));
    EXPECT(!memcmp(data + 8, data + 16, 4 * sizeof *data));

    /* The same memory by columns is another matrix. */
    a.row_stride = 1, a.column_stride = 2;
    RUNS(SOLVE_INTO(data + 12));
    EXPECT(fabs(data[12] - 0.5) < 1e-15 && fabs(data[15] - 0.5) < 1e-15);
}

/* Each operation gives the same bits by its number as by its own function. */
static void numbered_operations(void) {
    double factors[8], by_name[8], by_number[8];
    int32_t swaps[4], codes[2];
    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), lu = doubles(factors, 2, 2), x;
    lanesolve_view pivots = integers(swaps, 2), status = integers(codes, 1);
#define SAME(rows, columns, call, operation, ...)                                                  \
    do {                                                                                           \
        x = doubles(by_name, rows, columns);                                                       \
        RUNS(call);                                                                                \
        x.data = memset(by_number, 0, sizeof by_number);                                           \
        lanesolve_view views[] = {__VA_ARGS__, status};                                            \
        RUNS(lanesolve_run(device, operation, views, sizeof views / sizeof *views, NULL, NULL));   \
        EXPECT(!memcmp(by_name, by_number, 2 * rows * columns * sizeof(double)));                  \
    } while (0)
    SAME(2, 2, lanesolve_factor(device, &a, &x, &pivots, &status, NULL), LANESOLVE_OP_FACTOR, a, x,
         pivots);
    memcpy(factors, by_number, sizeof factors);
    for (int form = LANESOLVE_PLAIN; form <= LANESOLVE_TRANSPOSED; form++) {
        SAME(2, 1, lanesolve_solve(device, form, &a, &b, &x, &status, NULL),
             form ? LANESOLVE_OP_SOLVE_TRANSPOSED : LANESOLVE_OP_SOLVE, a, b, x);
        SAME(2, 1, lanesolve_substitute(device, form, &lu, &pivots, &b, &x, &status, NULL),
             form ? LANESOLVE_OP_SUBSTITUTE_TRANSPOSED : LANESOLVE_OP_SUBSTITUTE, lu, pivots, b, x);
    }
    SAME(2, 2, lanesolve_inverse(device, &a, &x, &status, NULL), LANESOLVE_OP_INVERSE, a, x);
    SAME(1, 1, lanesolve_determinant(device, &a, &x, &status, NULL), LANESOLVE_OP_DETERMINANT, a,
         x);
    SAME(2, 1, lanesolve_log_determinant(device, &a, &x, &status, NULL),
         LANESOLVE_OP_LOG_DETERMINANT, a, x);
    SAME(1, 1, lanesolve_rcond(device, &a, &x, &status, NULL), LANESOLVE_OP_RCOND, a, x);

    lanesolve_view views[] = {a, b, x, status};
    REFUSED(lanesolve_run(device, 0, views, 4, NULL, NULL), "operation is 0");
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 3, NULL, NULL), "a, b, x, status");
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, NULL, 4, NULL, NULL), "views is null");

    /* The options of a program that was built with a later header, which has one more member. */
    struct {
        lanesolve_options known;
        int64_t newer;
    } later = {.known.size = sizeof later};
    views[2] = doubles(by_number, 2, 1);
    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &later.known, NULL));
    EXPECT(by_number[0] == 1 && by_number[1] == 2);
    later.newer = 1;
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &later.known, NULL), "newer");
    later.known.size = 0;
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &later.known, NULL), "size is 0");
}

static void safeguards(void) {
    /* Singular but for rounding, and regular with rows in very different units. */
    const double matrices[8] = {1, 3, 3, 9, 2, 2e20, 1, 1}, sides[4] = {4, 7, 2e20, 2};
    double plain[4], out[4], factors[8];
    int32_t codes[2], swaps[4];
    lanesolve_view a = doubles(matrices, 2, 2), b = doubles(sides, 2, 1), x = doubles(out, 2, 1);
    lanesolve_view status = integers(codes, 1), views[] = {a, b, x, status};
    lanesolve_options options = {.size = sizeof options, .check_pivots = 1};

    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL));
    EXPECT(codes[0] == 3 && codes[1] == 0);
    /* The options belonged to that call alone, and did not change its result. */
    RUNS(lanesolve_solve_f64(device, 2, 1, 2, matrices, sides, plain, codes));
    EXPECT(codes[0] == 0 && !memcmp(plain, out, sizeof out) && plain[2] == 0);

    options = (lanesolve_options){.size = sizeof options, .equilibrate = 1};
    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL));
    EXPECT(codes[1] == 0 && out[2] == 1 && out[3] == 1);

    lanesolve_view lu = doubles(factors, 2, 2), pivots = integers(swaps, 2);
    lanesolve_view factor[] = {a, lu, pivots, status}, substitute[] = {lu, pivots, b, x, status};
    memset(out, 0, sizeof out);
    RUNS(lanesolve_run(device, LANESOLVE_OP_FACTOR, factor, 4, &options, NULL));
    RUNS(lanesolve_run(device, LANESOLVE_OP_SUBSTITUTE, substitute, 5, &options, NULL));
    EXPECT(codes[1] == 0 && out[2] == 1 && out[3] == 1);
}

static void spectra(void) {
    const double matrices[8] = {2, 0, 0, -4, 8, 0, 0, 1};
    double out[8], left[8], right[8], numbers[4];
    int32_t codes[2];
    lanesolve_view a = doubles(matrices, 2, 2), x = doubles(out, 2, 2), status = integers(codes, 1);
    lanesolve_view u = doubles(left, 2, 2), vh = doubles(right, 2, 2),
                   values = doubles(numbers, 2, 1);
    lanesolve_options options = {.size = sizeof options};
#define RUN(operation, ...)                                                                        \
    lanesolve_run(device, operation, (lanesolve_view[]){__VA_ARGS__, status},                      \
                  sizeof((lanesolve_view[]){__VA_ARGS__, status}) / sizeof status, &options, NULL)

    RUNS(RUN(LANESOLVE_OP_EIGH, a, values, x));
    EXPECT(numbers[0] == -4 && numbers[1] == 2 && out[0] == 0 && out[1] == 1);
    RUNS(RUN(LANESOLVE_OP_SVDVALS, a, values));
    EXPECT(numbers[0] == 4 && numbers[3] == 1);
    RUNS(RUN(LANESOLVE_OP_EIGVALSH, a, values));
    EXPECT(numbers[0] == -4 && numbers[3] == 8);
    for (int op = LANESOLVE_OP_SVD; op <= LANESOLVE_OP_SVD_FULL; op++) {
        left[2] = right[1] = numbers[0] = 9;
        RUNS(RUN(op, a, u, values, vh));
        EXPECT(left[2] == -1 && numbers[0] == 4 && right[1] == 1);
    }
    RUNS(RUN(LANESOLVE_OP_PINV, a, x));
    EXPECT(out[3] == -0.25 && out[7] == 1);
    RUNS(RUN(LANESOLVE_OP_POLAR, a, x, vh));
    EXPECT(out[0] == 1 && out[3] == -1 && right[0] == 2);

    options.proper = 1;
    RUNS(RUN(LANESOLVE_OP_POLAR, a, x, vh));
    EXPECT(out[0] == -1 && out[3] == -1 && right[0] == -2);
    a = doubles(matrices, 1, 2), x = doubles(out, 1, 2);
    REFUSED(RUN(LANESOLVE_OP_POLAR, a, x, vh), "real, square");
}

static void rectangles(void) {
    const double tall[12] = {0, 4, 2, 0, 0, 0, 2, 0, 0, 0, 0, 0}, sides[6] = {8, 2, 3, 2, 8, 3};
    double first[18], second[12];
    int32_t ranks[2], codes[2];
    lanesolve_view a = doubles(tall, 3, 2), status = integers(codes, 1);

    lanesolve_view reduced[] = {a, doubles(first, 3, 2), doubles(second, 2, 2), status};
    RUNS(lanesolve_run(device, LANESOLVE_OP_QR, reduced, 4, NULL, NULL));
    EXPECT(first[1] == -1 && first[2] == -1 && second[0] == -2 && second[3] == -4);
    lanesolve_view complete[] = {a, doubles(first, 3, 3), doubles(second, 3, 2), status};
    RUNS(lanesolve_run(device, LANESOLVE_OP_QR_COMPLETE, complete, 4, NULL, NULL));
    EXPECT(first[8] == 1 && second[5] == 0 && second[6] == 2);
    REFUSED(lanesolve_run(device, LANESOLVE_OP_QR, complete, 4, NULL, NULL), "q has the shape");
    lanesolve_view triangle[] = {a, doubles(first, 2, 2), status};
    RUNS(lanesolve_run(device, LANESOLVE_OP_QR_TRIANGLE, triangle, 3, NULL, NULL));
    EXPECT(first[0] == -2 && first[2] == 0 && first[4] == 2);
    lanesolve_view packed[] = {a, doubles(first, 3, 2), doubles(second, 2, 1), status};
    RUNS(lanesolve_run(device, LANESOLVE_OP_QR_PACKED, packed, 4, NULL, NULL));
    EXPECT(first[2] == 1 && second[0] == 1 && second[1] == 0);

    lanesolve_view b = doubles(sides, 3, 1), x = doubles(first, 2, 1);
    lanesolve_view fit[] = {a, b, x, doubles(second, 1, 1), integers(ranks, 1), status};
    RUNS(lanesolve_run(device, LANESOLVE_OP_LEAST_SQUARES, fit, 6, NULL, NULL));
    EXPECT(first[0] == 1 && first[1] == 2 && second[0] == 9 && ranks[0] == 2);
    EXPECT(first[2] == 1 && first[3] == 0 && second[1] == 73 && ranks[1] == 1 && codes[1] == 0);
    lanesolve_options options = {.size = sizeof options, .rows = 3, .tolerance = 0.6};
    RUNS(lanesolve_run(device, LANESOLVE_OP_LEAST_SQUARES, fit, 6, &options, NULL));
    EXPECT(first[0] == 0 && first[1] == 2 && ranks[0] == 1);
    options.tolerance = NAN;
    REFUSED(lanesolve_run(device, LANESOLVE_OP_LEAST_SQUARES, fit, 6, &options, NULL), "is NaN");

    RUNS(lanesolve_prepare(device, LANESOLVE_OP_QR, LANESOLVE_F64, 100, 0, 2, &options, NULL));
    REFUSED(lanesolve_prepare(device, LANESOLVE_OP_QR, LANESOLVE_F64, 100, 0, 2, NULL, NULL),
            "100 x 100");
    options.rows = -1;
    REFUSED(lanesolve_prepare(device, LANESOLVE_OP_QR, LANESOLVE_F64, 2, 0, 2, &options, NULL),
            "rows are -1");
}

static void masks(void) {
    double out[4] = {9, 9, 9, 9};
    int32_t active[3] = {-1, 0, 0}, codes[2] = {9, 9};
    lanesolve_view mask = integers(active, 1), status = integers(codes, 1);
    lanesolve_view views[] = {doubles(A, 2, 2), doubles(B, 2, 1), doubles(out, 2, 1), status};
    lanesolve_options options = {.size = sizeof options, .mask = &mask};
    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL));
    EXPECT(out[0] == 1 && out[1] == 2 && out[2] == 9 && out[3] == 9);
    EXPECT(codes[0] == 0 && codes[1] == 9);

    mask.system_stride = 2;
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL), "contiguous");
    mask = lanesolve_row_major(active, LANESOLVE_I32, 3, 1, 1);
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL), "the mask has");
    mask = doubles(B, 1, 1);
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL), "mask: its type");
    mask = status;
    REFUSED(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL), "overlaps mask");

    /* The options of a program whose header ends before the mask. */
    options.size = offsetof(lanesolve_options, mask);
    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, NULL));
    EXPECT(codes[1] == 2);
}

static void bad_arguments(void) {
    lanesolve_device *other = device;
    REFUSED(lanesolve_open("abacus", &other), "unknown device \"abacus\"");
    EXPECT(other == NULL);
    FAILS(lanesolve_open("spirv", &other), LANESOLVE_ERROR_UNAVAILABLE, "SPIR-V");
    REFUSED(lanesolve_open("host", NULL), "device is null");
    REFUSED(lanesolve_set_threads(NULL, 1), "device is null");
    REFUSED(lanesolve_set_threads(device, SIZE_MAX), "threads");
    EXPECT(lanesolve_describe(NULL) == NULL);

    double out[5] = {0};
    int32_t codes[2] = {9, 9};
    REFUSED(lanesolve_solve_f64(NULL, 2, 1, 2, A, B, out, codes), "device is null");
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, NULL, B, out, codes), "a is null");
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, NULL, out, codes), "b is null");
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, B, NULL, codes), "x is null");
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, B, out, NULL), "status is null");
    REFUSED(lanesolve_solve_f64(device, 0, 1, 2, A, B, out, codes), "n is 0");
    REFUSED(lanesolve_solve_f64(device, 257, 1, 2, A, B, out, codes), "from 1 to 256");
    REFUSED(lanesolve_solve_f64(device, 2, 1, SIZE_MAX, A, B, out, codes), "any possible memory");
    REFUSED(lanesolve_solve_f64(device, 2, SIZE_MAX / 2 + 2, 2, A, B, out, codes), "b: ");
    REFUSED(lanesolve_solve_f64(device, 2, 1, SIZE_MAX / 32, A, B, out, codes), "a: ");
    REFUSED(lanesolve_solve_f64(device, 2, 1, 2, A, out + 1, out, codes), "x overlaps b");

    lanesolve_view a = doubles(A, 2, 2), b = doubles(B, 2, 1), status = integers(codes, 1);
    lanesolve_view good = doubles(out, 2, 1), x;
#define SOLVE_WITH(change)                                                                         \
    (x = good, change, lanesolve_solve(device, LANESOLVE_PLAIN, &a, &b, &x, &status, NULL))
    REFUSED(SOLVE_WITH(x.type = LANESOLVE_F32), "must be LANESOLVE_F64");
    REFUSED(SOLVE_WITH(x.memory = 7), "its memory is 7");
    REFUSED(SOLVE_WITH(x.systems = 1), "x has the shape [1, 2, 1]");
    REFUSED(SOLVE_WITH(x.system_stride = 0), "may overlap");
    REFUSED(SOLVE_WITH(x.row_stride = PTRDIFF_MIN), "any possible memory");
    REFUSED(SOLVE_WITH(x.tile_width = 3), "power of two");
    REFUSED(SOLVE_WITH(x.data = (char *)out + 1), "not aligned");
    REFUSED(SOLVE_WITH(x.data = A), "x overlaps a");
    FAILS(SOLVE_WITH(x.memory = LANESOLVE_DEVICE_MEMORY), LANESOLVE_ERROR_UNAVAILABLE, "the host");
    REFUSED(lanesolve_solve(device, 2, &a, &b, &good, &status, NULL), "form is 2");
    REFUSED(lanesolve_rcond(device, &a, NULL, &status, NULL), "rcond is null");
    REFUSED(lanesolve_rcond(device, &status, &good, &status, NULL), "a: its type is LANESOLVE_I32");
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
    overlaps();
    repeated_calls();
    numbered_operations();
    safeguards();
    spectra();
    rectangles();
    masks();
    factor_layouts();
    summaries();
    bad_arguments();

    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, other_thread, NULL));
    packed();
    operations();
    EXPECT(!pthread_join(thread, NULL));
    EXPECT(strstr(lanesolve_last_error(), "a: its type is LANESOLVE_I32"));

    lanesolve_close(device);
    lanesolve_close(NULL);
    puts("all calls behaved");
    return 0;
}
