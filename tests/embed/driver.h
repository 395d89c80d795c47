/* The CUDA driver, loaded by hand so that no toolkit is needed. */
#include "expect.h"

#include <dlfcn.h>

static void *driver;

static void (*symbol(const char *name))(void) {
    void (*function)(void);
    void *address = dlsym(driver, name);
    EXPECT(address);
    memcpy(&function, &address, sizeof function);
    return function;
}

#define CUDA(name, types, ...) EXPECT(((int(*) types)symbol(name))(__VA_ARGS__) == 0)

/* Loads it, and makes the primary context of the first GPU current. */
static void open_driver(void) {
    void *context;
    EXPECT(driver = dlopen("libcuda.so.1", RTLD_NOW));
    CUDA("cuInit", (unsigned), 0);
    CUDA("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CUDA("cuCtxSetCurrent", (void *), context);
}
