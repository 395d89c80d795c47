// A group within one warp or wave, written once on the primitives of either vendor.
#pragma once

#include "loops.hpp"

#if defined(LANESOLVE_NVPTX_)
#include "nvptx.hpp"
#else
#include "amdgcn.hpp"
#endif

namespace lanesolve::detail::gpu {

// Ends the kernel. No lane may trap before the speaker has printed, so the barrier comes between.
template <class Barrier>
LANESOLVE_FN_ void stop(bool is_speaker, const char *line, const Barrier &barrier) {
    if (is_speaker) print(line);
    barrier();
    trap();
}

LANESOLVE_FN_ int lowest(Mask mask) { return count(~mask & (mask - 1)); }

// The lanes of a group, which need not be adjacent, as a ring.
struct Warp {
    Mask mask = 0;
    // Digit r, in base 64, is the lane that is 2^r places further round the ring.
    Mask partners = 0;

    // Calls body with each r for which 2^r is below `lanes`.
    template <class Lanes, class F>
    LANESOLVE_FN_ static void each_round(Lanes lanes, const F &body) {
        each(Fixed<(width > 32 ? 6 : 5)>{}, [&](int round) {
            if (1 << round < lanes) body(round);
        });
    }

    template <class Lanes> LANESOLVE_FN_ void join(const double *workspace, Lanes lanes) {
        static_assert(fixed<Lanes> <= width, "lanesolve: this group is wider than a warp or wave; "
                                             "supply the block's barrier, or use fewer lanes");
        mask = match(reinterpret_cast<unsigned long long>(workspace));
        // A private workspace has the same address in every lane, so the match cannot reveal it.
        const bool is_own = lanes > 1 && is_private(workspace);
        if (LANESOLVE_RARE_(workspace && (is_own || count(mask) != lanes))) {
            gpu::stop(lane() == lowest(mask),
                      is_own ? LANESOLVE_PRIVATE_WORKSPACE_ "\n" : LANESOLVE_INCOMPLETE_GROUP_ "\n",
                      [&] { sync(mask); });
        }
        const Mask later = mask & (~Mask(1) << lane());
        int partner = lowest(later ? later : mask);
        each_round(lanes, [&](int round) {
            if (round > 0) partner = shuffle(mask, partner, partner);
            partners |= Mask(partner) << 6 * round;
        });
    }

    // The number of the lane that is 2^round places further round the ring.
    template <class T> LANESOLVE_FN_ T from_partner(int round, T number) const {
        struct Words {
            int at[sizeof(T) / 4];
        } words = bit_cast<Words>(number);
        each(Fixed<sizeof(T) / 4>{}, [&](int i) {
            words.at[i] = shuffle(mask, words.at[i], int(partners >> 6 * round & 63));
        });
        return bit_cast<T>(words);
    }

    // Gives every lane the best candidate. Each round doubles the arc of the ring that a lane has
    // seen, and arcs that overlap do no harm.
    template <class Candidate, class Lanes>
    LANESOLVE_FN_ void find_best(Candidate &best, Lanes lanes) const {
        sync(mask);
        each_round(lanes, [&](int round) {
            const auto key = from_partner(round, best.key);
            best.consider(key, from_partner(round, best.index));
        });
    }
};

} // namespace lanesolve::detail::gpu
