// NVIDIA's lane primitives. They are PTX, which every compiler for these GPUs takes.
#pragma once

#include "platform.hpp"

#if !defined(__clang__) && !defined(__CUDACC_RTC__)
#include <stdio.h>
#endif

namespace lanesolve::detail::gpu {

// A bit for each lane of a warp.
using Mask = unsigned;
constexpr int width = 32;

LANESOLVE_FN_ int lane() {
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// The active lanes that hold the same key. It needs Volta.
LANESOLVE_FN_ Mask match(unsigned long long key) {
    Mask active, peers;
    asm volatile("activemask.b32 %0;" : "=r"(active));
    asm volatile("match.any.sync.b64 %0, %1, %2;" : "=r"(peers) : "l"(key), "r"(active));
    return peers;
}

LANESOLVE_FN_ int count(Mask mask) {
    int count;
    asm("popc.b32 %0, %1;" : "=r"(count) : "r"(mask));
    return count;
}

LANESOLVE_FN_ bool is_private(const void *address) {
    int result;
    asm("{ .reg .pred p; isspacep.local p, %1; selp.b32 %0, 1, 0, p; }"
        : "=r"(result)
        : "l"(address));
    return result != 0;
}

LANESOLVE_FN_ void sync(Mask mask) { asm volatile("bar.warp.sync %0;" : : "r"(mask) : "memory"); }

// The word of the lane `from`.
LANESOLVE_FN_ int shuffle(Mask mask, int word, int from) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(word) : "r"(from), "r"(mask));
    return word;
}

// Prints a format without arguments, which needs no stack frame. SYCL forbids calling printf, so
// with clang the driver's function is called directly.
#ifdef __clang__
#if defined(__CUDA__)
__attribute__((device))
#elif defined(__SYCL_DEVICE_ONLY__)
__attribute__((sycl_device))
#endif
extern int
vprintf(const char *format, const void *arguments) asm("vprintf");
LANESOLVE_FN_ void print(const char *line) { gpu::vprintf(line, nullptr); }
#else
LANESOLVE_FN_ void print(const char *line) { ::printf(line); }
#endif

LANESOLVE_FN_ void trap() { asm volatile("trap;"); }

} // namespace lanesolve::detail::gpu
