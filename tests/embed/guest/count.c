/* The environment sets the default number of threads, and lanesolve_set_threads overrides it. */
#include "batch.h"
#include <sys/wait.h>

/* Solves in a new process that has these variables, and expects exactly that many threads. */
static void expect_threads(const char *lanesolve, const char *rayon, const char *openmp,
                           size_t asked, int expected) {
    int status;
    if (fork() == 0) {
        alarm(ALARM_SECONDS);
        setenv("LANESOLVE_THREADS", lanesolve, 1);
        setenv("RAYON_NUM_THREADS", rayon, 1);
        setenv("OMP_NUM_THREADS", openmp, 1);
        EXPECT(solve(open_host(asked), batches, expected) == expected && own_index(batches) >= 0);
        EXPECT(workers_seen == expected - 1);
        exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}

int main(void) {
    set_up(1);
    expect_threads("", "", "1", 0, 1);
    expect_threads("", "", " 3, 2", 0, 3); /* OpenMP's list for nested regions */
    expect_threads("", "5", "1", 0, 5);
    expect_threads("0", "many", "3", 0, 3); /* another library's mistake is not ours to report */
    expect_threads("1", "5", "3", 0, 1);
    expect_threads("4", "1", "1", 0, 4);
    expect_threads("1", "1", "1", 3, 3);
    expect_threads("4", "4", "4", 1, 1);

    lanesolve_device *device;
    setenv("LANESOLVE_THREADS", "many", 1);
    REFUSED(lanesolve_open("host", &device), "LANESOLVE_THREADS is \"many\"");
    puts("all calls behaved");
}
