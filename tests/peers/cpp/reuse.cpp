// The rivals of src/sections/reuse.rs.

#include "eigen_routines.h"

namespace {

// x = A b, for the row-major inverse that lanesolve has written.
template <class T, int N> void product(const Job &job) {
  using Inverse = Eigen::Map<const Eigen::Matrix<T, N, N, Eigen::RowMajor>>;
  for (size_t s = 0; s < job.systems; ++s)
    out<T, N, 1>(job.x, s).noalias() = Inverse(at<T>(job.a, s, N * N)) * in<T, N, 1>(job.b, s);
}

// Passes `pick` a zero of the type with this size, and n as a constant.
template <class Pick> Routine for_size(size_t bytes, size_t n, Pick pick) {
  const auto in_type = [&](auto zero) -> Routine {
    switch (n) {
    case 10: return pick(zero, Eigen::fix<10>);
    case 20: return pick(zero, Eigen::fix<20>);
    case 32: return pick(zero, Eigen::fix<32>);
    }
    return nullptr;
  };
  return bytes == sizeof(float) ? in_type(0.0f) : in_type(0.0);
}

} // namespace

EXPORT Routine product_routine(Operation, size_t bytes, size_t n) {
  return for_size(bytes, n, [](auto zero, auto order) -> Routine {
    return product<decltype(zero), decltype(order)::value>;
  });
}

EXPORT Routine lu_routine(Operation operation, size_t bytes, size_t n) {
  return for_size(bytes, n, [=](auto zero, auto order) -> Routine {
    using Peer = EigenPeer<decltype(zero), decltype(order)::value>;
    return operation == Operation::Factor ? Peer::factor : Peer::substitute;
  });
}
