// The search among the routines of a fixed-size peer.
#pragma once

#include "job.h"

template <int... N> struct Orders {};

template <template <class, int> class Peer, class T, int... Solve, int... Every>
Routine fixed_size(Operation operation, size_t n, Orders<Solve...>, Orders<Every...>) {
  Routine found = nullptr;
  if (operation == Operation::Solve)
    ((found = n == Solve ? Peer<T, Solve>::template solve<1> : found), ...);
  else
    ((found = n == Every ? routine_of<Peer<T, Every>>(operation) : found), ...);
  return found;
}

// Null if `Peer` is not compiled for this order. build.rs defines the lists.
template <template <class, int> class Peer>
Routine fixed_size(Operation operation, size_t bytes, size_t n) {
  Orders<SOLVE_ORDERS> solve;
  Orders<OPERATION_ORDERS> every;
  return bytes == sizeof(float) ? fixed_size<Peer, float>(operation, n, solve, every)
                                : fixed_size<Peer, double>(operation, n, solve, every);
}
