// LU with partial pivoting, for one thread or a group, and for every schedule. The sequence of
// barriers depends on the sizes alone, so a singular system runs to the end like any other.
#pragma once

#include "rows.hpp"

namespace lanesolve::detail {

// Row i of y loses t times row k.
template <class Y> LANESOLVE_FN_ void subtract_row(Y &y, int i, Scalar<Y> t, int k) {
    each(y.columns, [&](int c) { y(i, c) = subtract_product(y(i, c), t, y(k, c)); });
}

// Gaussian elimination in its outer product form (Golub and Van Loan, Algorithm 3.4.1). The columns
// of b are eliminated along with those of a. It calls after_step(k, p, pivot), and gives the
// status.
template <bool keeps_l, class G, class A, class B, class F>
LANESOLVE_FN_ int eliminate(const G &group, A &a, B &b, const F &after_step) {
    using T = Scalar<A>;
    int status = 0;
    group.sync();
    auto rows = rows_of<keeps_l>(group, a);
    rows.each_step([&](auto k) {
        const int p = rows.find_pivot(k);
        rows.exchange(k, p);
        exchange_rows(group, b, k, p, Fixed<0>{});
        group.sync();
        status = judge_pivot<T>(status, k, a(k, k));
        const auto pivot = Divisor<T>::of(a(k, k));
        rows.update(k, pivot, [&](int i, T l) { subtract_row(b, i, l, k); });
        detail::call(after_step, k, p, pivot);
    });
    group.sync();
    return status;
}

// Step k of a triangular solve by columns (Algorithms 3.1.3 and 3.1.4). Row k of y is divided by
// `diagonal()`, unless that is nullptr, and leaves the rows from first to last - 1.
template <class G, class M, class Y, class K, class First, class Last, class D>
LANESOLVE_FN_ void sweep_step(const G &group, M &m, Y &y, K k, First first, Last last,
                              [[maybe_unused]] const D &diagonal) {
    if constexpr (!is_same<D, decltype(nullptr)>) {
        group.share(k, next(k), [&](int) {
            const auto pivot = diagonal();
            each(y.columns, [&](int c) { y(k, c) = pivot.divide(y(k, c)); });
        });
    }
    group.sync();
    group.share(first, last, [&](int i) { subtract_row(y, i, m(i, k), k); });
}

template <class M> LANESOLVE_FN_ auto transposed(M &m) {
    return [&m](int i, int j) { return m(j, i); };
}

// Ends a backward sweep. x(0) is computed last, from all the others, so it is finite only if they
// all are. A failed solution becomes NaN throughout.
template <class G, class X> LANESOLVE_FN_ int conclude(const G &group, X &x, int status) {
    each(x.columns, [&](int c) { status = status == 0 && !is_finite(x(0, c)) ? -1 : status; });
    group.sync();
    if (LANESOLVE_RARE_(status != 0)) {
        group.share(Fixed<0>{}, x.rows, [&](int i) {
            each(x.columns, [&](int c) { x(i, c) = Real<Scalar<X>>::nan(); });
        });
    }
    group.sync();
    return status;
}

// Solves U X = Y, where divisor(k) is the pivot of step k.
template <class G, class A, class Y, class D>
LANESOLVE_FN_ int back_substitute(const G &group, A &lu, Y &y, int status, const D &divisor) {
    each_backwards(y.rows, [&](auto k) {
        sweep_step(group, lu, y, k, Fixed<0>{}, k, [&] { return divisor(k); });
    });
    return conclude(group, y, status);
}

// Solves Lᵀ Z = Y, and then X = Pᵀ Z, where step k exchanged the rows k and row(k).
template <class G, class A, class Y, class P>
LANESOLVE_FN_ int finish_transposed(const G &group, A &lu, Y &y, int status, const P &row) {
    const auto upper = transposed(lu);
    each_backwards(y.rows, [&](auto k) { sweep_step(group, upper, y, k, Fixed<0>{}, k, nullptr); });
    status = conclude(group, y, status);
    each_backwards(y.rows, [&](auto k) { exchange_rows(group, y, k, row(k), Fixed<0>{}); });
    group.sync();
    return status;
}

// A matrix of no columns, for an elimination without right-hand sides.
template <class A> LANESOLVE_FN_ auto no_columns(A &a) {
    return lanesolve::view(a, a.rows, Fixed<0>{});
}

template <class G, class A, class P> LANESOLVE_FN_ int factor(const G &group, A &a, P &pivots) {
    auto none = no_columns(a);
    return eliminate<true>(group, a, none, [&](int k, int p, auto) {
        if (group.rank() == 0) pivots(k, 0) = Scalar<P>(p + 1);
    });
}

template <class G, class A, class B> LANESOLVE_FN_ int solve(const G &group, A &a, B &b) {
    using Pivot = Divisor<Scalar<A>>;
    // A small system keeps its divisors in registers, and a larger one computes them again.
    if constexpr (G::is_solo && is_small<decltype(a.rows)>) {
        Pivot kept[fixed<decltype(a.rows)>];
        const int status =
            eliminate<false>(group, a, b, [&](int k, int, Pivot it) { kept[k] = it; });
        return back_substitute(group, a, b, status, [&](int k) { return kept[k]; });
    } else {
        const int status = eliminate<false>(group, a, b, [](int, int, Pivot) {});
        return back_substitute(group, a, b, status, [&](int k) { return Pivot::of(a(k, k)); });
    }
}

// Each row of U takes its step of Uᵀ Y = B as soon as it is known. Its diagonal entry is then free
// to remember the exchange, so that no order needs memory for pivots.
template <class G, class A, class B>
LANESOLVE_FN_ int solve_transposed(const G &group, A &a, B &b) {
    auto none = no_columns(a);
    const auto lower = transposed(a);
    const int status = eliminate<true>(group, a, none, [&](auto k, int p, auto pivot) {
        sweep_step(group, lower, b, k, next(k), b.rows, [&] { return pivot; });
        if (group.rank() == 0) a(k, k) = Scalar<A>(p);
    });
    return finish_transposed(group, a, b, status, [&](int k) { return int(a(k, k)); });
}

template <bool is_transposed, class G, class A, class P, class B>
LANESOLVE_FN_ int substitute(const G &group, A &lu, P &pivots, B &b) {
    using T = Scalar<B>;
    const auto is_valid = [&](int k) {
        const long long pivot = pivots(k, 0);
        return (pivot > k) & (pivot <= b.rows);
    };
    // A pivot that is out of range becomes no exchange, so that nothing is indexed with it.
    const auto row = [&](int k) { return is_valid(k) ? int(pivots(k, 0)) - 1 : k; };
    const auto divisor = [&](int k) { return Divisor<T>::of(lu(k, k)); };
    int status = 0;
    group.sync();
    each(b.rows, [&](int k) { status = is_valid(k) ? judge_pivot<T>(status, k, lu(k, k)) : -1; });

    if constexpr (is_transposed) {
        const auto lower = transposed(lu);
        each(b.rows, [&](auto k) {
            sweep_step(group, lower, b, k, next(k), b.rows, [&] { return divisor(k); });
        });
        return finish_transposed(group, lu, b, status, row);
    } else {
        each(b.rows, [&](auto k) { exchange_rows(group, b, k, row(k), Fixed<0>{}); });
        each(b.rows, [&](auto k) { sweep_step(group, lu, b, k, next(k), b.rows, nullptr); });
        return back_substitute(group, lu, b, status, divisor);
    }
}

} // namespace lanesolve::detail
