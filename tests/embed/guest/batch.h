/* A large batch that records which threads solve it, without timing anything.
 *
 * Its solutions start in protected pages. The first write to a page stops in a signal handler, which
 * notes the thread, and can hold it there until other threads have arrived. A program that hangs
 * is ended by an alarm. */
#define _GNU_SOURCE
#include "../expect.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SYSTEMS = 1 << 17, MOST_THREADS = 1024, MOST_BATCHES = 4, ALARM_SECONDS = 120 };

struct batch {
    double a[SYSTEMS][3][3], b[SYSTEMS][3], (*x)[3];
    int32_t status[SYSTEMS];
    atomic_int awaited; /* every thread is held until this many have arrived */
    atomic_int threads;
    struct {
        pid_t id;
        int pages, cpus;
    } thread[MOST_THREADS];
};

static struct batch batches[MOST_BATCHES];
static atomic_int workers_seen, workers_ended;
static pthread_key_t worker_key;
static _Thread_local int is_caller;

static inline int own_cpus(void) {
    cpu_set_t set;
    EXPECT(sched_getaffinity(0, sizeof set, &set) == 0);
    return CPU_COUNT(&set);
}

/* The index of this thread among those that have written to the batch, or -1. */
static inline int own_index(struct batch *batch) {
    for (int i = 0; i < batch->threads; i++)
        if (batch->thread[i].id == gettid()) return i;
    return -1;
}

static void on_write(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    struct batch *batch = batches;
    while ((uintptr_t)info->si_addr - (uintptr_t)batch->x >= sizeof batch->b)
        if (++batch == batches + MOST_BATCHES) abort();
    int i = own_index(batch);
    if (i < 0) {
        i = batch->threads++;
        batch->thread[i].id = gettid(), batch->thread[i].cpus = own_cpus();
    }
    if (!is_caller && !pthread_getspecific(worker_key))
        workers_seen += pthread_setspecific(worker_key, batch) == 0;
    while (batch->threads < batch->awaited) usleep(1000);
    batch->thread[i].pages++;
    uintptr_t page = (uintptr_t)getpagesize();
    mprotect((void *)((uintptr_t)info->si_addr / page * page), page, PROT_READ | PROT_WRITE);
}

static void on_worker_end(void *unused) {
    (void)unused;
    usleep(5000); /* so that a close that does not wait returns first */
    workers_ended++;
}

/* Call this first. Each system is upper triangular, with the solution (1, 2, 3). */
static inline void set_up(int count) {
    static const double a[3][3] = {{2, 1, 0}, {0, 4, 1}, {0, 0, 8}}, b[3] = {4, 11, 24};
    struct sigaction action = {.sa_sigaction = on_write, .sa_flags = SA_SIGINFO};
    EXPECT(!sigaction(SIGSEGV, &action, NULL) && !pthread_key_create(&worker_key, on_worker_end));
    alarm(ALARM_SECONDS);
    for (struct batch *batch = batches; batch < batches + count; batch++) {
        batch->x = mmap(NULL, sizeof batch->b, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int s = 0; s < SYSTEMS; s++)
            memcpy(batch->a[s], a, sizeof a), memcpy(batch->b[s], b, sizeof b);
    }
}

/* Solves the batch, which at least `awaited` threads must work on. Returns how many did. */
static inline int solve(lanesolve_device *device, struct batch *batch, int awaited) {
    is_caller = 1;
    memset(batch->thread, 0, sizeof batch->thread);
    batch->threads = 0;
    batch->awaited = awaited;
    madvise(batch->x, sizeof batch->b, MADV_DONTNEED); /* back to zeros */
    mprotect(batch->x, sizeof batch->b, PROT_NONE);
    RUNS(lanesolve_solve_f64(device, 3, 1, SYSTEMS, **batch->a, *batch->b, *batch->x,
                             batch->status));
    for (int s = 0; s < SYSTEMS; s++)
        EXPECT(batch->x[s][0] == 1 && batch->x[s][1] == 2 && batch->x[s][2] == 3);
    return batch->threads;
}

/* Whether the calling thread solves the batch by itself. */
static inline int solves_alone(lanesolve_device *device, struct batch *batch) {
    return solve(device, batch, 1) == 1 && own_index(batch) == 0;
}

/* Opens the CPU with this many threads, or the default for 0. */
static inline lanesolve_device *open_host(size_t threads) {
    lanesolve_device *device;
    RUNS(lanesolve_open("host", &device));
    RUNS(lanesolve_set_threads(device, threads));
    return device;
}
