/* Runs CPU kernels without the runtime, and prints a digest of each call's results. Two machines
 * that are given the same calls must print the same lines.
 *
 * calls.h is written from the table of operations. It defines KERNELS, a list of KERNEL(symbol);
 * CALLS, the rows of the table below; ARGUMENTS, those of a kernel; and ROLES and STATUS, the
 * number of a call's operands and the place of its statuses among them. */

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

/* One that a call does not have is all zeros. A complex entry has two parts, of `bytes` each. */
struct operand {
    size_t rows, columns, parts, bytes;
    int is_integer, is_output;
};

static const struct call {
    const char *label;
    entry *kernel;
    uint32_t code, flags, m, n, lower, nrhs, block_systems, shared_bytes, scratch_bytes;
    struct operand operands[ROLES];
} calls[] = {CALLS};

/* More than a vector, and no multiple of one. System DOMINANT has a large diagonal, so that any
 * method succeeds on it, and system ZERO is all zeros. */
enum { SYSTEMS = 5, DOMINANT = 0, ZERO = 3 };

struct view {
    struct operand is;
    char *data;
    size_t system, row, column;
};

static uint32_t next(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 40);
}

static void *allocate(size_t bytes) {
    void *memory = aligned_alloc(64, bytes / 64 * 64 + 64);
    if (!memory) abort();
    return memset(memory, 0x55, bytes);
}

static struct view view(struct operand is, int is_struct_of_arrays) {
    size_t entries = is.rows * is.columns, step = is_struct_of_arrays ? SYSTEMS : 1;
    char *data = allocate(SYSTEMS * entries * is.parts * is.bytes);
    return (struct view){is, data, is_struct_of_arrays ? 1 : entries, is.columns * step, step};
}

static void *at(struct view v, size_t system, size_t entry) {
    return v.data + (system * v.system + entry * v.column) * v.is.parts * v.is.bytes;
}

/* Integers are row exchanges, which in a band reach at most `lower` rows down. With any matrix, they
 * are the factors of something. */
static void fill(struct view v, size_t lower, uint64_t *state) {
    for (size_t s = 0; s < SYSTEMS; s++)
        for (size_t e = 0; e < v.is.rows * v.is.columns; e++) {
            size_t i = e / v.is.columns, j = e % v.is.columns;
            size_t choices = lower > 0 && lower < v.is.rows - i ? lower + 1 : v.is.rows - i;
            for (size_t part = 0; part < v.is.parts; part++) {
                double value = s == ZERO ? 0 : next(state) * 0x1p-23 - 1;
                if (s == DOMINANT && i == j && part == 0) value += 2 * v.is.rows + 1;
                if (v.is.is_integer) *(int32_t *)at(v, s, e) = i + 1 + next(state) % choices;
                else if (v.is.bytes == 8) ((double *)at(v, s, e))[part] = value;
                else ((float *)at(v, s, e))[part] = (float)value;
            }
        }
}

static uint64_t digest(uint64_t hash, struct view v, size_t system) {
    for (size_t e = 0; e < v.is.rows * v.is.columns; e++)
        for (size_t i = 0; i < v.is.parts * v.is.bytes; i++)
            hash = (hash ^ ((unsigned char *)at(v, system, e))[i]) * 1099511628211u;
    return hash;
}

static void run(const struct call *c, int is_struct_of_arrays) {
    struct view views[ROLES];
    uint64_t state = c->n;
    for (int role = 0; role < ROLES; role++) {
        views[role] = view(c->operands[role], is_struct_of_arrays);
        if (!views[role].is.is_output) fill(views[role], c->lower, &state);
    }

    uint32_t fault = 0, blocks = (SYSTEMS + c->block_systems - 1) / c->block_systems;
    void *shared = allocate(c->shared_bytes), *scratch = allocate((size_t)blocks * c->scratch_bytes);
    /* The runtime passes the last three to every kernel. */
    uint64_t args[] = {ARGUMENTS, (uintptr_t)&fault, 0, blocks};
    c->kernel(args, 0, blocks, 0, shared);
    const int32_t *status = at(views[STATUS], 0, 0);
    if (fault || status[DOMINANT] != 0) {
        fprintf(stderr, "%s: fault %u, status %d\n", c->label, fault, status[DOMINANT]);
        abort();
    }

    printf("%s, %s:", c->label, is_struct_of_arrays ? "struct of arrays" : "packed");
    for (size_t s = 0; s < SYSTEMS; s++) {
        /* The factors of a failed system may differ between kernels. */
        uint64_t hash = 1;
        for (int role = 0; role < ROLES && status[s] == 0; role++)
            hash = digest(hash, views[role], s);
        printf(" %d/%016llx", status[s], (unsigned long long)hash);
    }
    printf("\n");
    for (int role = 0; role < ROLES; role++) free(views[role].data);
    free(shared);
    free(scratch);
}

int main(void) {
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        run(&calls[i], 0);
        run(&calls[i], 1);
    }
    return 0;
}
