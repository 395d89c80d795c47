/* Loads the library as a plugin. No worker outlives lanesolve_close, so dlclose is safe after it,
 * and so is the exit of a thread that used the library before it was unloaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <lanesolve.h>

#define FUNCTIONS(X)                                                                               \
    X(lanesolve_open) X(lanesolve_set_threads) X(lanesolve_solve_f64) X(lanesolve_describe)        \
    X(lanesolve_last_error) X(lanesolve_close)
#define DECLARE(name) __typeof__(name) *name;
#define LOOK_UP(name) *(void **)&loaded.name = dlsym(library, #name);

static struct { FUNCTIONS(DECLARE) } loaded;

#define lanesolve_open(...) loaded.lanesolve_open(__VA_ARGS__)
#define lanesolve_set_threads(...) loaded.lanesolve_set_threads(__VA_ARGS__)
#define lanesolve_solve_f64(...) loaded.lanesolve_solve_f64(__VA_ARGS__)
#define lanesolve_last_error() loaded.lanesolve_last_error()
#include "batch.h"

static const char *path;

static void *use_library(void *unused) {
    lanesolve_device *first = open_host(0), *second = open_host(0), *with_two = open_host(2);
    EXPECT(solve(first, batches, 3) == 3 && solve(with_two, batches, 2) == 2);
    loaded.lanesolve_close(with_two);
    EXPECT(workers_seen - workers_ended == 2);
    /* Handles share the default workers, which end with the last one. */
    loaded.lanesolve_close(first);
    EXPECT(solve(second, batches, 3) == 3);
    /* Each of these leaves text in thread-local memory. */
    REFUSED(lanesolve_set_threads(NULL, 1), "null");
    EXPECT(loaded.lanesolve_describe(second));
    loaded.lanesolve_close(second);
    EXPECT(workers_seen == workers_ended);
    return unused;
}

static void on_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, body, argument) && !pthread_join(thread, NULL));
}

/* Uses the library on this thread, or on another that ends before it is unloaded. */
static void *load_and_unload(void *uses_another_thread) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) fprintf(stderr, "%s\n", dlerror()), exit(1);
    FUNCTIONS(LOOK_UP)
    if (uses_another_thread) on_thread(use_library, NULL);
    else use_library(NULL);
    EXPECT(dlclose(library) == 0);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    path = argv[1];
    set_up(1);
    setenv("LANESOLVE_THREADS", "3", 1);
    for (int round = 0; round < 100; round++) {
        on_thread(load_and_unload, NULL);
        load_and_unload(&round);
        EXPECT(!dlopen(path, RTLD_NOW | RTLD_NOLOAD)); /* it really was unmapped */
    }
    load_and_unload(NULL);
    puts("all calls behaved");
}
