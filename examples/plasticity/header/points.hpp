// The points of README.md, and their check against the radial return.
#pragma once

#include <algorithm>
#include <cstdio>
#include <random>

#include "update.hpp"

struct Point {
    double strain[6], p0;
    double stress[6], p;
    int iterations;
};

inline void draw(Point *points, int count) {
    std::minstd_rand generator;
    const auto uniform = [&] { return double(generator()) / generator.modulus; };
    std::generate_n(points, count, [&] {
        Point it{{}, 0, {}, 0, -1};
        const double size = uniform();
        for (double &entry : it.strain) entry = 0.02 * size * size * (2 * uniform() - 1);
        it.p0 = 0.005 * uniform();
        return it;
    });
}

inline bool agrees_with_radial_return(const Point &it) {
    const double trace = it.strain[0] + it.strain[1] + it.strain[2];
    double s[6], squares = 0, dp = 0;
    for (int i = 0; i < 6; ++i) s[i] = two_mu * (it.strain[i] - (i < 3 ? trace / 3 : 0));
    for (double entry : s) squares += entry * entry;
    const double q = std::sqrt(1.5 * squares);
    for (int step = 0; step < 10; ++step) {
        const double unsaturated = saturation * std::exp(-rate * (it.p0 + dp));
        const double overstress =
            q - 1.5 * two_mu * dp - (initial_yield + saturation - unsaturated);
        // An elastic point stays at 0.
        dp = std::max(0.0, dp + overstress / (1.5 * two_mu + rate * unsaturated));
    }
    const double shrink = dp > 0 ? 1 - 1.5 * two_mu * dp / q : 1;
    bool agrees = it.iterations >= 0 && std::fabs(it.p - (it.p0 + dp)) <= 1e-12;
    for (int i = 0; i < 6; ++i) {
        agrees &= std::fabs(it.stress[i] - (shrink * s[i] + (i < 3 ? bulk * trace : 0))) <= 1e-7;
    }
    return agrees;
}

// Prints the verdict, and returns the program's exit status.
inline int check(const Point *points, int count) {
    const Point *wrong = std::find_if_not(points, points + count, agrees_with_radial_return);
    if (wrong != points + count) return std::printf("point %td is wrong\n", wrong - points), 1;
    double iterations = 0;
    for (int i = 0; i < count; ++i) iterations += points[i].iterations;
    std::printf("%d points agree with the radial return, after %.2f iterations on average\n", count,
                iterations / count);
    return 0;
}
