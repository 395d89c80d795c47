// Finds Eigen's routines, without instantiating them.

#include <Eigen/src/Core/util/Macros.h>

#include "eigen.h"
#include "peer.h"

extern "C" Routine eigen_routine(Operation operation, size_t bytes, size_t n) {
  return fixed_size<EigenPeer>(operation, bytes, n);
}

#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)

extern "C" const char *eigen_version() {
  return "Eigen " TEXT(EIGEN_WORLD_VERSION) "." TEXT(EIGEN_MAJOR_VERSION) "." TEXT(
      EIGEN_MINOR_VERSION) ", g++ " __VERSION__;
}
