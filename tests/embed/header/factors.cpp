// The C++ header and the batch library write the same factors and pivots, and judge given ones
// alike.
#include <lanesolve.h>
#include <lanesolve/device.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define REQUIRE(...)                                                                               \
    ((__VA_ARGS__) || (std::printf("n = %d: line %d failed\n", n, __LINE__), std::exit(1), 0))

template <class T> bool has_same_bits(const std::vector<T> &x, const std::vector<T> &y) {
    return std::memcmp(x.data(), y.data(), x.size() * sizeof(T)) == 0;
}

template <class T, class Order> void compare(lanesolve_device *device, Order order) {
    const int n = order, type = sizeof(T) == 4 ? LANESOLVE_F32 : LANESOLVE_F64;
    const auto batch = [&](auto &x, int of) {
        return lanesolve_row_major(x.data(), of, 1, n, x.size() / n);
    };
    std::mt19937 random(n);
    for (int trial = 0; trial < 100; ++trial) {
        // Small integers give ties and zero pivots. Some systems also get one extreme entry.
        const auto draw = [&] {
            return trial % 2 ? T(int(random() % 5) - 2) : T(std::sin(random()));
        };
        const T extremes[] = {T(NAN), T(INFINITY), T(0x1p-140), T(0x1p127), T(-0.0)};
        std::vector<T> a(n * n), b(2 * n);
        for (T &entry : a) entry = draw();
        for (T &entry : b) entry = draw();
        if (trial % 3 == 0) a[random() % a.size()] = extremes[trial % 5];

        std::vector<T> lu = a;
        std::vector<int> pivots(n), own_pivots(n);
        int status;
        const lanesolve_view factors = batch(lu, type), rows = batch(pivots, LANESOLVE_I32);
        const lanesolve_view verdict = lanesolve_row_major(&status, LANESOLVE_I32, 1, 1, 1);
        REQUIRE(lanesolve_factor(device, &factors, &factors, &rows, &verdict, nullptr) == 0);
        const auto matrix = lanesolve::strided(a.data(), order, order, n, 1);
        REQUIRE(lanesolve::factor(matrix, own_pivots) == status);
        REQUIRE(status != 0 || (has_same_bits(a, lu) && own_pivots == pivots));

        a = lu;
        if (trial % 7 == 0) pivots[random() % n] = trial % 2 ? n + 1 : 0;
        std::vector<T> x = b;
        const lanesolve_view solution = batch(x, type);
        const int form = trial / 2 % 2 ? LANESOLVE_TRANSPOSED : LANESOLVE_PLAIN;
        REQUIRE(!lanesolve_substitute(device, form, &factors, &rows, &solution, &solution, &verdict,
                                      nullptr));
        const auto columns = lanesolve::strided(b.data(), order, lanesolve::Fixed<2>{}, 2, 1);
        REQUIRE(status == (form == LANESOLVE_PLAIN
                               ? lanesolve::substitute(matrix, pivots, columns)
                               : lanesolve::substitute_transposed(matrix, pivots, columns)));
        REQUIRE(has_same_bits(b, x));
    }
}

int main() {
    lanesolve_device *device;
    if (lanesolve_open("host", &device) != 0) return 1;
    for (int n : {1, 2, 3, 5, 8, 9, 17, 33, 70})
        compare<float>(device, n), compare<double>(device, n);
    compare<double>(device, lanesolve::Fixed<1>{});
    compare<float>(device, lanesolve::Fixed<4>{});
    compare<double>(device, lanesolve::Fixed<6>{});
    lanesolve_close(device);
    std::puts("all calls behaved");
}
