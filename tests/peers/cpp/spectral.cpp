// The rivals of src/sections/spectral.rs, for square matrices of doubles. Each allocates its
// workspace once for a call.

#include <algorithm>
#include <vector>

#include "rivalry.h"

extern "C" {
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *, size_t, size_t);
void dsyevd_(const char *, const char *, const int *, double *, const int *, double *, double *,
             const int *, int *, const int *, int *, size_t, size_t);
void dgesvd_(const char *, const char *, const int *, const int *, double *, const int *, double *,
             double *, const int *, double *, const int *, double *, const int *, int *, size_t,
             size_t);
void dgesdd_(const char *, const int *, const int *, double *, const int *, double *, double *,
             const int *, double *, const int *, double *, const int *, int *, int *, size_t);
}

namespace {

double *at(void *operand, size_t s, size_t len) { return static_cast<double *>(operand) + s * len; }

template <int N> using Square = Eigen::Matrix<double, N, N>;

template <int N> auto square(const Work &work, void *operand, size_t s) {
  return Eigen::Map<Square<N>>(at(operand, s, work.n * work.n), work.n, work.n);
}

template <int N> auto values(const Work &work, size_t s) {
  return Eigen::Map<Eigen::Matrix<double, N, 1>>(at(work.x, s, work.n), work.n);
}

template <int N, bool IS_DIRECT = false> void eigen_eigh(const Work &work) {
  Eigen::SelfAdjointEigenSolver<Square<N>> solver(work.n);
  Square<N> a;
  for (size_t s = 0; s < work.systems; ++s) {
    a = square<N>(work, work.a, s);
    if constexpr (IS_DIRECT)
      solver.computeDirect(a);
    else
      solver.compute(a);
    values<N>(work, s) = solver.eigenvalues();
    square<N>(work, work.y, s) = solver.eigenvectors();
  }
}

template <int N> void eigen_svd(const Work &work) {
  Eigen::JacobiSVD<Square<N>, Eigen::NoQRPreconditioner> solver(
      work.n, work.n, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Square<N> a;
  for (size_t s = 0; s < work.systems; ++s) {
    solver.compute(a = square<N>(work, work.a, s));
    values<N>(work, s) = solver.singularValues();
    square<N>(work, work.y, s) = solver.matrixU();
    square<N>(work, work.z, s) = solver.matrixV().transpose();
  }
}

// More than any of the four routines asks for at n = 64.
constexpr int WORDS = 1 << 15;
double words[WORDS];
int integers[WORDS];

template <bool DIVIDES> void lapack_eigh(const Work &work) {
  int n = work.n, info;
  for (size_t s = 0; s < work.systems; ++s) {
    double *v = at(work.y, s, n * n), *x = at(work.x, s, n);
    std::copy_n(at(work.a, s, n * n), n * n, v);
    if (DIVIDES)
      dsyevd_("V", "L", &n, v, &n, x, words, &WORDS, integers, &WORDS, &info, 1, 1);
    else
      dsyev_("V", "L", &n, v, &n, x, words, &WORDS, &info, 1, 1);
  }
}

template <bool DIVIDES> void lapack_svd(const Work &work) {
  int n = work.n, info;
  std::vector<double> copy(n * n);
  for (size_t s = 0; s < work.systems; ++s) {
    double *a = copy.data(), *x = at(work.x, s, n);
    double *u = at(work.y, s, n * n), *vh = at(work.z, s, n * n);
    std::copy_n(at(work.a, s, n * n), n * n, a);
    if (DIVIDES)
      dgesdd_("S", &n, &n, a, &n, x, u, &n, vh, &n, words, &WORDS, integers, &info, 1);
    else
      dgesvd_("S", "S", &n, &n, a, &n, x, u, &n, vh, &n, words, &WORDS, &info, 1, 1);
  }
}

} // namespace

#define EXPORT(name, ...)                                                                          \
  extern "C" __attribute__((visibility("default"))) Rival name(uint32_t scalar, size_t m,          \
                                                               size_t n) {                         \
    return scalar == 1 && m == n ? Rival(__VA_ARGS__) : nullptr;                                   \
  }

// Eigen's matrices have a fixed size up to order 8.
#define BY_ORDER(of)                                                                               \
  n == 2   ? Rival(of<2>)                                                                          \
  : n == 3 ? Rival(of<3>)                                                                          \
  : n == 4 ? Rival(of<4>)                                                                          \
  : n == 8 ? Rival(of<8>)                                                                          \
           : Rival(of<Eigen::Dynamic>)

EXPORT(iterative_eigh, BY_ORDER(eigen_eigh))
EXPORT(direct_eigh, n == 3 ? Rival(eigen_eigh<3, true>) : nullptr)
EXPORT(jacobi_svd, BY_ORDER(eigen_svd))
EXPORT(syev, lapack_eigh<false>)
EXPORT(syevd, lapack_eigh<true>)
EXPORT(gesvd, lapack_svd<false>)
EXPORT(gesdd, lapack_svd<true>)
