// What no solver can avoid: moving its operands, and doing its multiply-adds.

#include "job.h"

namespace {

#if defined(__AVX512F__)
constexpr size_t VECTOR_BYTES = 64;
#elif defined(__AVX__)
constexpr size_t VECTOR_BYTES = 32;
#else
constexpr size_t VECTOR_BYTES = 16;
#endif

// Reads every input once and writes every output once, in the order that a solver would.
// Jobs have a multiple of GROUP systems, whose operands are therefore whole vectors.
template <class T> struct MemoryPass {
  static constexpr size_t GROUP = 16;
  using Bits [[gnu::vector_size(VECTOR_BYTES), gnu::aligned(1), gnu::may_alias]] = uint64_t;

  // One array, as far as it has been visited.
  struct Stream {
    Bits *next;
    size_t vectors;

    Stream(const void *array, size_t bytes)
        : next((Bits *)array), vectors(GROUP * bytes / VECTOR_BYTES) {}

    void read(Bits &sum) {
#pragma GCC unroll 4
      for (size_t i = 0; i < vectors; ++i) sum ^= *next++;
    }

    void write(const Bits &sum) {
      for (size_t i = 0; i < vectors; ++i) *next++ = sum;
    }
  };

  static void pass(const Job &job, size_t b_columns, size_t x_columns, bool pivots_in,
                   bool pivots_out) {
    const size_t column = job.n * sizeof(T), rows = job.n * sizeof(int32_t);
    Stream a(job.a, job.n * column), b(job.b, b_columns * column), x(job.x, x_columns * column);
    Stream in(job.pivots, pivots_in * rows), out(job.pivots, pivots_out * rows);
    for (size_t s = 0; s + GROUP <= job.systems; s += GROUP) {
      Bits sum = {};
      a.read(sum), b.read(sum), in.read(sum);
      x.write(sum), out.write(sum);
    }
  }

  template <int R> static void solve(const Job &job) { pass(job, R, R, false, false); }
  static void factor(const Job &job) { pass(job, 0, job.n, false, true); }
  static void substitute(const Job &job) { pass(job, 1, 1, true, false); }
  static void inverse(const Job &job) { pass(job, 0, job.n, false, false); }
};

// The multiply-adds of a solve, in enough independent chains to fill the pipelines.
template <class T> void fma_peak(const Job &job) {
  using Vector [[gnu::vector_size(VECTOR_BYTES)]] = T;
  constexpr size_t CHAINS = 12, LANES = VECTOR_BYTES / sizeof(T);
  const size_t n = job.n, each = (n - 1) * n * (2 * n - 1) / 6 + n * (n - 1);
  // Each chain tends to a fixed point, which the compiler cannot know.
  const Vector factor = Vector{} + *at<T>(job.a, 0, 0) / 4;
  Vector chains[CHAINS];
  for (size_t c = 0; c < CHAINS; ++c) chains[c] = factor + T(c);
  for (size_t step = job.systems * each / (CHAINS * LANES); step > 0; --step)
#pragma GCC unroll 12
    for (Vector &chain : chains) chain = chain * factor + 1;
  Vector sum = {};
  for (const Vector &chain : chains) sum += chain;
  for (size_t lane = 0; lane < LANES; ++lane) *at<T>(job.x, lane, 1) = sum[lane];
}

} // namespace

extern "C" Routine memory_routine(Operation operation, size_t bytes) {
  return bytes == sizeof(float) ? routine_of<MemoryPass<float>>(operation)
                                : routine_of<MemoryPass<double>>(operation);
}

extern "C" Routine fma_routine(Operation operation, size_t bytes) {
  if (operation != Operation::Solve) return nullptr;
  return bytes == sizeof(float) ? fma_peak<float> : fma_peak<double>;
}
