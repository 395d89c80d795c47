/* Run with OMP_PROC_BIND=true, which binds every thread to one CPU, even the main one.
 * Outside a parallel region our workers use every CPU; inside, each caller solves by itself. */
#include "batch.h"
#include <omp.h>

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    int cores = atoi(argv[1]); /* what the process may use, within its CPU quota */
    set_up(MOST_BATCHES);
    lanesolve_device *device = open_host(0), *with_two = open_host(2);

#pragma omp parallel num_threads(MOST_BATCHES)
    EXPECT(solves_alone(device, batches + omp_get_thread_num()));

    /* Even if the region's other threads are idle. A number that was set explicitly still counts. */
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        EXPECT(solves_alone(device, batches));
        EXPECT(workers_seen == 0 && solve(with_two, batches, 2) == 2);
        EXPECT(batches->thread[1 - own_index(batches)].cpus >= cores);
    }

    int threads = solve(device, batches, cores > 1 ? 2 : 1);
    for (int i = 0; i < threads; i++)
        EXPECT(i == own_index(batches) || batches->thread[i].cpus >= cores);
    EXPECT(threads <= cores && own_cpus() == 1);
    puts("all calls behaved");
}
