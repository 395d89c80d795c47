// Races the C++ header against a textbook loop and Eigen, one system at a time on one thread:
//
//     g++ -std=c++17 -O3 -march=native -Iinclude $(pkg-config --cflags eigen3) benches/header.cpp
//
// Each copies a system from an array, as a user's loop assembles one, and stores its solution. They
// take turns, and every turn's solutions are checked.
#define NDEBUG
#include <Eigen/LU>
#include <lanesolve/device.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int rounds = 21;
// So many that the processor cannot learn their pivots.
constexpr int entries = 1 << 20;

template <int N> struct System {
    double a[N][N], b[N];
};

struct Header {
    template <int N> static void solve(const System<N> &given, double *x) {
        System<N> it = given;
        lanesolve::solve(it.a, it.b);
        std::copy_n(it.b, N, x);
    }
};

struct Textbook {
    template <int N> static void solve(const System<N> &given, double *x) {
        auto [a, b] = given;
        for (int k = 0; k < N; ++k) {
            int p = k;
            double largest = std::abs(a[k][k]);
            for (int i = k + 1; i < N; ++i) {
                if (std::abs(a[i][k]) > largest) largest = std::abs(a[i][k]), p = i;
            }
            for (int j = k; j < N; ++j) std::swap(a[k][j], a[p][j]);
            std::swap(b[k], b[p]);
            a[k][k] = 1 / a[k][k];
            for (int i = k + 1; i < N; ++i) {
                const double l = a[i][k] * a[k][k];
                for (int j = k + 1; j < N; ++j) a[i][j] -= l * a[k][j];
                b[i] -= l * b[k];
            }
        }
        for (int i = N - 1; i >= 0; --i) {
            for (int j = i + 1; j < N; ++j) b[i] -= a[i][j] * b[j];
            b[i] *= a[i][i];
        }
        std::copy_n(b, N, x);
    }
};

// It reads the matrix in its own order, by columns, and so solves the transpose.
struct WithEigen {
    template <int N> static void solve(const System<N> &given, double *x) {
        using Vector = Eigen::Matrix<double, N, 1>;
        const Eigen::PartialPivLU<Eigen::Matrix<double, N, N>> lu(
            Eigen::Matrix<double, N, N>::Map(given.a[0]));
        Vector::Map(x) = lu.solve(Vector::Map(given.b));
    }
};

// Nanoseconds for each system.
template <class Solver, int N>
__attribute__((noinline)) double turn(const std::vector<System<N>> &systems, bool is_transposed) {
    std::vector<double> x(systems.size() * N);
    const auto start = std::chrono::steady_clock::now();
    for (size_t s = 0; s < systems.size(); ++s) Solver::solve(systems[s], &x[s * N]);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;

    for (size_t s = 0; s < systems.size(); ++s) {
        double residual = systems[s].b[0], size = 0;
        for (int j = 0; j < N; ++j) {
            residual -= (is_transposed ? systems[s].a[j][0] : systems[s].a[0][j]) * x[s * N + j];
            size += std::abs(x[s * N + j]);
        }
        if (!(std::abs(residual) < 1e-13 * size)) std::puts("a solution is wrong"), std::exit(1);
    }
    return time.count() / systems.size();
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

template <int N> void race() {
    std::mt19937_64 generator;
    std::uniform_real_distribution<double> uniform(-1, 1);
    std::vector<System<N>> systems(entries / (N * N));
    for (auto &[a, b] : systems) {
        for (int e = 0; e < N * N; ++e) a[e / N][e % N] = uniform(generator);
        for (double &entry : b) entry = uniform(generator);
    }
    std::vector<double> times, textbook, eigen;
    for (int round = 0; round < rounds; ++round) {
        times.push_back(turn<Header>(systems, false));
        textbook.push_back(turn<Textbook>(systems, false) / times.back());
        eigen.push_back(turn<WithEigen>(systems, true) / times.back());
    }
    std::printf("| %d | %.0f | %.2f | %.2f |\n", N, median(times), median(textbook), median(eigen));
}

int main() {
    std::puts("| n | ns | Times as fast as the loop | As Eigen |\n|--:|--:|--:|--:|");
    race<3>(), race<4>(), race<7>(), race<8>(), race<12>(), race<16>(), race<32>();
}
