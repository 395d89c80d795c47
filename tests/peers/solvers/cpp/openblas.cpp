// OpenBLAS's LAPACK, one call for each system, by columns, on one thread.

#include <algorithm>
#include <vector>

#include "job.h"

template <class T> using Gesv = void(int *, int *, T *, int *, int *, T *, int *, int *);
template <class T> using Getrf = void(int *, int *, T *, int *, int *, int *);
template <class T> using Getri = void(int *, T *, int *, int *, T *, int *, int *);
template <class T>
using Getrs = void(const char *, int *, int *, const T *, int *, int *, T *, int *, int *, size_t);

extern "C" {
Gesv<float> sgesv_;
Gesv<double> dgesv_;
Getrf<float> sgetrf_;
Getrf<double> dgetrf_;
Getri<float> sgetri_;
Getri<double> dgetri_;
Getrs<float> sgetrs_;
Getrs<double> dgetrs_;
void openblas_set_num_threads(int);
char *openblas_get_config();
}

namespace {

template <class T, Gesv<T> gesv, Getrf<T> getrf, Getri<T> getri, Getrs<T> getrs> struct Lapack {
  // LAPACK works in place, and the inputs must survive.
  static T *copy(const void *from, size_t s, size_t size, T *to) {
    std::copy_n(at<T>(from, s, size), size, to);
    return to;
  }

  template <int R> static void solve(const Job &job) {
    int n = job.n, columns = R, info;
    std::vector<T> lu(n * n);
    std::vector<int> pivots(n);
    for (size_t s = 0; s < job.systems; ++s) {
      T *x = copy(job.b, s, n * R, at<T>(job.x, s, n * R));
      gesv(&n, &columns, copy(job.a, s, n * n, lu.data()), &n, pivots.data(), x, &n, &info);
    }
  }

  static void factor(const Job &job) {
    int n = job.n, info;
    for (size_t s = 0; s < job.systems; ++s)
      getrf(&n, &n, copy(job.a, s, n * n, at<T>(job.x, s, n * n)), &n, job.pivots + s * n, &info);
  }

  static void substitute(const Job &job) {
    int n = job.n, columns = 1, info;
    for (size_t s = 0; s < job.systems; ++s) {
      T *x = copy(job.b, s, n, at<T>(job.x, s, n));
      getrs("N", &n, &columns, at<T>(job.a, s, n * n), &n, job.pivots + s * n, x, &n, &info, 1);
    }
  }

  static void inverse(const Job &job) {
    int n = job.n, size = 64 * n, info;
    std::vector<T> work(size);
    std::vector<int> pivots(n);
    for (size_t s = 0; s < job.systems; ++s) {
      T *x = copy(job.a, s, n * n, at<T>(job.x, s, n * n));
      getrf(&n, &n, x, &n, pivots.data(), &info);
      getri(&n, x, &n, pivots.data(), work.data(), &size, &info);
    }
  }
};

} // namespace

extern "C" Routine openblas_routine(Operation operation, size_t bytes) {
  openblas_set_num_threads(1);
  return bytes == sizeof(float)
             ? routine_of<Lapack<float, sgesv_, sgetrf_, sgetri_, sgetrs_>>(operation)
             : routine_of<Lapack<double, dgesv_, dgetrf_, dgetri_, dgetrs_>>(operation);
}

// It names the kernel that OpenBLAS chose for this CPU.
extern "C" const char *openblas_version() { return openblas_get_config(); }
