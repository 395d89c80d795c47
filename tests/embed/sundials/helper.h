/* A SUNDIALS memory helper over the CUDA driver. */
#include "../driver.h"

#include <sundials/sundials_memory.h>

static int allocate(SUNMemoryHelper helper, SUNMemory *memory, size_t bytes, SUNMemoryType type,
                    void *queue) {
    (void)helper, (void)queue;
    EXPECT(type == SUNMEMTYPE_DEVICE && (*memory = calloc(1, sizeof **memory)));
    CUDA("cuMemAlloc_v2", (void **, size_t), &(*memory)->ptr, bytes);
    return 0;
}

static int release(SUNMemoryHelper helper, SUNMemory memory, void *queue) {
    (void)helper, (void)queue;
    CUDA("cuMemFree_v2", (void *), memory->ptr);
    free(memory);
    return 0;
}

static SUNMemoryHelper new_helper(SUNContext context) {
    SUNMemoryHelper helper = SUNMemoryHelper_NewEmpty(context);
    helper->ops->alloc = allocate, helper->ops->dealloc = release;
    return helper;
}
