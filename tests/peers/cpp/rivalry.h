// The C++ side of src/rivalry.rs.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include <Eigen/Dense>

// Packed systems, each by columns. An operand that the operation lacks is null.
struct Work {
  size_t m, n, systems;
  void *a, *b, *x, *y, *z, *pivots, *status;
};

using Rival = void (*)(const Work &);

// System `s` of an operand that has R x C entries.
template <class T, int R, int C> auto matrix(void *operand, size_t s) {
  return Eigen::Map<Eigen::Matrix<T, R, C>>(static_cast<T *>(operand) + s * R * C);
}

// A list of the values of n that a rival is compiled for.
template <int... N> struct Orders {};

// `Of<T, N>::run`, for the real or the complex T that `scalar` numbers.
template <template <class, int> class Of, bool IS_COMPLEX, int... N>
Rival rival(uint32_t scalar, size_t n, Orders<N...>) {
  using Single = std::conditional_t<IS_COMPLEX, std::complex<float>, float>;
  using Double = std::conditional_t<IS_COMPLEX, std::complex<double>, double>;
  Rival found = nullptr;
  if (scalar / 2 == IS_COMPLEX)
    ((found = n != N ? found : scalar % 2 ? Of<Double, N>::run : Of<Single, N>::run), ...);
  return found;
}

// Exports the rival `Of` under `name`, for these values of n.
#define RIVAL(name, Of, is_complex, ...)                                                           \
  extern "C" __attribute__((visibility("default"))) Rival name(uint32_t scalar, size_t,            \
                                                               size_t n) {                         \
    return rival<Of, is_complex>(scalar, n, Orders<__VA_ARGS__>());                                \
  }
