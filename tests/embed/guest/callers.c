/* When the program's own threads fill the CPUs, each solves its own batch and the workers step back. */
#include "batch.h"

enum { FOR_EVER = MOST_THREADS };

static lanesolve_device *device;

static void *solve_when_released(void *batch) {
    solve(device, batch, FOR_EVER);
    return NULL;
}

/* Starts a call on another thread, and holds it once this many threads work on it. */
static pthread_t hold(struct batch *batch, int threads) {
    pthread_t thread;
    batch->threads = 0;
    EXPECT(pthread_create(&thread, NULL, solve_when_released, batch) == 0);
    while (batch->threads < threads) usleep(1000);
    return thread;
}

static void release(struct batch *batch, pthread_t thread) {
    batch->awaited = 0;
    pthread_join(thread, NULL);
}

int main(void) {
    set_up(3);
    setenv("LANESOLVE_THREADS", "2", 1);
    device = open_host(0);
    lanesolve_device *other = open_host(0);

    /* The first call has the one worker. Later callers do not wait for it, on any handle. */
    pthread_t first = hold(batches, 2);
    EXPECT(solves_alone(device, batches + 2) && solves_alone(other, batches + 2));

    /* With a second caller there is no CPU to spare, so the worker only finishes its piece. */
    pthread_t second = hold(batches + 1, 1);
    release(batches, first);
    int one = batches->thread[0].pages, another = batches->thread[1].pages;
    EXPECT(one > 8 * another || another > 8 * one);
    release(batches + 1, second);

    EXPECT(solve(device, batches, 2) == 2 && workers_seen == 1);
    puts("all calls behaved");
}
