// Intel MKL's routines for batches, on one thread, by columns. They work in place, so each copies a
// chunk that stays in the cache, and solves there.

#include <algorithm>
#include <memory>

#include <mkl.h>

#include "job.h"

namespace {

constexpr size_t CHUNK_BYTES = 128 << 10;

// Passes `solve` the first system of each chunk and their number, with room for A and for b.
template <class T, class Solve> void in_chunks(const Job &job, Solve solve) {
  const size_t n = job.n, most = std::max<size_t>(CHUNK_BYTES / (n * n * sizeof(T)) / 16, 1) * 16;
  const std::unique_ptr<T, void (*)(void *)> room(
      static_cast<T *>(mkl_malloc(most * n * (n + 1) * sizeof(T), 64)), mkl_free);
  for (size_t s = 0; s < job.systems; s += most)
    solve(s, MKL_INT(std::min(most, job.systems - s)), room.get(), room.get() + most * n * n);
}

template <class T, auto getrf, auto getrs> void batch(const Job &job) {
  const MKL_INT n = job.n, square = n * n, one = 1;
  in_chunks<T>(job, [&](size_t s, MKL_INT count, T *lu, T *spare) {
    MKL_INT *pivots = reinterpret_cast<MKL_INT *>(spare), info[count];
    T *x = at<T>(job.x, s, n);
    std::copy_n(at<T>(job.a, s, square), count * square, lu);
    std::copy_n(at<T>(job.b, s, n), count * n, x);
    getrf(&n, &n, lu, &n, &square, pivots, &n, &count, info);
    getrs("N", &n, &one, lu, &n, &square, pivots, &n, x, &n, &n, &count, info);
  });
}

// The compact routines do not pivot.
template <class T, auto pack, auto unpack, auto getrf, auto trsm> void compact(const Job &job) {
  const MKL_INT n = job.n;
  const MKL_COMPACT_PACK format = mkl_get_format_compact();
  in_chunks<T>(job, [&](size_t s, MKL_INT count, T *lu, T *y) {
    const T *a[count], *b[count];
    T *x[count];
    for (MKL_INT i = 0; i < count; ++i)
      a[i] = at<T>(job.a, s + i, n * n), b[i] = at<T>(job.b, s + i, n),
      x[i] = at<T>(job.x, s + i, n);
    MKL_INT info;
    pack(MKL_COL_MAJOR, n, n, a, n, lu, n, format, count);
    pack(MKL_COL_MAJOR, n, 1, b, n, y, n, format, count);
    getrf(MKL_COL_MAJOR, n, n, lu, n, &info, format, count);
    trsm(MKL_COL_MAJOR, MKL_LEFT, MKL_LOWER, MKL_NOTRANS, MKL_UNIT, n, 1, 1, lu, n, y, n, format,
         count);
    trsm(MKL_COL_MAJOR, MKL_LEFT, MKL_UPPER, MKL_NOTRANS, MKL_NONUNIT, n, 1, 1, lu, n, y, n, format,
         count);
    unpack(MKL_COL_MAJOR, n, 1, x, n, y, n, format, count);
  });
}

} // namespace

EXPORT Routine batch_routine(Operation, size_t bytes, size_t) {
  if (bytes == sizeof(float)) return batch<float, sgetrf_batch_strided, sgetrs_batch_strided>;
  return batch<double, dgetrf_batch_strided, dgetrs_batch_strided>;
}

EXPORT Routine compact_routine(Operation, size_t bytes, size_t) {
  if (bytes == sizeof(float))
    return compact<float, mkl_sgepack_compact, mkl_sgeunpack_compact, mkl_sgetrfnp_compact,
                   mkl_strsm_compact>;
  return compact<double, mkl_dgepack_compact, mkl_dgeunpack_compact, mkl_dgetrfnp_compact,
                 mkl_dtrsm_compact>;
}
