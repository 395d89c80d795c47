// Lane groups: the threads that solve one system together, with their barrier and collectives.
#pragma once

#include "loops.hpp"

#if defined(LANESOLVE_NVPTX_) || defined(LANESOLVE_AMDGCN_)
#include "warp.hpp"
#endif
#ifdef LANESOLVE_CPU_
#include "cpu.hpp"
#endif

namespace lanesolve {

/// The barrier that suits the target: that of the warp or wave, or of a team of CPU threads.
struct DeducedBarrier {};
/// No barrier, for a group of one lane.
struct NoBarrier {};

/// The number of doubles in the workspace of a group. It does not depend on the order.
LANESOLVE_FN_ constexpr int workspace_size(int lanes) { return 2 + 2 * lanes; }

namespace detail {

// The largest key so far, and on a tie the smallest index. A NaN never replaces another key.
template <class T> struct Candidate {
    T key;
    int index;
    LANESOLVE_FN_ void consider(T other_key, int other_index) {
        const bool is_better = (other_key > key) | ((other_key == key) & (other_index < index));
        key = is_better ? other_key : key;
        index = is_better ? other_index : index;
    }
};

} // namespace detail

/// One lane's handle on its group, from `join`. Every member must make the same calls.
template <class Lanes, class Barrier> class Group {
public:
    /// Whether the type tells that the group is a single lane.
    /// It is no static member, since GCC 12 refuses to offload a class that has one.
    enum : bool { is_solo = detail::fixed<Lanes> == 1 || detail::is_same<Barrier, NoBarrier> };

    LANESOLVE_FN_ Group(double *workspace, int rank, Lanes lanes, Barrier barrier)
        : workspace_(workspace), rank_(rank), lanes_(lanes), barrier_(barrier) {
        constexpr bool lacks_barrier = detail::is_same<Barrier, NoBarrier>;
        static_assert(!lacks_barrier || detail::fixed<Lanes> <= 1, LANESOLVE_UNSYNCHRONISED_GROUP_);
#ifdef LANESOLVE_REFUSAL_
        static_assert(!is_deduced, LANESOLVE_REFUSAL_);
#endif
        if constexpr (is_deduced) {
            LANESOLVE_GPU_OR_CPU_(warp_.join(workspace, lanes),
                                  detail::cpu::join(workspace, lanes));
        } else if constexpr (!is_solo) {
            require_shared(workspace, LANESOLVE_PRIVATE_WORKSPACE_ "\n");
        } else if constexpr (detail::fixed<Lanes> != 1) {
            if (lanes > 1) stop(LANESOLVE_UNSYNCHRONISED_GROUP_ "\n");
        }
        if constexpr (!is_solo) {
            if (LANESOLVE_RARE_(workspace && (rank < 0 || rank >= lanes))) {
                [[maybe_unused]] const char *line =
                    "lanesolve: a rank must be from 0 to lanes - 1\n";
                LANESOLVE_GPU_OR_CPU_(detail::gpu::stop(true, line, [] {}),
                                      detail::cpu::stop(line));
            }
        }
    }

    /// This lane's number in the group, from 0.
    LANESOLVE_FN_ int rank() const { return is_solo ? 0 : rank_; }
    LANESOLVE_FN_ int lanes() const { return lanes_; }

    /// Blocks until every member has arrived. Everything that a member did before it happens before
    /// everything that any member does after it. Each collective below is such a barrier too.
    LANESOLVE_FN_ void sync() const {
        if constexpr (is_deduced) {
            LANESOLVE_GPU_OR_CPU_(detail::gpu::sync(warp_.mask),
                                  detail::cpu::sync(workspace_, lanes_));
        } else if constexpr (!is_solo) {
            barrier_();
        }
    }

    /// Deals out the indices from first to last - 1: lane t gets those that are t modulo the lanes.
    template <class First, class Last, class F>
    LANESOLVE_FN_ void share(First first, Last last, const F &body) const {
        if constexpr (is_solo) {
            detail::each(first, last, body);
        } else {
            for (int i = rank_; i < int(last); i += lanes_) {
                if (i >= int(first)) body(i);
            }
        }
    }

    /// The float, double or int of the member whose rank is `from`.
    template <class T> LANESOLVE_FN_ T broadcast(T value, [[maybe_unused]] int from) const {
        if constexpr (!is_solo) {
            if (rank_ == from) slot(0) = double(value);
            sync();
            value = T(slot(0));
            sync();
        }
        return value;
    }

    /// Combines the members' values pairwise by rank: for five, ((x0, x1), (x2, x3)), x4.
    template <class T, class F>
    LANESOLVE_FN_ T reduce(T value, [[maybe_unused]] const F &combine) const {
        if constexpr (!is_solo) {
            for (int step = 1; step < lanes_; step *= 2) {
                const int place = rank_ & (2 * step - 1);
                if (place == step) slot(rank_) = double(value);
                sync();
                if (place == 0 && rank_ + step < lanes_)
                    value = combine(value, T(slot(rank_ + step)));
            }
        }
        return broadcast(value, 0);
    }
    template <class T> LANESOLVE_FN_ T sum(T value) const {
        return reduce(value, [](T x, T y) { return x + y; });
    }

    /// The smallest index among the members with the largest key. No key may be NaN.
    template <class T> LANESOLVE_FN_ int arg_max(T key, int index) const {
        detail::Candidate<T> best{key, index};
        if constexpr (is_deduced) {
            LANESOLVE_GPU_OR_CPU_(warp_.find_best(best, lanes_), find_best(best));
        } else if constexpr (!is_solo) {
            find_best(best);
        }
        return best.index;
    }

    /// On a GPU, stops the kernel with this line if each lane has its own copy of the memory.
    LANESOLVE_FN_ void require_shared([[maybe_unused]] const void *memory,
                                      [[maybe_unused]] const char *line) const {
        if constexpr (!is_solo) {
            LANESOLVE_GPU_OR_CPU_(
                if (LANESOLVE_RARE_(lanes_ > 1 && detail::gpu::is_private(memory))) stop(line), );
        }
    }

private:
    enum : bool { is_deduced = detail::is_same<Barrier, DeducedBarrier> && !is_solo };

    LANESOLVE_FN_ double &slot(int index) const { return workspace_[2 + index]; }

    template <class T> LANESOLVE_FN_ void find_best(detail::Candidate<T> &best) const {
        slot(2 * rank_) = double(best.key);
        slot(2 * rank_ + 1) = best.index;
        sync();
        for (int t = 0; t < lanes_; ++t) best.consider(T(slot(2 * t)), int(slot(2 * t + 1)));
        sync();
    }

    LANESOLVE_FN_ void stop([[maybe_unused]] const char *line) const {
        LANESOLVE_GPU_OR_CPU_(detail::gpu::stop(rank_ == 0, line, [&] { sync(); }),
                              detail::cpu::stop(line));
    }

    double *workspace_;
    int rank_;
    Lanes lanes_;
    Barrier barrier_;
#if defined(LANESOLVE_NVPTX_) || defined(LANESOLVE_AMDGCN_)
    detail::gpu::Warp warp_;
#endif
};

/// Joins the `lanes` threads that pass this workspace, as the member with this rank. The workspace
/// is `workspace_size(lanes)` doubles that they share.
///
/// With the deduced barrier on a GPU, call it at the kernel's entry, before threads diverge. The
/// group must lie within one warp or wave, and a thread that has no group passes nullptr. On the
/// CPU the threads must run concurrently, and the first two doubles must be zero before their first
/// use.
///
/// Any other barrier is a callable object, and may be wider than the group. All the groups that
/// share it must make the same calls with the same sizes, so an idle one solves a dummy system.
template <int Lanes, class Barrier = DeducedBarrier>
LANESOLVE_FN_ Group<Fixed<Lanes>, Barrier> join(double *workspace, int rank, Barrier barrier = {}) {
    static_assert(Lanes > 0, "lanesolve: a group needs a lane");
    return {workspace, rank, {}, barrier};
}
template <class Barrier = DeducedBarrier>
LANESOLVE_FN_ Group<int, Barrier> join(double *workspace, int rank, int lanes,
                                       Barrier barrier = {}) {
    return {workspace, rank, lanes, barrier};
}

} // namespace lanesolve
