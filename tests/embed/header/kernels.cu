// The cases as CUDA or HIP kernels.
#include "../device/block.h"
#include "cases.hpp"

#define CASE(name, ...)                                                                            \
    KERNEL name(void *data, int systems, int n) {                                                  \
        using It = Case<__VA_ARGS__>;                                                              \
        SHARED double workspaces[It::workspaces];                                                  \
        It::run(data, systems, n, BLOCK, THREAD, workspaces, [] { block_barrier(nullptr); });      \
    }
#include "cases.inc"
