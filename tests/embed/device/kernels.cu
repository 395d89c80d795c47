// The cases as CUDA or HIP kernels.
#include "block.h"
#include "cases.h"

#define CASE(name, T, fT, N, LANES, THREADS, CALL, JOIN)                                           \
    KERNEL name(void *data, int systems, int n) {                                                  \
        SHARED double workspaces[WORKSPACES(N, LANES, THREADS)];                                   \
        name##_thread(data, systems, n, BLOCK, THREAD, workspaces);                                \
    }
#include "cases.inc"
