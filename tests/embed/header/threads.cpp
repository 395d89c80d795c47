// The cases on threads of the host, one block after another.
#include <pthread.h>
#include <thread>
#include <vector>

#include "../device/job.h"
#include "cases.hpp"

// The C library's fma is many times slower than the instruction, so it must not be called here.
#if defined(__x86_64__) && defined(__OPTIMIZE__)
extern "C" double __real_fma(double, double, double);
extern "C" double __wrap_fma(double x, double y, double z) {
    REQUIRE(!__builtin_cpu_supports("fma"));
    return __real_fma(x, y, z);
}
#endif

template <class It> void launch(const job &job) {
    double workspaces[It::workspaces] = {};
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, It::threads);
    const auto work = [&](int thread) {
        for (int block = 0; block < job.blocks; ++block) {
            It::run(job.data, job.systems, job.n, block, thread, workspaces,
                    [&] { pthread_barrier_wait(&barrier); });
        }
    };
    std::vector<std::thread> team;
    for (int thread = 0; thread < It::threads; ++thread) team.emplace_back(work, thread);
    for (auto &member : team) member.join();
}

#include "main.hpp"
