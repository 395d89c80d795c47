// How the solver reads the caller's types: their entries, and their sizes. A vector is a matrix of
// one column.
#pragma once

#include "loops.hpp"

namespace lanesolve {
namespace detail {

// Of several overloads that fit, the one with the highest Prefer is chosen.
template <int N> struct Prefer : Prefer<N - 1> {};
template <> struct Prefer<0> {};
using Best = Prefer<5>;

#define LANESOLVE_RETURNS_(...)                                                                    \
    ->decltype(__VA_ARGS__) { return __VA_ARGS__; }

// clang-format off
template <class X> LANESOLVE_FN_ auto entry(X &x, int i, int j, Prefer<4>)
    LANESOLVE_RETURNS_(x(i, j))
// An mdspan, whose x[i, j] needs C++23.
template <class X> LANESOLVE_FN_ auto entry(X &x, int i, int j, Prefer<3>)
    LANESOLVE_RETURNS_(x.accessor().access(x.data_handle(), x.mapping()(i, j)))
template <class X> LANESOLVE_FN_ auto entry(X &x, int i, int j, Prefer<2>)
    LANESOLVE_RETURNS_(x[i][j])
template <class X> LANESOLVE_FN_ auto entry(X &x, int i, int, Prefer<1>) LANESOLVE_RETURNS_(x(i))
template <class X> LANESOLVE_FN_ auto entry(X &x, int i, int, Prefer<0>) LANESOLVE_RETURNS_(x[i])
    // clang-format on

