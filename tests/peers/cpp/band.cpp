// The rivals of src/sections/band.rs.

#include <algorithm>
#include <vector>

#include "rivalry.h"

template <class T> using Gtsv = void(int *, int *, T *, T *, T *, T *, int *, int *);
template <class T>
using Gbsv = void(int *, int *, int *, int *, T *, int *, int *, T *, int *, int *);

extern "C" {
Gtsv<float> sgtsv_;
Gtsv<double> dgtsv_;
Gbsv<float> sgbsv_;
Gbsv<double> dgbsv_;
}

namespace {

template <class T> T *system_of(void *operand, size_t s, size_t entries) {
  return static_cast<T *>(operand) + s * entries;
}

// LAPACK works in place, and the inputs must survive.
template <class T, Gtsv<T> gtsv> void with_gtsv(const Work &work) {
  int n = work.n, one = 1, info;
  std::vector<T> dl(n), d(n), du(n);
  for (size_t s = 0; s < work.systems; ++s) {
    T *x = system_of<T>(work.x, s, n);
    std::copy_n(system_of<T>(work.y, s, n) + 1, n - 1, dl.data());
    std::copy_n(system_of<T>(work.a, s, n), n, d.data());
    std::copy_n(system_of<T>(work.z, s, n), n - 1, du.data());
    std::copy_n(system_of<T>(work.b, s, n), n, x);
    gtsv(&n, &one, dl.data(), d.data(), du.data(), x, &n, &info);
  }
}

// It has no pivoting, and one division in each step.
template <class T> void with_thomas(const Work &work) {
  const size_t n = work.n;
  std::vector<T> ratios(n);
  for (size_t s = 0; s < work.systems; ++s) {
    const T *dl = system_of<T>(work.y, s, n), *d = system_of<T>(work.a, s, n);
    const T *du = system_of<T>(work.z, s, n), *b = system_of<T>(work.b, s, n);
    T *x = system_of<T>(work.x, s, n), ratio = 0, y = 0;
    for (size_t i = 0; i < n; ++i) {
      const T reciprocal = 1 / (d[i] - dl[i] * ratio);
      ratios[i] = ratio = du[i] * reciprocal;
      x[i] = y = (b[i] - dl[i] * y) * reciprocal;
    }
    for (size_t i = n - 1; i-- > 0;) x[i] = y = x[i] - ratios[i] * y;
  }
}

// The band is symmetric in its widths.
template <class T, Gbsv<T> gbsv> void with_gbsv(const Work &work) {
  int n = work.n, m = work.m, width = m / 2, rows = m + width, one = 1, info;
  std::vector<T> band(rows * n);
  std::vector<int> pivots(n);
  for (size_t s = 0; s < work.systems; ++s) {
    T *x = system_of<T>(work.x, s, n);
    for (int j = 0; j < n; ++j)
      std::copy_n(system_of<T>(work.a, s, m * n) + j * m, m, &band[j * rows + width]);
    std::copy_n(system_of<T>(work.b, s, n), n, x);
    gbsv(&n, &width, &width, &one, band.data(), &rows, pivots.data(), x, &n, &info);
  }
}

} // namespace

#define REAL_RIVAL(name, in_f32, in_f64)                                                           \
  extern "C" __attribute__((visibility("default"))) Rival name(uint32_t scalar, size_t, size_t) {  \
    return scalar == 0 ? Rival(in_f32) : Rival(in_f64);                                            \
  }

REAL_RIVAL(gtsv, (with_gtsv<float, sgtsv_>), (with_gtsv<double, dgtsv_>))
REAL_RIVAL(thomas, with_thomas<float>, with_thomas<double>)
REAL_RIVAL(gbsv, (with_gbsv<float, sgbsv_>), (with_gbsv<double, dgbsv_>))
