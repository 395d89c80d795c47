// Each point's Newton loop, with the C++ header inside it.

#include <cstdint>

#include "../header/update.hpp"

extern "C" __attribute__((visibility("default"))) void
plasticity_update(std::int64_t count, const double *strain, const double *p0, double *stress,
                  double *p, std::int32_t *iterations) {
    for (std::int64_t i = 0; i < count; ++i) {
        iterations[i] = update(strain + 6 * i, p0[i], stress + 6 * i, p[i]);
    }
}
