/* Runs CPU kernels without the runtime, and prints a digest of each call's results.
 *
 * calls.h defines KERNELS, a list of KERNEL(symbol), and CALLS, the rows of the table below. Two
 * machines that are given the same tasks must print the same lines. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

typedef void entry(const uint64_t *args, uint32_t first, uint32_t end, uint32_t rank, void *shared);

#define KERNEL(symbol) entry symbol;
KERNELS
#undef KERNEL

/* The linker must find every kernel, called or not. */
#define KERNEL(symbol) symbol,
entry *const kernels[] = {KERNELS};

static const struct call {
    const char *label, *task;
    entry *kernel;
    uint32_t code, bytes, n, block_systems, shared_bytes, scratch;
} calls[] = {CALLS};

/* More than a vector, and no multiple of one. */
enum { SYSTEMS = 5, SINGULAR = 3, UNTILED = 62 };

struct view {
    char *data;
    size_t bytes, entries, columns;
    int is_struct_of_arrays;
};

static uint32_t next(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 40);
}

static void *allocate(size_t bytes) {
    void *memory = aligned_alloc(64, bytes / 64 * 64 + 64);
    if (!memory) abort();
    return memset(memory, 0, bytes);
}

static struct view view(size_t bytes, size_t rows, size_t columns, int is_struct_of_arrays) {
    size_t entries = rows * columns;
    char *data = allocate(SYSTEMS * entries * bytes);
    return (struct view){data, bytes, entries, columns, is_struct_of_arrays};
}

static void *at(struct view v, size_t system, size_t entry) {
    size_t index = v.is_struct_of_arrays ? entry * SYSTEMS + system : system * v.entries + entry;
    return v.data + index * v.bytes;
}

/* Every number is exact in both types. */
static void fill(struct view v, uint64_t *state) {
    for (size_t s = 0; s < SYSTEMS; s++)
        for (size_t e = 0; e < v.entries; e++) {
            double value = s == SINGULAR ? 0 : next(state) * 0x1p-23 - 1;
            if (v.bytes == 8) *(double *)at(v, s, e) = value;
            else *(float *)at(v, s, e) = (float)value;
        }
}

static uint64_t *pass(uint64_t *arg, struct view v) {
    uint64_t step = v.is_struct_of_arrays ? SYSTEMS : 1;
    uint64_t system = v.is_struct_of_arrays ? 1 : v.entries;
    uint64_t args[] = {(uintptr_t)v.data, UNTILED, 0, system, v.columns * step, step};
    return (uint64_t *)memcpy(arg, args, sizeof args) + 6;
}

static uint64_t digest(uint64_t hash, struct view v, size_t system, size_t entries) {
    for (size_t e = 0; e < entries; e++)
        for (size_t i = 0; i < v.bytes; i++)
            hash = (hash ^ ((unsigned char *)at(v, system, e))[i]) * 1099511628211u;
    return hash;
}

static int is(const struct call *c, const char *task) { return strcmp(c->task, task) == 0; }

static void run(const struct call *c, int soa) {
    size_t n = c->n, nrhs = 1, rows = n;
    if (is(c, "Inverse")) nrhs = n;
    else if (c->task[0] == 'S' && !strstr(c->task, "One")) nrhs = 3;
    if (is(c, "Determinant") || is(c, "Rcond")) rows = 1;
    if (is(c, "LogDeterminant")) rows = 2;
    struct view a = view(c->bytes, n, n, soa), b = view(c->bytes, n, nrhs, soa);
    struct view x = view(c->bytes, rows, is(c, "Factor") ? n : nrhs, soa);
    struct view pivots = view(4, n, 1, soa);

    /* Any matrix with any swaps is the factors of something. */
    uint64_t state = n;
    fill(a, &state);
    fill(b, &state);
    for (size_t s = 0; s < SYSTEMS; s++)
        for (size_t k = 0; k < n; k++)
            *(int32_t *)at(pivots, s, k) = (int32_t)(k + 1 + next(&state) % (n - k));

    uint32_t fault = 0, blocks = (SYSTEMS + c->block_systems - 1) / c->block_systems;
    int32_t status[SYSTEMS];
    memset(status, 0x55, sizeof status);
    void *shared = allocate(c->shared_bytes);
    void *scratch = allocate((size_t)blocks * c->scratch * c->bytes);
    uint64_t args[35] = {c->code, 0, 0, SYSTEMS, n, nrhs};
    uint64_t last[] = {(uintptr_t)status, (uintptr_t)scratch, (uintptr_t)&fault, 0, blocks};
    memcpy(pass(pass(pass(pass(args + 6, a), b), x), pivots), last, sizeof last);
    c->kernel(args, 0, blocks, 0, shared);
    if (fault || status[0] != 0 || status[SINGULAR] != 1) abort();

    printf("%s, %s, n = %zu, %s:", c->label, c->task, n, soa ? "struct of arrays" : "packed");
    for (size_t s = 0; s < SYSTEMS; s++) {
        /* The contract exempts a logarithm, and the factors of a failed system. */
        uint64_t hash = digest(1, x, s, is(c, "LogDeterminant") ? 1 : x.entries);
        hash = is(c, "Factor") && status[s] ? 0 : digest(hash, pivots, s, n);
        printf(" %d/%016llx", status[s], (unsigned long long)hash);
    }
    printf("\n");
    void *memory[] = {a.data, b.data, x.data, pivots.data, shared, scratch};
    for (size_t i = 0; i < sizeof memory / sizeof *memory; i++) free(memory[i]);
}

int main(void) {
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        run(&calls[i], 0);
        run(&calls[i], 1);
    }
    return 0;
}
