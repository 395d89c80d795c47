// The cases as OpenMP target regions: one team after another, on a GPU or on the host.
#include <omp.h>

#include "../device/job.h"
#include "cases.hpp"

struct TeamBarrier {
    void operator()() const {
#pragma omp barrier
    }
};

template <class It> void launch(const job &job) {
    char *data = job.data;
    const size_t bytes = job.bytes;
    const int systems = job.systems, n = job.n;
    double workspaces[It::workspaces] = {};
    for (int block = 0; block < job.blocks; ++block) {
#pragma omp target parallel num_threads(It::threads) map(data[0 : bytes], workspaces)
        It::run(data, systems, n, block, omp_get_thread_num(), workspaces, TeamBarrier{});
    }
}

#include "main.hpp"
