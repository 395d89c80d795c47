/* The caller's own device pointers and stream, on a simulated NVIDIA GPU. */
#define _POSIX_C_SOURCE 200112L

#include "driver.h"

#include <stdbool.h>

static lanesolve_view uploaded(const void *host, size_t bytes, int32_t type, size_t rows,
                               size_t columns) {
    void *data;
    CUDA("cuMemAlloc_v2", (void **, size_t), &data, bytes);
    CUDA("cuMemcpyHtoDAsync_v2", (void *, const void *, size_t, void *), data, host, bytes, NULL);
    CUDA("cuStreamSynchronize", (void *), NULL);
    lanesolve_view view = lanesolve_row_major(data, type, 2, rows, columns);
    view.memory = LANESOLVE_DEVICE_MEMORY;
    return view;
}

/* Captures a solve of two systems that are large enough to need scratch memory, and replays it. */
static void graphs(lanesolve_device *device, void *stream) {
    enum { N = 65 };
    static double matrices[2][N][N], vectors[2][N];
    int32_t codes[2] = {9, 9};
    for (int i = 0; i < 2 * N; i++) {
        matrices[i / N][i % N][i % N] = 2;
        vectors[i / N][i % N] = 4 * i;
    }
    lanesolve_view a = uploaded(matrices, sizeof matrices, LANESOLVE_F64, N, N);
    lanesolve_view x = uploaded(vectors, sizeof vectors, LANESOLVE_F64, N, 1);
    lanesolve_view status = uploaded(codes, sizeof codes, LANESOLVE_I32, 1, 1);

    lanesolve_view mislabelled = a;
    mislabelled.data = matrices;
    REFUSED(lanesolve_solve(device, LANESOLVE_PLAIN, &mislabelled, &x, &x, &status, stream),
            "the matrix was given as memory of cuda:0");

    void *graph, *replay;
    REFUSED(lanesolve_prepare(device, 0, LANESOLVE_F64, N, 1, 2, NULL, stream), "operation is 0");
    REFUSED(lanesolve_prepare(device, LANESOLVE_OP_SOLVE, 3, N, 1, 2, NULL, stream), "type is LANESOLVE_I32");
    RUNS(lanesolve_prepare(device, LANESOLVE_OP_SOLVE, LANESOLVE_F64, N, 1, 2, NULL, stream));
    CUDA("cuStreamBeginCapture_v2", (void *, int), stream, 0);
    REFUSED(lanesolve_inverse(device, &a, &a, &status, stream), "prepare");
    REFUSED(lanesolve_synchronize(device, stream), "is being captured");
    RUNS(lanesolve_solve(device, LANESOLVE_PLAIN, &a, &x, &x, &status, stream));
    CUDA("cuStreamEndCapture", (void *, void **), stream, &graph);
    CUDA("cuGraphInstantiateWithFlags", (void **, void *, unsigned long long), &replay, graph, 0);

    /* Each replay halves x. A change of threads must not free what the graph uses. */
    CUDA("cuGraphLaunch", (void *, void *), replay, stream);
    RUNS(lanesolve_set_threads(device, 2));
    CUDA("cuGraphLaunch", (void *, void *), replay, stream);
    CUDA("cuMemcpyDtoHAsync_v2", (void *, const void *, size_t, void *), vectors, x.data,
         sizeof vectors, stream);
    RUNS(lanesolve_synchronize(device, stream));
    for (int i = 0; i < 2 * N; i++)
        EXPECT(vectors[i / N][i % N] == i);
}

int main(void) {
    void *stream;
    open_driver();
    CUDA("cuStreamCreate", (void **, unsigned), &stream, 1);
    bool (*is_pending)(void *) = (bool (*)(void *))symbol("lanesolve_sim_is_pending");

    const double matrices[8] = {1, 3, 2, 2, 1, 1, 1, 1};
    double vectors[4] = {7, 6, 1, 1};
    int32_t zeros[4] = {0}, codes[2] = {9, 9};
    lanesolve_view lu = uploaded(matrices, sizeof matrices, LANESOLVE_F64, 2, 2);
    lanesolve_view pivots = uploaded(zeros, sizeof zeros, LANESOLVE_I32, 2, 1);
    lanesolve_view status = uploaded(codes, sizeof codes, LANESOLVE_I32, 1, 1);

    lanesolve_device *device;
    RUNS(lanesolve_open("auto", &device));
    RUNS(lanesolve_factor(device, &lu, &lu, &pivots, &status, stream));
    EXPECT(is_pending(stream));

    /* The statuses are still to be written. */
    lanesolve_summary summary;
    RUNS(lanesolve_summarize(device, &status, &summary, stream));
    EXPECT(summary.failed == 1 && summary.first_failure == 1);

    /* A change of threads keeps the GPU that was found, whatever the environment now says. */
    EXPECT(!setenv("LANESOLVE_OFFLOAD", "disabled", 1));
    RUNS(lanesolve_set_threads(device, 1));

    lu = uploaded(matrices, sizeof matrices, LANESOLVE_F64, 2, 2);
    RUNS(lanesolve_factor(device, &lu, &lu, &pivots, &status, stream));

    /* Host vectors with the device's factors: this must wait for the stream. */
    lanesolve_view x = lanesolve_row_major(vectors, LANESOLVE_F64, 2, 2, 1);
    RUNS(lanesolve_substitute(device, LANESOLVE_PLAIN, &lu, &pivots, &x, &x, &status, stream));
    EXPECT(vectors[0] == 1 && vectors[1] == 2);

    CUDA("cuMemcpyDtoHAsync_v2", (void *, const void *, size_t, void *), codes, status.data,
         sizeof codes, stream);
    RUNS(lanesolve_synchronize(device, stream));
    EXPECT(codes[0] == 0 && codes[1] == 2 && !is_pending(stream));
    EXPECT(!strncmp(lanesolve_describe(device), "cuda:0", 6));

    const double sides[4] = {7, 6, 1, 1};
    lanesolve_view a = uploaded(matrices, sizeof matrices, LANESOLVE_F64, 2, 2);
    lanesolve_view b = lanesolve_row_major(sides, LANESOLVE_F64, 2, 2, 1);
    vectors[0] = 0;
    RUNS(lanesolve_verify(device, LANESOLVE_PLAIN, &a, &b, &x, &status, &summary, stream));
    EXPECT(summary.failed == 1 && summary.backward_error == 2.0 / (4 * 2 + 7));

    /* Of this call, only the mask is on the GPU. */
    int32_t active[2] = {1, 0};
    lanesolve_view mask = uploaded(active, sizeof active, LANESOLVE_I32, 1, 1);
    lanesolve_view views[] = {lanesolve_row_major(matrices, LANESOLVE_F64, 2, 2, 2), b, x,
                              lanesolve_row_major(codes, LANESOLVE_I32, 2, 1, 1)};
    lanesolve_options options = {.size = sizeof options, .mask = &mask};
    vectors[2] = codes[1] = 9;
    RUNS(lanesolve_run(device, LANESOLVE_OP_SOLVE, views, 4, &options, stream));
    EXPECT(vectors[0] == 1 && vectors[2] == 9 && codes[1] == 9);

    graphs(device, stream);

    lanesolve_close(device);
    puts("all calls behaved");
    return 0;
}
