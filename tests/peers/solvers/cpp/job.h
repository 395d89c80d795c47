// The C++ side of src/abi.rs.
#pragma once

#include <cstddef>
#include <cstdint>

// Marks a function that the benchmark looks up by name.
#define EXPORT extern "C" __attribute__((visibility("default")))

enum class Operation { Solve, SolveSix, Factor, Substitute, Inverse };

struct Job {
  size_t n, systems;
  const void *a, *b;
  void *x;
  int32_t *pivots;
};

using Routine = void (*)(const Job &);

// System `s` of an array that has `size` scalars for each.
template <class T> const T *at(const void *array, size_t s, size_t size) {
  return static_cast<const T *>(array) + s * size;
}
template <class T> T *at(void *array, size_t s, size_t size) {
  return static_cast<T *>(array) + s * size;
}

// The routines of `Peer`, a struct with one static function for each operation.
template <class Peer> Routine routine_of(Operation operation) {
  switch (operation) {
  case Operation::Solve: return Peer::template solve<1>;
  case Operation::SolveSix: return Peer::template solve<6>;
  case Operation::Factor: return Peer::factor;
  case Operation::Substitute: return Peer::substitute;
  case Operation::Inverse: return Peer::inverse;
  }
  return nullptr;
}
