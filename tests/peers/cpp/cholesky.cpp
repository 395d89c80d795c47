// The rivals of the section for Cholesky in src/sections/methods.rs.

#include <algorithm>
#include <cmath>

#include "rivalry.h"

extern "C" {
void sposv_(const char *, const int *, const int *, float *, const int *, float *, const int *,
            int *, size_t);
void dposv_(const char *, const int *, const int *, double *, const int *, double *, const int *,
            int *, size_t);
}

namespace {

template <class T, int N> struct WithEigen {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s)
      matrix<T, N, 1>(work.x, s) =
          matrix<T, N, N>(work.a, s).llt().solve(matrix<T, N, 1>(work.b, s));
  }
};

template <class T, int N> struct WithOpenBlas {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s) {
      Eigen::Matrix<T, N, N> a = matrix<T, N, N>(work.a, s);
      auto x = matrix<T, N, 1>(work.x, s);
      x = matrix<T, N, 1>(work.b, s);
      int n = N, one = 1, info;
      if constexpr (sizeof(T) == 4)
        sposv_("L", &n, &one, a.data(), &n, x.data(), &n, &info, 1);
      else
        dposv_("L", &n, &one, a.data(), &n, x.data(), &n, &info, 1);
    }
  }
};

// By columns, so that the compiler can vectorise the inner loops.
template <class T, int N> struct Textbook {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s) {
      T l[N][N], x[N];
      std::copy_n(matrix<T, N, N>(work.a, s).data(), N * N, &l[0][0]);
      std::copy_n(matrix<T, N, 1>(work.b, s).data(), N, x);
      for (int j = 0; j < N; ++j) {
        for (int p = 0; p < j; ++p)
          for (int i = j; i < N; ++i) l[j][i] -= l[p][i] * l[p][j];
        l[j][j] = 1 / std::sqrt(l[j][j]);
        x[j] *= l[j][j];
        for (int i = j + 1; i < N; ++i) l[j][i] *= l[j][j], x[i] -= l[j][i] * x[j];
      }
      for (int j = N - 1; j >= 0; --j) {
        for (int i = j + 1; i < N; ++i) x[j] -= l[j][i] * x[i];
        x[j] *= l[j][j];
      }
      std::copy_n(x, N, matrix<T, N, 1>(work.x, s).data());
    }
  }
};

} // namespace

RIVAL(eigen, WithEigen, false, 3, 4, 6, 8, 12, 16, 32)
RIVAL(openblas, WithOpenBlas, false, 3, 4, 6, 8, 12, 16, 32)
RIVAL(textbook, Textbook, false, 3, 4, 6, 8, 12, 16, 32)
