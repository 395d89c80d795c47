// Sizes that are known at compile time or at run time, and loops over either kind. A register
// cannot be indexed, so a loop over rows in registers must be unrolled.
#pragma once

#include "platform.hpp"

namespace lanesolve {

/// A size that is known at compile time. Wherever one is taken, so is an int.
template <int N> struct Fixed {
    LANESOLVE_FN_ constexpr operator int() const { return N; }
};

namespace detail {

// The value of a Fixed, or -1 for any other type.
template <class Size> constexpr int fixed = -1;
template <int N> constexpr int fixed<Fixed<N>> = N;

// Loops to this size are unrolled, and one thread holds a system of this order in registers.
constexpr int small_order = 8;
template <class Size> constexpr bool is_small = fixed<Size> >= 0 && fixed<Size> <= small_order;

// A Fixed stays one, and any other integer becomes an int.
LANESOLVE_FN_ int as_size(int n) { return n; }
template <int N> LANESOLVE_FN_ Fixed<N> as_size(Fixed<N> n) { return n; }

LANESOLVE_FN_ int next(int k) { return k + 1; }
template <int K> LANESOLVE_FN_ Fixed<K + 1> next(Fixed<K>) { return {}; }

// The index that is k from the end.
LANESOLVE_FN_ int from_end(int n, int k) { return n - 1 - k; }
template <int N, int K> LANESOLVE_FN_ Fixed<N - 1 - K> from_end(Fixed<N>, Fixed<K>) { return {}; }

// For a call from one lambda to another, which clang would otherwise be free not to inline.
template <class F, class... Args> LANESOLVE_FN_ auto call(const F &body, Args... args) {
    return body(args...);
}

// Calls body with each Fixed from First to Last - 1.
template <int First, int Last, class F>
LANESOLVE_FN_ void unroll(Fixed<First>, Fixed<Last>, [[maybe_unused]] const F &body) {
    if constexpr (Last - First == 1) {
        body(Fixed<First>{});
    } else if constexpr (Last - First > 1) {
        unroll(Fixed<First>{}, Fixed<(First + Last) / 2>{}, body);
        unroll(Fixed<(First + Last) / 2>{}, Fixed<Last>{}, body);
    }
}

// Calls body with each index from first to last - 1.
template <class First, class Last, class F>
LANESOLVE_FN_ void each(First first, Last last, const F &body) {
    if constexpr (is_small<First> && is_small<Last>) {
        unroll(first, last, body);
    } else {
        for (int i = first; i < int(last); ++i) body(i);
    }
}
template <class Last, class F> LANESOLVE_FN_ void each(Last last, const F &body) {
    each(Fixed<0>{}, last, body);
}
template <class Last, class F> LANESOLVE_FN_ void each_backwards(Last last, const F &body) {
    each(last, [&](auto k) { detail::call(body, from_end(last, k)); });
}

} // namespace detail
} // namespace lanesolve
