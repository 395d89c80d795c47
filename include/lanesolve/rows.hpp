// The schedules: where a matrix's rows are during an elimination. None changes a bit of the result.
//
// Each does the three parts of a step. After `exchange` and a barrier, the pivot row is row k of
// the caller's matrix. `update` then gives each later row's position and multiplier to a callback.
#pragma once

#include "arithmetic.hpp"
#include "group.hpp"
#include "views.hpp"

namespace lanesolve::detail {

// Whether this matrix is in registers, of which a CPU has fewer than a GPU.
template <class M> constexpr bool is_in_registers = false;
template <class T, int Rows, int Columns>
constexpr bool is_in_registers<Copy<T, Rows, Columns>> = Rows <= (is_cpu ? 4 : small_order);

// Exchanges the rows k and p, where p >= k, from the column `first` on.
template <class G, class M, class K, class First>
LANESOLVE_FN_ void exchange_rows(const G &group, M &m, K k, int p, First first) {
    group.share(first, m.columns, [&](int j) {
        const Scalar<M> displaced = m(k, j);
        if constexpr (is_in_registers<M>) {
            each(next(k), m.rows, [&](int i) {
                const Scalar<M> upper = m(k, j), lower = m(i, j);
                m(k, j) = select(i == p, lower, upper);
                m(i, j) = select(i == p, displaced, lower);
            });
        } else {
            m(k, j) = m(p, j);
            m(p, j) = displaced;
        }
    });
}

// The first column that a row takes with it. Without L, the earlier ones are dead.
template <bool keeps_l, class K> LANESOLVE_FN_ auto first_live([[maybe_unused]] K k) {
    if constexpr (keeps_l) {
        return Fixed<0>{};
    } else {
        return k;
    }
}

// The rows stay in the matrix, and lane t updates the rows t, t + lanes, and so on.
template <class G, class A, bool keeps_l> struct RowsInPlace {
    using T = Scalar<A>;
    const G &group;
    A &a;

    template <class F> LANESOLVE_FN_ void each_step(const F &step) { each(a.rows, step); }

    // A NaN is taken only when nothing else is left.
    template <class K> LANESOLVE_FN_ int find_pivot(K k) {
        T largest = -1;
        int p = k;
        group.share(k, a.rows, [&](int i) {
            const T size = Real<T>::abs(a(i, k));
            p = select(size > largest, i, p);
            largest = select(size > largest, size, largest);
        });
        return group.arg_max(largest, p);
    }

    template <class K> LANESOLVE_FN_ void exchange(K k, int p) {
        exchange_rows(group, a, k, p, first_live<keeps_l>(k));
    }

    // A CPU takes a long row four entries at a time. With all the loads before the stores, GCC
    // makes vectors of them even at -O2.
    template <class K> LANESOLVE_FN_ void subtract_pivot_row(int i, T l, K k) {
        if constexpr (is_cpu && !is_small<K>) {
            const auto updated = [&](int j) { return subtract_product<T>(a(i, j), l, a(k, j)); };
            int j = k + 1;
            for (; j + 4 <= a.columns; j += 4) {
                const T four[] = {updated(j), updated(j + 1), updated(j + 2), updated(j + 3)};
                each(Fixed<4>{}, [&](int e) { a(i, j + e) = four[e]; });
            }
            each(Fixed<3>{}, [&](int e) {
                if (j + e < a.columns) a(i, j + e) = updated(j + e);
            });
        } else {
            each(next(k), a.columns,
                 [&](int j) { a(i, j) = subtract_product<T>(a(i, j), l, a(k, j)); });
        }
    }

    template <class K, class F> LANESOLVE_FN_ void update(K k, Divisor<T> pivot, const F &also) {
        group.share(next(k), a.rows, [&](int i) {
            const T l = pivot.divide(a(i, k));
            if constexpr (keeps_l) a(i, k) = l;
            subtract_pivot_row(i, l, k);
            detail::call(also, i, l);
        });
    }
};

// Lane t holds the rows t, t + Lanes, and so on in registers, and an exchange only changes the
// positions that two rows are labelled with. When a row's step comes, its lane writes it to the
// matrix. The copy in registers is dead from then on, and later steps update it to save a branch.
template <class G, class A, bool keeps_l, int N, int Lanes> struct RowsInRegisters {
    using T = Scalar<A>;
    enum { slots = (N + Lanes - 1) / Lanes };
    const G &group;
    A &a;
    T rows[slots][N];
    // -1 for a slot beyond the last row.
    int positions[slots];

    template <class F> LANESOLVE_FN_ static void each_slot(const F &body) {
        unroll(Fixed<0>{}, Fixed<slots>{}, body);
    }
    template <class F> LANESOLVE_FN_ static void each_step(const F &step) {
        unroll(Fixed<0>{}, Fixed<N>{}, step);
    }

    LANESOLVE_FN_ RowsInRegisters(const G &members, A &matrix) : group(members), a(matrix) {
        each_slot([&](int s) {
            const int i = group.rank() + s * Lanes;
            positions[s] = i < N ? i : -1;
            each_step([&](int j) { rows[s][j] = a(i < N ? i : N - 1, j); });
        });
    }

    LANESOLVE_FN_ int find_pivot(int k) {
        Candidate<T> best{-1, k};
        each_slot([&](int s) {
            best.consider(select<T>(positions[s] >= k, Real<T>::abs(rows[s][k]), -2), positions[s]);
        });
        return group.arg_max(best.key, best.index);
    }

    template <class K> LANESOLVE_FN_ void exchange(K k, int p) {
        each_slot([&](int s) {
            const int own = positions[s];
            if (own == p) {
                unroll(first_live<keeps_l>(k), Fixed<N>{}, [&](int j) { a(k, j) = rows[s][j]; });
            }
            positions[s] = own == p ? -1 : own == k ? p : own;
        });
    }

    template <class K, class F> LANESOLVE_FN_ void update(K k, Divisor<T> pivot, const F &also) {
        each_slot([&](int s) { rows[s][k] = pivot.divide(rows[s][k]); });
        unroll(next(k), Fixed<N>{}, [&](int j) {
            const T u = a(k, j);
            each_slot([&](int s) { rows[s][j] = subtract_product(rows[s][j], rows[s][k], u); });
        });
        each_slot([&](int s) {
            if (k + 1 < N && positions[s] > k) detail::call(also, positions[s], rows[s][k]);
        });
    }
};

// A group takes its rows into registers if each lane's share is known, and at most 32 entries.
template <bool keeps_l, class Lanes, class Barrier, class A>
LANESOLVE_FN_ auto rows_of(const Group<Lanes, Barrier> &group, A &a) {
    using G = Group<Lanes, Barrier>;
    constexpr int n = fixed<decltype(a.rows)>, lanes = fixed<Lanes>;
    if constexpr (n > 0 && lanes > 1 && (n + lanes - 1) / lanes * n <= 32) {
        return RowsInRegisters<G, A, keeps_l, n, lanes>(group, a);
    } else {
        return RowsInPlace<G, A, keeps_l>{group, a};
    }
}

} // namespace lanesolve::detail
