// Eigen's routines at one order. They are defined in eigen_routines.h.
#pragma once

#include "job.h"

template <class T, int N> struct EigenPeer {
  template <int R> static void solve(const Job &job);
  static void factor(const Job &job);
  static void substitute(const Job &job);
  static void inverse(const Job &job);
};
