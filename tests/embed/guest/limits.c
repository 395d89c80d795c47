/* Under a limit on the address space, such as `ulimit -v`, threads cannot start and scratch memory
 * cannot be allocated. Each works again once the limit is lifted. */
#include "batch.h"
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { N = 256, LARGE = 16, STACK_KIB = 8 << 10 };

static struct rlimit original;
static double a[N][N], b[LARGE][N], x[LARGE][N];
static int32_t status[LARGE];

/* Leaves the process this many KiB more than it has. */
static void limit(size_t kib) {
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fscanf(file, "%zu", &pages) == 1 && !fclose(file));
    struct rlimit low = {pages * (size_t)getpagesize() + (kib << 10), original.rlim_max};
    EXPECT(setrlimit(RLIMIT_AS, &low) == 0);
}

static void lift(void) { EXPECT(setrlimit(RLIMIT_AS, &original) == 0); }

static int process_threads(void) {
    struct stat tasks;
    EXPECT(stat("/proc/self/task", &tasks) == 0);
    return (int)tasks.st_nlink - 2;
}

/* At this order, each thread needs a megabyte or more of scratch memory. */
static int solve_large(lanesolve_device *device, size_t systems) {
    lanesolve_view matrices = lanesolve_row_major(a, LANESOLVE_F64, systems, N, N),
                   sides = lanesolve_row_major(b, LANESOLVE_F64, systems, N, 1),
                   solutions = lanesolve_row_major(x, LANESOLVE_F64, systems, N, 1),
                   statuses = lanesolve_row_major(status, LANESOLVE_I32, systems, 1, 1);
    matrices.system_stride = 0;
    memset(x, 0, sizeof x);
    return lanesolve_solve(device, LANESOLVE_PLAIN, &matrices, &sides, &solutions, &statuses, NULL);
}

int main(void) {
    set_up(1);
    setenv("LANESOLVE_THREADS", "3", 1);
    EXPECT(getrlimit(RLIMIT_AS, &original) == 0);
    /* Otherwise glibc would reserve address space for each thread, and allocate from that. */
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < N; i++) a[i][i] = 2, b[i % LARGE][i] = 2;

    /* This comes first, since a thread keeps the scratch memory of its earlier calls. */
    lanesolve_device *device = open_host(2);
    limit(256);
    FAILS(solve_large(device, 1), LANESOLVE_ERROR_MEMORY, "host is out of memory");
    FAILS(solve_large(device, LARGE), LANESOLVE_ERROR_MEMORY, "ulimit");
    lift();
    RUNS(solve_large(device, 1));

    /* A worker that has room for its stack, but none for scratch, leaves the work to the caller. */
    limit(STACK_KIB + 512);
    while (process_threads() == 1) RUNS(solve_large(device, LARGE));
    for (int i = 0; i < N; i++) EXPECT(x[i % LARGE][i] == 1);
    lift();

    /* First there is room for no worker, then for one of the two. */
    for (int i = 0; i < 2; i++) {
        limit((size_t)i * STACK_KIB + 2048);
        device = open_host(i ? 3 : 0);
        EXPECT(solves_alone(device, batches));
        lift();
        while (solves_alone(device, batches)) usleep(1000); /* until it tries again */
        EXPECT(solve(device, batches, 3) == 3);
    }
    puts("all calls behaved");
}
