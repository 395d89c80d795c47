// One point's Newton loop, for the host and for a GPU. README.md states the equations, in the same
// letters.
#pragma once

#include <lanesolve/device.hpp>

#include <cmath>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

constexpr double young = 200000, poisson = 0.3;
constexpr double two_mu = young / (1 + poisson), bulk = young / (3 * (1 - 2 * poisson));
constexpr double initial_yield = 250, saturation = 200, rate = 1000;
constexpr double tolerance = 1e-14;
constexpr int max_iterations = 20;

// Returns the number of iterations, or -1.
HOST_DEVICE inline int update(const double *trial, double p0, double *stress, double &p) {
    double elastic[6], dp = 0;
    for (int i = 0; i < 6; ++i) elastic[i] = trial[i];
    for (int iteration = 0; iteration <= max_iterations; ++iteration) {
        const double trace = elastic[0] + elastic[1] + elastic[2];
        double s[6], n[6], r[7], squares = 0;
        for (int i = 0; i < 6; ++i) s[i] = two_mu * (elastic[i] - (i < 3 ? trace / 3 : 0));
        for (int i = 0; i < 6; ++i) squares += s[i] * s[i];
        const double q = std::sqrt(1.5 * squares);
        const double unsaturated = saturation * std::exp(-rate * (p0 + dp));
        for (int i = 0; i < 6; ++i) n[i] = 1.5 / q * s[i];
        for (int i = 0; i < 6; ++i) r[i] = elastic[i] - trial[i] + dp * n[i];
        r[6] = (q - (initial_yield + saturation - unsaturated)) / two_mu;

        bool is_small = true;
        for (int i = 0; i < 7; ++i) is_small &= std::fabs(r[i]) <= tolerance;
        if (is_small || (iteration == 0 && r[6] <= tolerance)) {
            for (int i = 0; i < 6; ++i) stress[i] = s[i] + (i < 3 ? bulk * trace : 0);
            p = p0 + dp;
            return iteration;
        }

        double jacobian[7][7];
        for (int i = 0; i < 6; ++i) {
            for (int j = 0; j < 6; ++j) {
                const double identity = i == j,
                             deviator = identity - (i < 3 && j < 3 ? 1.0 / 3 : 0);
                jacobian[i][j] = identity + two_mu * dp / q * (1.5 * deviator - n[i] * n[j]);
            }
            jacobian[i][6] = jacobian[6][i] = n[i];
        }
        jacobian[6][6] = -rate / two_mu * unsaturated;
        if (lanesolve::solve(jacobian, r) != 0) break;
        for (int i = 0; i < 6; ++i) elastic[i] -= r[i];
        dp -= r[6];
    }
    return -1;
}
