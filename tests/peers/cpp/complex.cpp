// The rivals of the section for complex LU in src/sections/methods.rs.

#include <algorithm>
#include <cmath>

#include "rivalry.h"

extern "C" {
void cgesv_(const int *, const int *, void *, const int *, int *, void *, const int *, int *);
void zgesv_(const int *, const int *, void *, const int *, int *, void *, const int *, int *);
}

namespace {

template <class T, int N> struct WithEigen {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s)
      matrix<T, N, 1>(work.x, s) =
          matrix<T, N, N>(work.a, s).partialPivLu().solve(matrix<T, N, 1>(work.b, s));
  }
};

template <class T, int N> struct WithOpenBlas {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s) {
      Eigen::Matrix<T, N, N> a = matrix<T, N, N>(work.a, s);
      auto x = matrix<T, N, 1>(work.x, s);
      x = matrix<T, N, 1>(work.b, s);
      int n = N, one = 1, pivots[N], info;
      (sizeof(T) == 8 ? cgesv_ : zgesv_)(&n, &one, a.data(), &n, pivots, x.data(), &n, &info);
    }
  }
};

// By columns, with b as one more of them.
template <class T, int N> struct Textbook {
  static void run(const Work &work) {
    const auto size = [](T z) { return std::abs(z.real()) + std::abs(z.imag()); };
    for (size_t s = 0; s < work.systems; ++s) {
      T a[N + 1][N], *x = a[N];
      std::copy_n(matrix<T, N, N>(work.a, s).data(), N * N, &a[0][0]);
      std::copy_n(matrix<T, N, 1>(work.b, s).data(), N, x);
      for (int k = 0; k < N; ++k) {
        int p = k;
        for (int i = k + 1; i < N; ++i) p = size(a[k][i]) > size(a[k][p]) ? i : p;
        for (int j = k; j <= N; ++j) std::swap(a[j][k], a[j][p]);
        a[k][k] = T(1) / a[k][k];
        for (int i = k + 1; i < N; ++i) a[k][i] *= a[k][k];
        for (int j = k + 1; j <= N; ++j)
          for (int i = k + 1; i < N; ++i) a[j][i] -= a[k][i] * a[j][k];
      }
      for (int k = N - 1; k >= 0; --k) {
        x[k] *= a[k][k];
        for (int i = 0; i < k; ++i) x[i] -= a[k][i] * x[k];
      }
      std::copy_n(x, N, matrix<T, N, 1>(work.x, s).data());
    }
  }
};

} // namespace

RIVAL(eigen, WithEigen, true, 3, 4, 8, 16, 32)
RIVAL(openblas, WithOpenBlas, true, 3, 4, 8, 16, 32)
RIVAL(textbook, Textbook, true, 3, 4, 8, 16, 32)
