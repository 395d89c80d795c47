// A user's calls of the C++ header, shared by the programs of every compiler.
//
// cases.inc, which the test writes, has a line CASE(name, ...) for each kernel, with the template
// arguments of Case.
#pragma once

#include <lanesolve/device.hpp>

#ifndef DEVICE
#define DEVICE static inline
#endif

enum Call { SOLVE, SOLVE_TRANSPOSED, SUBSTITUTE, SUBSTITUTE_TRANSPOSED, COLLECTIVES };
enum Sizes { FIXED, RUN_TIME };
enum Join {
    ALONE,
    DEDUCED,
    SUPPLIED,
    NONE,
    // Misuses.
    INCOMPLETE,
    PRIVATE,
    PRIVATE_SUPPLIED,
    PRIVATE_OPERAND,
    DIRTY,
    BAD_RANK,
};

template <class T, int N, int R> struct Record {
    T a[N][N], b[N][R], status;
    union {
        int pivots[N];
        T room[N];
    };
};

template <class T, int N, int R, int Lanes, int Threads, Call call, Sizes sizes, Join joining>
struct Case {
    static constexpr int threads = Threads, groups = Threads / Lanes;
    static constexpr int each_workspace = lanesolve::workspace_size(Lanes);
    static constexpr int workspaces = groups * each_workspace;
    static constexpr bool is_fixed = sizes == FIXED;
    using System = Record<T, N, R>;

    // Without a group, these are the calls of one thread.
    template <class A, class B, class... G>
    DEVICE int operate(A &&a, B &&b, int *pivots, G... group) {
        if constexpr (call == SOLVE) {
            return lanesolve::solve(group..., a, b);
        } else if constexpr (call == SOLVE_TRANSPOSED) {
            return lanesolve::solve_transposed(group..., a, b);
        } else {
            const int factored = lanesolve::factor(group..., a, pivots);
            int status;
            if constexpr (call == SUBSTITUTE) {
                status = lanesolve::substitute(group..., a, pivots, b);
            } else {
                status = lanesolve::substitute_transposed(group..., a, pivots, b);
            }
            return factored == 0 || factored == status ? status : 1000 + factored;
        }
    }

    template <class... G> DEVICE int solve(System &it, [[maybe_unused]] int n, G... group) {
        if constexpr (joining == PRIVATE_OPERAND) {
            T own[N] = {};
            return operate(it.a, own, it.pivots, group...) + int(own[n - 1]);
        } else if constexpr (is_fixed) {
            return operate(it.a, it.b, it.pivots, group...);
        } else {
            return operate(lanesolve::strided(it.a[0], n, n, N, 1),
                           lanesolve::strided(it.b[0], n, n > 0 ? R : 0, R, 1), it.pivots,
                           group...);
        }
    }

    // Lane t brings entry t of the first row. The last lane reports.
    template <class G> DEVICE void in_group(System &it, int n, G group) {
        const bool reports = group.rank() == Lanes - 1;
        if constexpr (call == COLLECTIVES) {
            const T own = it.a[0][group.rank()];
            const T sum = group.sum(own), second = group.broadcast(own, 1);
            const int largest = group.arg_max(own, group.rank());
            if (reports) it.b[0][0] = sum, it.b[1][0] = second, it.status = T(largest);
        } else {
            const int status = solve(it, n, group);
            if (reports) it.status = T(status);
        }
    }

    template <class Barrier>
    DEVICE auto join(double *workspace, int rank, [[maybe_unused]] int n, Barrier barrier) {
        constexpr int lanes = joining == INCOMPLETE ? Lanes + 1 : Lanes;
        if constexpr (is_fixed) {
            return lanesolve::join<lanes>(workspace, rank, barrier);
        } else {
            return lanesolve::join(workspace, rank, n >= 0 ? lanes : 1, barrier);
        }
    }

    // A block of Threads threads holds Threads / Lanes groups.
    template <class Barrier>
    DEVICE void run(void *data, int systems, int n, int block, int thread,
                    [[maybe_unused]] double *shared, [[maybe_unused]] Barrier block_barrier) {
        const int slot = thread / Lanes, index = block * groups + slot;
        const bool is_present = (slot < groups) & (index < systems);
        System *it = static_cast<System *>(data) + index;
        if constexpr (joining == ALONE) {
            if (is_present) it->status = T(solve(*it, n));
        } else {
            double own[each_workspace];
            double *workspace = is_present ? shared + slot * each_workspace : nullptr;
            if constexpr (joining == PRIVATE || joining == PRIVATE_SUPPLIED) workspace = own;
            if constexpr (joining == DIRTY) workspace[0] = 0.5;
            const int rank = thread % Lanes + (joining == BAD_RANK);
            const auto barrier = [&] {
                if constexpr (joining == SUPPLIED || joining == PRIVATE_SUPPLIED) {
                    return block_barrier;
                } else if constexpr (joining == NONE) {
                    return lanesolve::NoBarrier{};
                } else {
                    return lanesolve::DeducedBarrier{};
                }
            }();
            const auto group = join(workspace, rank, n, barrier);
            if (is_present) in_group(*it, n, group);
        }
    }
};
