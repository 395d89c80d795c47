// The baseline: each point's Newton loop, with Eigen's fixed-size LU inside it.

#include <Eigen/Dense>
#include <cmath>
#include <cstdint>

namespace {

using Tensor = Eigen::Matrix<double, 6, 1>;
using Tangent = Eigen::Matrix<double, 6, 6>;

constexpr double young = 200000, poisson = 0.3;
constexpr double two_mu = young / (1 + poisson), bulk = young / (3 * (1 - 2 * poisson));
constexpr double initial_yield = 250, saturation = 200, rate = 1000;
constexpr double tolerance = 1e-14;
constexpr int max_iterations = 20;

const Tensor m = (Tensor() << 1, 1, 1, 0, 0, 0).finished();
const Tangent deviator = Tangent::Identity() - m * m.transpose() / 3;

// Returns the number of iterations, or -1.
int update(const Tensor &trial, double p0, double *stress, double &p) {
    Tensor elastic = trial;
    double dp = 0;
    for (int iteration = 0; iteration <= max_iterations; ++iteration) {
        const double trace = elastic.head<3>().sum();
        const Tensor s = two_mu * (elastic - trace / 3 * m);
        const double q = std::sqrt(1.5 * s.squaredNorm());
        const Tensor n = 1.5 / q * s;
        const double unsaturated = saturation * std::exp(-rate * (p0 + dp));

        Eigen::Matrix<double, 7, 1> r;
        r << elastic - trial + dp * n, (q - (initial_yield + saturation - unsaturated)) / two_mu;
        if ((iteration == 0 && r[6] <= tolerance) || (r.array().abs() <= tolerance).all()) {
            Tensor::Map(stress) = s + bulk * trace * m;
            p = p0 + dp;
            return iteration;
        }

        Eigen::Matrix<double, 7, 7> jacobian;
        jacobian.topLeftCorner<6, 6>() =
            Tangent::Identity() + two_mu * dp / q * (1.5 * deviator - n.lazyProduct(n.transpose()));
        jacobian.topRightCorner<6, 1>() = n;
        jacobian.bottomLeftCorner<1, 6>() = n.transpose();
        jacobian(6, 6) = -rate / two_mu * unsaturated;
        const Eigen::Matrix<double, 7, 1> delta = jacobian.partialPivLu().solve(r);
        elastic -= delta.head<6>();
        dp -= delta[6];
    }
    return -1;
}

} // namespace

extern "C" __attribute__((visibility("default"))) void
plasticity_update(std::int64_t count, const double *strain, const double *p0, double *stress,
                  double *p, std::int32_t *iterations) {
    for (std::int64_t i = 0; i < count; ++i)
        iterations[i] = update(Tensor::Map(strain + 6 * i), p0[i], stress + 6 * i, p[i]);
}
