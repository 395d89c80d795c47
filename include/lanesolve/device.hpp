// lanesolve inside your own loop or kernel: LU with partial pivoting of one small system, with the
// bits and statuses of the batch library. It needs C++17 and this folder, and nothing is linked.
//
//     double a[2][2] = {{2, 1}, {1, 3}}, b[2] = {4, 7};
//     int status = lanesolve::solve(a, b);    // b becomes (1, 2)
//
// A matrix or a vector is an array, a std::array, an Eigen matrix, a Kokkos view or an mdspan of
// float or double. `view` and `strided` in views.hpp take anything else. b may have several
// columns.
//
// Each function also takes a group from `join` in group.hpp as its first argument. Every member
// then makes the same call on memory that all share, and gets the same status. Such a call starts
// and ends with the group's barrier.
//
//      0   solved
//      k   the pivot of step k (from 1) is exactly zero, and the solution is NaN throughout
//     -1   the same for a pivot or a solution that is not finite, or a given pivot out of range
//     -2   the sizes do not fit, or n is not positive, and nothing was touched
#pragma once

#include "lu.hpp"

namespace lanesolve {
namespace detail {

constexpr int bad_size = -2;

#define LANESOLVE_PRIVATE_OPERAND_                                                                 \
    "lanesolve: private operand: each lane of the group has its own copy of the matrix, b or the " \
    "pivots; put them in shared or global memory\n"

LANESOLVE_FN_ auto solo() { return join<1>(nullptr, 0); }

// Calls body with an operand that it may write: a copy, if one thread can hold it in registers.
template <bool is_result, class G, class M, class F>
LANESOLVE_FN_ int writing(const G &group, M x, const F &body) {
    using Rows = decltype(x.rows);
    static_assert(is_writable<M> || (!is_result && G::is_solo && fixed<Rows> > 0),
                  "lanesolve: a result must be writable, and so must the matrix of a solve, unless "
                  "one thread solves it and its order is known at compile time");
    if constexpr (G::is_solo) {
        // Several lanes without a barrier get here only on a target that cannot stop them.
        if (group.lanes() > 1) return bad_size;
    } else if (x.columns > 0) {
        group.require_shared(&x(0, 0), LANESOLVE_PRIVATE_OPERAND_);
    }
    constexpr bool fits = G::is_solo && is_small<Rows> && is_small<decltype(x.columns)>;
    return staged < fits || !is_writable<M>, is_result > (x, body);
}

template <class A, class B> LANESOLVE_FN_ void require_one_type(const A &, const B &) {
    static_assert(is_same<Scalar<A>, Scalar<B>>, "lanesolve: a and b must have one type of entry");
}

template <bool is_transposed, class G, class A, class B>
LANESOLVE_FN_ int checked_solve(const G &group, A &a, B &b) {
    if (!sizes_fit(a, b)) return bad_size;
    return with_best_instructions([&] {
        return writing<false>(group, as_square(a), [&](auto &matrix) {
            return writing<true>(group, as_columns(b, matrix.rows), [&](auto &x) {
                require_one_type(matrix, x);
                if constexpr (is_transposed) {
                    return detail::solve_transposed(group, matrix, x);
                } else {
                    return detail::solve(group, matrix, x);
                }
            });
        });
    });
}

template <bool is_transposed, class G, class A, class P, class B>
LANESOLVE_FN_ int checked_substitute(const G &group, const A &lu, const P &pivots, B &b) {
    if (!sizes_fit(lu, pivots, b)) return bad_size;
    return with_best_instructions([&] {
        const auto factors = as_square(lu);
        const auto rows = as_columns(pivots, factors.rows);
        return writing<true>(group, as_columns(b, factors.rows), [&](auto &x) {
            require_one_type(factors, x);
            return detail::substitute<is_transposed>(group, factors, rows, x);
        });
    });
}

} // namespace detail

/// Replaces b by the solution of A x = b. It may overwrite a, unless that is const.
template <class... G, class A, class B>
LANESOLVE_FN_ int solve(const Group<G...> &group, A &&a, B &&b) {
    return detail::checked_solve<false>(group, a, b);
}
template <class A, class B> LANESOLVE_FN_ int solve(A &&a, B &&b) {
    return lanesolve::solve(detail::solo(), a, b);
}

/// The same for the transpose of A.
template <class... G, class A, class B>
LANESOLVE_FN_ int solve_transposed(const Group<G...> &group, A &&a, B &&b) {
    return detail::checked_solve<true>(group, a, b);
}
template <class A, class B> LANESOLVE_FN_ int solve_transposed(A &&a, B &&b) {
    return lanesolve::solve_transposed(detail::solo(), a, b);
}

/// Replaces a by L and U, and writes n integer pivots that count from 1, both as LAPACK does.
template <class... G, class A, class P>
LANESOLVE_FN_ int factor(const Group<G...> &group, A &&a, P &&pivots) {
    if (!detail::sizes_fit(a, pivots)) return detail::bad_size;
    return detail::with_best_instructions([&] {
        return detail::writing<true>(group, detail::as_square(a), [&](auto &matrix) {
            auto rows = detail::as_columns(pivots, matrix.rows);
            group.require_shared(&rows(0, 0), LANESOLVE_PRIVATE_OPERAND_);
            return detail::factor(group, matrix, rows);
        });
    });
}
template <class A, class P> LANESOLVE_FN_ int factor(A &&a, P &&pivots) {
    return lanesolve::factor(detail::solo(), a, pivots);
}

/// Replaces b by the solution of A x = b, from the factors and the pivots of A.
template <class... G, class A, class P, class B>
LANESOLVE_FN_ int substitute(const Group<G...> &group, const A &lu, const P &pivots, B &&b) {
    return detail::checked_substitute<false>(group, lu, pivots, b);
}
template <class A, class P, class B>
LANESOLVE_FN_ int substitute(const A &lu, const P &pivots, B &&b) {
    return lanesolve::substitute(detail::solo(), lu, pivots, b);
}

/// The same for the transpose of A, from the same factors.
template <class... G, class A, class P, class B>
LANESOLVE_FN_ int substitute_transposed(const Group<G...> &group, const A &lu, const P &pivots,
                                        B &&b) {
    return detail::checked_substitute<true>(group, lu, pivots, b);
}
template <class A, class P, class B>
LANESOLVE_FN_ int substitute_transposed(const A &lu, const P &pivots, B &&b) {
    return lanesolve::substitute_transposed(detail::solo(), lu, pivots, b);
}

} // namespace lanesolve