    template <class T>
    struct Strides {
    T *data;
    long long row, column;
    LANESOLVE_FN_ T &operator()(int i, int j) const { return data[i * row + j * column]; }
};

} // namespace detail

/// Entries together with their numbers of rows and columns. Make one with `view` or `strided`.
template <class Entries, class Rows, class Columns> struct View {
    Entries entries;
    Rows rows;
    Columns columns;
    LANESOLVE_FN_ decltype(auto) operator()(int i, int j) const {
        return detail::entry(entries, i, j, detail::Best{});
    }
};

/// Gives a size to anything that has `x(i, j)`, `x[i][j]`, `x(i)` or `x[i]`, such as a lambda. It
/// also takes the leading part of a larger array. It refers to a variable, and keeps a temporary.
template <class X, class Rows, class Columns>
LANESOLVE_FN_ auto view(X &&x, Rows rows, Columns columns) {
    using detail::as_size;
    return View<X, decltype(as_size(rows)), decltype(as_size(columns))>{
        static_cast<X &&>(x), as_size(rows), as_size(columns)};
}
template <int Rows, int Columns = 1, class X> LANESOLVE_FN_ auto view(X &&x) {
    return lanesolve::view(static_cast<X &&>(x), Fixed<Rows>{}, Fixed<Columns>{});
}

/// The matrix whose entry (i, j) is `data[i * row_stride + j * column_stride]`.
template <class T, class Rows, class Columns>
LANESOLVE_FN_ auto strided(T *data, Rows rows, Columns columns, long long row_stride,
                           long long column_stride) {
    return lanesolve::view(detail::Strides<T>{data, row_stride, column_stride}, rows, columns);
}
template <int Rows, int Columns = 1, class T>
LANESOLVE_FN_ auto strided(T *data, long long row_stride, long long column_stride = 0) {
    return lanesolve::strided(data, Fixed<Rows>{}, Fixed<Columns>{}, row_stride, column_stride);
}

namespace detail {

// A size that the type does not tell, such as the length of what a pointer points to.
struct Unknown {};
using Count = decltype(sizeof 0);

// Eigen, Kokkos and mdspan mark a size that is left to run time with -1 or 0.
template <int N> LANESOLVE_FN_ auto fixed_or([[maybe_unused]] Count at_run_time) {
    if constexpr (N > 0) {
        return Fixed<N>{};
    } else {
        return int(at_run_time);
    }
}

// The number of rows for the axis 0, and of columns for the axis 1.
template <int Axis, class... Parts> LANESOLVE_FN_ auto extent(const View<Parts...> &x, Prefer<5>) {
    if constexpr (Axis == 0) {
        return x.rows;
    } else {
        return x.columns;
    }
}
template <int Axis, class X, int N = Axis == 0 ? int(X::RowsAtCompileTime) : X::ColsAtCompileTime>
LANESOLVE_FN_ auto extent(const X &x, Prefer<4>) {
    return fixed_or<N>(Axis == 0 ? x.rows() : x.cols());
}
template <class X> LANESOLVE_FN_ Fixed<int(X::rank())> rank_of(Prefer<1>);
template <class X> LANESOLVE_FN_ Fixed<int(X::rank)> rank_of(Prefer<0>);
template <int Axis, class X, class = decltype(X::static_extent(0))>
LANESOLVE_FN_ auto extent([[maybe_unused]] const X &x, Prefer<3>) {
    if constexpr (Axis < fixed<decltype(rank_of<X>(Best{}))>) {
        return fixed_or<int(X::static_extent(Axis))>(x.extent(Axis));
    } else {
        return Fixed<1>{};
    }
}

// The length of an array, of a std::array or std::span, of another container, or of a pointer.
template <class T, Count N> LANESOLVE_FN_ Fixed<N> length(const T (&)[N], Prefer<2>) { return {}; }
template <template <class, Count> class Array, class T, Count N>
LANESOLVE_FN_ auto length(const Array<T, N> &x, Prefer<2>) {
    if constexpr (int(N) > 0) {
        return Fixed<int(N)>{};
    } else {
        return int(x.size());
    }
}
template <class X>
LANESOLVE_FN_ auto length(const X &x, Prefer<1>)
    LANESOLVE_RETURNS_(int(x.size())) template <class X>
    LANESOLVE_FN_ Unknown length(const X &, Prefer<0>) {
    return {};
}

template <int Axis, class X, class = decltype(some<X>()[0][0])>
LANESOLVE_FN_ auto extent([[maybe_unused]] const X &x, Prefer<2>) {
    if constexpr (Axis == 0) {
        return length(x, Best{});
    } else {
        using Columns = decltype(length(x[0], Best{}));
        static_assert(fixed<Columns> > 0,
                      "lanesolve: give this matrix a size with lanesolve::view");
        return Columns{};
    }
}
template <int Axis, class X, class = decltype(some<X>()[0])>
LANESOLVE_FN_ auto extent([[maybe_unused]] const X &x, Prefer<1>) {
    if constexpr (Axis == 0) {
        return length(x, Best{});
    } else {
        return Fixed<1>{};
    }
}
template <int Axis, class X> LANESOLVE_FN_ Unknown extent(const X &, Prefer<0>) { return {}; }

// Whether two sizes can be the same.
template <class A, class B> LANESOLVE_FN_ bool agree([[maybe_unused]] A a, [[maybe_unused]] B b) {
    static_assert(fixed<A> < 0 || fixed<B> < 0 || fixed<A> == fixed<B>,
                  "lanesolve: the matrix must be n x n, and b and the pivots must have n rows");
    if constexpr (is_same<A, Unknown> || is_same<B, Unknown>) {
        return true;
    } else {
        return int(a) == int(b);
    }
}

// The order of a square matrix.
template <class A> LANESOLVE_FN_ auto order_of(const A &a) {
    using Rows = decltype(extent<0>(a, Best{}));
    using Columns = decltype(extent<1>(a, Best{}));
    static_assert(!is_same<Columns, Unknown> && !(is_same<Rows, Unknown> && fixed<Columns> == 1),
                  "lanesolve: give the matrix a size with lanesolve::view or lanesolve::strided");
    return extent<(fixed<Rows> > 0 ? 0 : 1)>(a, Best{});
}

// Whether a is square and not empty, and the others have as many rows.
template <class A, class... Others> LANESOLVE_FN_ bool sizes_fit(const A &a, const Others &...x) {
    const auto n = order_of(a);
    return n > 0 && agree(n, extent<0>(a, Best{})) && agree(n, extent<1>(a, Best{})) &&
           (agree(n, extent<0>(x, Best{})) && ...);
}

template <class A> LANESOLVE_FN_ auto as_square(A &a) {
    return lanesolve::view(a, order_of(a), order_of(a));
}
template <class B, class Rows> LANESOLVE_FN_ auto as_columns(B &b, Rows rows) {
    static_assert(!is_same<decltype(extent<1>(b, Best{})), Unknown>,
                  "lanesolve: give b and the pivots a size with lanesolve::view");
    return lanesolve::view(b, rows, extent<1>(b, Best{}));
}

template <class M> using Scalar = Plain<decltype(some<M>()(0, 0))>;
template <class M> constexpr bool is_writable = is_same<decltype(some<M>()(0, 0)), Scalar<M> &>;

// A thread's own copy of a matrix.
template <class T, int Rows, int Columns> struct Copy {
    T entries[Rows][Columns];
    Fixed<Rows> rows;
    Fixed<Columns> columns;
    LANESOLVE_FN_ T &operator()(int i, int j) { return entries[i][j]; }
};

template <class From, class To> LANESOLVE_FN_ void copy(From &from, To &to) {
    each(to.rows, [&](int i) { each(to.columns, [&](int j) { to(i, j) = from(i, j); }); });
}

// Calls body with a copy of x, or with x itself.
template <bool copies, bool copies_back, class M, class F>
LANESOLVE_FN_ int staged(M &x, const F &body) {
    if constexpr (copies) {
        Copy<Scalar<M>, fixed<decltype(x.rows)>, fixed<decltype(x.columns)>> own;
        detail::copy(x, own);
        const int status = body(own);
        if constexpr (copies_back) detail::copy(own, x);
        return status;
    } else {
        return body(x);
    }
}

} // namespace detail
} // namespace lanesolve
