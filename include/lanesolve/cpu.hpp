// The primitives of a CPU team: threads that run concurrently and synchronise through memory.
#pragma once

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "platform.hpp"

namespace lanesolve::detail::cpu {

// The workspace's first two elements: a counter of arrivals, and a flag that flips at each release.
// Between barriers the counter is 0, and the flag is 0 or 1.
typedef unsigned long long __attribute__((may_alias)) Word;
constexpr int counter = 0, flag = 1;

// Only the first thread prints, and the others wait for it. GCC may send these functions to a GPU,
// so they name no variable of the C library, not even stderr.
[[noreturn]] inline void stop(const char *line) noexcept {
    static bool is_said = false;
    if (LANESOLVE_IS_OFFLOADED_) __builtin_trap();
    while (__atomic_test_and_set(&is_said, __ATOMIC_RELAXED)) sched_yield();
    dprintf(2, "%s", line);
    abort();
}

#ifdef LANESOLVE_MAY_OFFLOAD_
__attribute__((error(LANESOLVE_GCC_OFFLOAD_))) void refuse_offloading() noexcept;
#else
inline void refuse_offloading() {}
#endif

inline double seconds() {
    timespec now;
    timespec_get(&now, TIME_UTC);
    return double(now.tv_sec) + 1e-9 * double(now.tv_nsec);
}

inline void wait_while(const Word *word, Word value) noexcept {
    static bool has_warned = false;
    if (LANESOLVE_IS_OFFLOADED_) __builtin_trap();
    for (int spins = 0; spins < 1024; ++spins) {
        if (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value) return;
    }
    for (const double since = seconds(); __atomic_load_n(word, __ATOMIC_ACQUIRE) == value;) {
        if (seconds() - since > 1 && !__atomic_test_and_set(&has_warned, __ATOMIC_RELAXED)) {
            dprintf(2, "lanesolve: a thread has waited a second for its team; the threads of a "
                       "team must run concurrently, and share one workspace\n");
        }
        sched_yield();
    }
}

// Checks that the state could be that of a barrier at which this thread has yet to arrive.
inline void join(const double *workspace, int lanes) {
    if (LANESOLVE_IS_OFFLOADED_) refuse_offloading();
    const Word *state = reinterpret_cast<const Word *>(workspace);
    if (state && (__atomic_load_n(state + counter, __ATOMIC_RELAXED) > Word(lanes - 1) ||
                  __atomic_load_n(state + flag, __ATOMIC_RELAXED) > 1)) {
        stop(LANESOLVE_DIRTY_WORKSPACE_ "\n");
    }
}

inline void sync(double *workspace, int lanes) {
    Word *state = reinterpret_cast<Word *>(workspace);
    // Read before arriving: afterwards the last thread may already have flipped it.
    const Word phase = __atomic_load_n(state + flag, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(state + counter, 1, __ATOMIC_ACQ_REL) == Word(lanes)) {
        __atomic_store_n(state + counter, 0, __ATOMIC_RELAXED);
        __atomic_store_n(state + flag, phase ^ 1, __ATOMIC_RELEASE);
    } else {
        wait_while(state + flag, phase);
    }
}

} // namespace lanesolve::detail::cpu
