// The rivals of the sections in src/sections/qr.rs. None of them finds a rank or a residual.

#include <algorithm>
#include <cmath>

#include "rivalry.h"

extern "C" {
void sgeqr2_(const int *, const int *, float *, const int *, float *, float *, int *);
void dgeqr2_(const int *, const int *, double *, const int *, double *, double *, int *);
void sgels_(const char *, const int *, const int *, const int *, float *, const int *, float *,
            const int *, float *, const int *, int *, size_t);
void dgels_(const char *, const int *, const int *, const int *, double *, const int *, double *,
            const int *, double *, const int *, int *, size_t);
}

namespace {

// These are the routines that HouseholderQR runs at such sizes. The class itself also instantiates
// its blocked code, which takes minutes and gigabytes to compile.
template <class T, int M, int N> struct WithEigen {
  using Matrix = Eigen::Matrix<T, M, N>;
  using Vector = Eigen::Matrix<T, N, 1>;

  static void triangulate(Matrix &a, Vector &tau) {
    T spare[N];
    Eigen::internal::householder_qr_inplace_unblocked(a, tau, spare);
  }

  static void factor(const Work &work, size_t s) {
    Matrix a = matrix<T, M, N>(work.a, s);
    Vector tau;
    triangulate(a, tau);
    matrix<T, M, N>(work.x, s) = a;
    matrix<T, N, 1>(work.y, s) = tau;
  }

  static void solve(const Work &work, size_t s) {
    Matrix a = matrix<T, M, N>(work.a, s);
    Eigen::Matrix<T, M, 1> b = matrix<T, M, 1>(work.b, s);
    Vector tau;
    T spare;
    triangulate(a, tau);
    for (int k = 0; k < N; ++k)
      b.tail(M - k).applyHouseholderOnTheLeft(a.col(k).tail(M - k - 1), tau(k), &spare);
    Vector x = b.template head<N>();
    a.template topRows<N>().template triangularView<Eigen::Upper>().solveInPlace(x);
    matrix<T, N, 1>(work.x, s) = x;
  }
};

template <class T, int M, int N> struct WithOpenBlas {
  // At these sizes `geqrf` only calls `geqr2`, after asking for a block size.
  static void factor(const Work &work, size_t s) {
    auto a = matrix<T, M, N>(work.x, s);
    a = matrix<T, M, N>(work.a, s);
    T *tau = matrix<T, N, 1>(work.y, s).data(), spare[N];
    int m = M, n = N, info;
    if constexpr (sizeof(T) == 4)
      sgeqr2_(&m, &n, a.data(), &m, tau, spare, &info);
    else
      dgeqr2_(&m, &n, a.data(), &m, tau, spare, &info);
  }

  static void solve(const Work &work, size_t s) {
    Eigen::Matrix<T, M, N> a = matrix<T, M, N>(work.a, s);
    Eigen::Matrix<T, M, 1> b = matrix<T, M, 1>(work.b, s);
    T spare[2 * N];
    int m = M, n = N, one = 1, size = 2 * N, info;
    if constexpr (sizeof(T) == 4)
      sgels_("N", &m, &n, &one, a.data(), &m, b.data(), &m, spare, &size, &info, 1);
    else
      dgels_("N", &m, &n, &one, a.data(), &m, b.data(), &m, spare, &size, &info, 1);
    matrix<T, N, 1>(work.x, s) = b.template head<N>();
  }
};

// Golub and Van Loan's Algorithms 5.2.1 and 5.3.2. It works on a copy by rows, so that the compiler
// can vectorise the inner loops without reordering a sum. A right-hand side is one more column.
template <class T, int M, int N> struct Textbook {
  template <int COLUMNS> static void triangulate(T (&a)[M][COLUMNS], T *tau) {
    for (int k = 0; k < N; ++k) {
      T later = 0, w[COLUMNS];
      for (int i = k + 1; i < M; ++i) later += a[i][k] * a[i][k];
      tau[k] = 0;
      if (later == 0) continue;
      const T beta = -std::copysign(std::sqrt(a[k][k] * a[k][k] + later), a[k][k]);
      const T reciprocal = 1 / (a[k][k] - beta);
      tau[k] = (beta - a[k][k]) / beta, a[k][k] = beta;
      for (int j = k + 1; j < COLUMNS; ++j) w[j] = a[k][j];
      for (int i = k + 1; i < M; ++i) {
        a[i][k] *= reciprocal;
        for (int j = k + 1; j < COLUMNS; ++j) w[j] += a[i][k] * a[i][j];
      }
      for (int j = k + 1; j < COLUMNS; ++j) w[j] *= tau[k], a[k][j] -= w[j];
      for (int i = k + 1; i < M; ++i)
        for (int j = k + 1; j < COLUMNS; ++j) a[i][j] -= a[i][k] * w[j];
    }
  }

  static void factor(const Work &work, size_t s) {
    T a[M][N];
    Eigen::Map<Eigen::Matrix<T, M, N, Eigen::RowMajor>> copy(&a[0][0]);
    copy = matrix<T, M, N>(work.a, s);
    triangulate(a, matrix<T, N, 1>(work.y, s).data());
    matrix<T, M, N>(work.x, s) = copy;
  }

  static void solve(const Work &work, size_t s) {
    T a[M][N + 1], tau[N], *x = matrix<T, N, 1>(work.x, s).data();
    for (int i = 0; i < M; ++i) {
      for (int j = 0; j < N; ++j) a[i][j] = matrix<T, M, N>(work.a, s)(i, j);
      a[i][N] = matrix<T, M, 1>(work.b, s)(i);
    }
    triangulate(a, tau);
    for (int j = N - 1; j >= 0; --j) {
      x[j] = a[j][N] / a[j][j];
      for (int i = 0; i < j; ++i) a[i][N] -= a[i][j] * x[j];
    }
  }
};

template <void (*ONE)(const Work &, size_t)> struct Each {
  static void run(const Work &work) {
    for (size_t s = 0; s < work.systems; ++s) ONE(work, s);
  }
};

} // namespace

#define RIVALS(name, Of)                                                                           \
  template <class T, int N> using Factor##Of = Each<Of<T, N, N>::factor>;                          \
  template <class T, int N> using Square##Of = Each<Of<T, N, N>::solve>;                           \
  template <class T, int N> using Tall##Of = Each<Of<T, 2 * N, N>::solve>;                         \
  RIVAL(name##_factor, Factor##Of, false, 3, 8, 16, 32)                                            \
  RIVAL(name##_square, Square##Of, false, 3, 8, 16, 32)                                            \
  RIVAL(name##_tall, Tall##Of, false, 3, 8)

RIVALS(eigen, WithEigen)
RIVALS(openblas, WithOpenBlas)
RIVALS(textbook, Textbook)
