// Every kind of matrix and vector that the manual names, and sizes that do not fit.
#include <lanesolve/device.hpp>

#include <Eigen/Core>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>
#if __cplusplus > 202002
#include <mdspan>
#include <span>
#endif

#define REQUIRE(...) ((__VA_ARGS__) || (std::printf("line %d failed\n", __LINE__), std::exit(1), 0))

using lanesolve::solve;
using lanesolve::strided;
using lanesolve::view;

// It needs an exchange, and is not symmetric. Its solution is (1, 2, 3), without any rounding.
constexpr double rows[3][3] = {{1, 2, 0}, {4, 0, 2}, {0, 1, 2}}, load[3] = {5, 10, 8};

template <class X> bool is_solution(const X &x) { return x[0] == 1 && x[1] == 2 && x[2] == 3; }

// Gives the matrix by rows, the matrix by columns and b to a call that must solve the system.
template <class F> bool solves(F call) {
    double by_rows[9], by_columns[9], b[3] = {load[0], load[1], load[2]};
    for (int e = 0; e < 9; ++e) by_rows[e] = rows[e / 3][e % 3], by_columns[e] = rows[e % 3][e / 3];
    return call(by_rows, by_columns, b) == 0 && is_solution(b);
}
#define REQUIRE_SOLVES(...)                                                                        \
    REQUIRE(solves([]([[maybe_unused]] double *by_rows, [[maybe_unused]] double *by_columns,       \
                      double *b) { return __VA_ARGS__; }))

void arrays_and_views() {
    REQUIRE_SOLVES(solve(rows, b));
    REQUIRE_SOLVES(solve(strided<3, 3>(by_rows, 3, 1), b));
    REQUIRE_SOLVES(solve(strided(by_columns, 3, 3, 1, 3), strided<3>(b, 1)));
    REQUIRE_SOLVES(solve(strided<3, 3>(by_rows + 8, -3, -1), strided<3>(b + 2, -1)));
    REQUIRE_SOLVES(lanesolve::solve_transposed(strided<3, 3>(by_rows, 1, 3), b));
    REQUIRE_SOLVES(solve(view<3, 3>([](int i, int j) { return rows[i][j]; }), b));
    REQUIRE_SOLVES(
        solve(view([=](int i, int j) -> double & { return by_rows[3 * i + j]; }, 3, 3), b));

    std::array<std::array<float, 3>, 3> a{{{1, 2, 0}, {4, 0, 2}, {0, 1, 2}}};
    std::array<float, 3> b{5, 10, 8};
    std::vector<float> c{5, 10, 8};
    std::array<long, 3> pivots;
    REQUIRE(solve(std::as_const(a), b) == 0 && is_solution(b));
    REQUIRE(lanesolve::factor(a, pivots) == 0 && pivots == std::array<long, 3>{2, 2, 3});
    REQUIRE(lanesolve::substitute(a, pivots, c) == 0 && is_solution(c));

    double large[4][4] = {{1, 2, 0, 9}, {4, 0, 2, 9}, {0, 1, 2, 9}}, x[4] = {5, 10, 8, 9};
    REQUIRE(solve(view(large, 3, 3), view(x, 3, 1)) == 0 && is_solution(x));
    REQUIRE(large[0][3] == 9 && x[3] == 9);
}

void eigen() {
    using namespace Eigen;
    REQUIRE_SOLVES(solve(Matrix3d::Map(by_columns), Vector3d::Map(b)));
    REQUIRE_SOLVES(solve(MatrixXd::Map(by_rows, 3, 3).transpose(), VectorXd::Map(b, 3)));

    const Matrix3d a = Matrix3d::Map(rows[0]).transpose();
    Matrix<double, 3, 2> b;
    b << Vector3d::Map(load), 2 * Vector3d::Map(load);
    REQUIRE(solve(a, b) == 0 && is_solution(b.col(0)) && is_solution(b.col(1) / 2));

    MatrixXd augmented(3, 4);
    augmented << a, Vector3d::Map(load);
    Vector3i pivots;
    REQUIRE(lanesolve::factor(augmented.leftCols(3), pivots) == 0);
    REQUIRE(lanesolve::substitute(augmented.leftCols(3), pivots, augmented.col(3)) == 0);
    REQUIRE(is_solution(augmented.col(3)));
}

void sizes_that_do_not_fit() {
    double a[3][3] = {{1, 2, 0}, {4, 0, 2}, {0, 1, 2}};
    std::vector<double> b{5, 10};
    std::vector<int> pivots(4);
    REQUIRE(solve(a, b) == -2 && solve(view(a, 2, 3), b) == -2);
    REQUIRE(solve(view(a, 0, 0), b.data()) == -2 && solve(view(a, -1, -1), b.data()) == -2);
    REQUIRE(lanesolve::factor(a, pivots) == -2);
    REQUIRE(lanesolve::substitute(view(a, 2, 2), pivots, b) == -2);
    REQUIRE(a[0][0] == 1 && a[1][1] == 0 && b[0] == 5 && pivots[0] == 0);
}

int main() {
    arrays_and_views();
    eigen();
    sizes_that_do_not_fit();
#if __cplusplus > 202002
    using Three = std::extents<int, 3, 3>;
    REQUIRE_SOLVES(solve(std::mdspan(by_rows, 3, 3), std::mdspan(b, 3)));
    REQUIRE_SOLVES(
        solve(std::mdspan<double, Three, std::layout_left>(by_columns), std::span(b, 3)));
    std::printf("with mdspan, ");
#endif
    std::puts("all calls behaved");
}
