// AMD's lane primitives, for waves of 32 and of 64.
#pragma once

#include "platform.hpp"

namespace lanesolve::detail::gpu {

// A bit for each lane of a wave.
using Mask = unsigned long long;
#if defined(__AMDGCN_WAVEFRONT_SIZE__) && __clang_major__ < 20
constexpr int width = __AMDGCN_WAVEFRONT_SIZE__;
#else
// Other versions do not tell. A group that is wider than its wave is then found to be incomplete.
constexpr int width = 64;
#endif

LANESOLVE_FN_ int lane() {
    return int(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)));
}

// The active lanes in which the condition holds.
LANESOLVE_FN_ Mask ballot(bool condition) {
    constexpr int not_equal = 33;
    return __builtin_amdgcn_uicmp(condition, 0, not_equal);
}

// The active lanes that hold the same key. The whole wave stays in the loop. If lanes left as they
// matched, LLVM could move their ballot to after the loop, where it sees every lane.
LANESOLVE_FN_ Mask match(unsigned long long key) {
    const int low = int(key), high = int(key >> 32);
    Mask peers = 0;
    for (bool is_searching = true; ballot(is_searching) != 0;) {
        if (is_searching) {
            const int first_low = __builtin_amdgcn_readfirstlane(low);
            const int first_high = __builtin_amdgcn_readfirstlane(high);
            const bool is_found = first_low == low && first_high == high;
            peers = ballot(is_found);
            is_searching = !is_found;
        }
    }
    return peers;
}

LANESOLVE_FN_ int count(Mask mask) { return __builtin_popcountll(mask); }

LANESOLVE_FN_ bool is_private(const void *address) {
    return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void *)address);
}

// The lanes of a wave run in step, so this only keeps the compiler from reordering their accesses.
LANESOLVE_FN_ void sync(Mask) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The word of the lane `from`.
LANESOLVE_FN_ int shuffle(Mask, int word, int from) {
    return __builtin_amdgcn_ds_bpermute(4 * from, word);
}

// Printing on these GPUs needs the vendor's runtime library and a stack.
LANESOLVE_FN_ void print(const char *) {}

LANESOLVE_FN_ void trap() { __builtin_trap(); }

} // namespace lanesolve::detail::gpu
