/* The binary interface: it compiles only if the header keeps each constant, layout and prototype,
 * and links only if the library keeps each symbol. */
#include <lanesolve.h>

#define CONSTANT(name, value) _Static_assert(name == value, #name " has changed")
#define FIELD(record, field, type, offset)                                                         \
    _Static_assert(offsetof(record, field) == offset &&                                            \
                       _Generic(((record *)0)->field, type: 1, default: 0),                        \
                   #record "." #field " has changed")

CONSTANT(LANESOLVE_OK, 0);
CONSTANT(LANESOLVE_ERROR_ARGUMENT, 1);
CONSTANT(LANESOLVE_ERROR_UNAVAILABLE, 2);
CONSTANT(LANESOLVE_ERROR_MEMORY, 3);
CONSTANT(LANESOLVE_ERROR_DEVICE, 4);
CONSTANT(LANESOLVE_ERROR_INTERNAL, 5);
CONSTANT(LANESOLVE_F32, 1);
CONSTANT(LANESOLVE_F64, 2);
CONSTANT(LANESOLVE_I32, 3);
CONSTANT(LANESOLVE_HOST_MEMORY, 0);
CONSTANT(LANESOLVE_DEVICE_MEMORY, 1);
CONSTANT(LANESOLVE_PLAIN, 0);
CONSTANT(LANESOLVE_TRANSPOSED, 1);

CONSTANT(sizeof(lanesolve_view), 80);
FIELD(lanesolve_view, data, const void *, 0);
FIELD(lanesolve_view, type, int32_t, 8);
FIELD(lanesolve_view, memory, int32_t, 12);
FIELD(lanesolve_view, systems, size_t, 16);
FIELD(lanesolve_view, rows, size_t, 24);
FIELD(lanesolve_view, columns, size_t, 32);
FIELD(lanesolve_view, system_stride, ptrdiff_t, 40);
FIELD(lanesolve_view, row_stride, ptrdiff_t, 48);
FIELD(lanesolve_view, column_stride, ptrdiff_t, 56);
FIELD(lanesolve_view, tile_width, size_t, 64);
FIELD(lanesolve_view, tile_stride, ptrdiff_t, 72);

CONSTANT(sizeof(lanesolve_summary), 24);
FIELD(lanesolve_summary, failed, size_t, 0);
FIELD(lanesolve_summary, first_failure, ptrdiff_t, 8);
FIELD(lanesolve_summary, backward_error, double, 16);

/* These stand before the prototypes, so that the header itself must declare each name. */
void (*const symbols[])(void) = {
    (void (*)(void))lanesolve_last_error,
    (void (*)(void))lanesolve_version,
    (void (*)(void))lanesolve_open,
    (void (*)(void))lanesolve_set_threads,
    (void (*)(void))lanesolve_describe,
    (void (*)(void))lanesolve_warning,
    (void (*)(void))lanesolve_close,
    (void (*)(void))lanesolve_solve_f64,
    (void (*)(void))lanesolve_solve_f32,
    (void (*)(void))lanesolve_row_major,
    (void (*)(void))lanesolve_column_major,
    (void (*)(void))lanesolve_solve,
    (void (*)(void))lanesolve_factor,
    (void (*)(void))lanesolve_substitute,
    (void (*)(void))lanesolve_inverse,
    (void (*)(void))lanesolve_determinant,
    (void (*)(void))lanesolve_log_determinant,
    (void (*)(void))lanesolve_rcond,
    (void (*)(void))lanesolve_synchronize,
    (void (*)(void))lanesolve_summarize,
    (void (*)(void))lanesolve_verify,
};

const char *lanesolve_last_error(void);
const char *lanesolve_version(void);
int lanesolve_open(const char *selector, lanesolve_device **device);
int lanesolve_set_threads(lanesolve_device *device, size_t threads);
const char *lanesolve_describe(lanesolve_device *device);
const char *lanesolve_warning(lanesolve_device *device, size_t index);
void lanesolve_close(lanesolve_device *device);
int lanesolve_solve_f64(lanesolve_device *device, size_t n, size_t nrhs, size_t batch,
                        const double *a, const double *b, double *x, int32_t *status);
int lanesolve_solve_f32(lanesolve_device *device, size_t n, size_t nrhs, size_t batch,
                        const float *a, const float *b, float *x, int32_t *status);
lanesolve_view lanesolve_row_major(const void *data, int32_t type, size_t systems, size_t rows,
                                   size_t columns);
lanesolve_view lanesolve_column_major(const void *data, int32_t type, size_t systems, size_t rows,
                                      size_t columns);
int lanesolve_solve(lanesolve_device *device, int form, const lanesolve_view *a,
                    const lanesolve_view *b, const lanesolve_view *x, const lanesolve_view *status,
                    void *stream);
int lanesolve_factor(lanesolve_device *device, const lanesolve_view *a, const lanesolve_view *lu,
                     const lanesolve_view *pivots, const lanesolve_view *status, void *stream);
int lanesolve_substitute(lanesolve_device *device, int form, const lanesolve_view *lu,
                         const lanesolve_view *pivots, const lanesolve_view *b,
                         const lanesolve_view *x, const lanesolve_view *status, void *stream);
int lanesolve_inverse(lanesolve_device *device, const lanesolve_view *a,
                      const lanesolve_view *inverse, const lanesolve_view *status, void *stream);
int lanesolve_determinant(lanesolve_device *device, const lanesolve_view *a,
                          const lanesolve_view *determinant, const lanesolve_view *status,
                          void *stream);
int lanesolve_log_determinant(lanesolve_device *device, const lanesolve_view *a,
                              const lanesolve_view *sign_and_log, const lanesolve_view *status,
                              void *stream);
int lanesolve_rcond(lanesolve_device *device, const lanesolve_view *a, const lanesolve_view *rcond,
                    const lanesolve_view *status, void *stream);
int lanesolve_synchronize(lanesolve_device *device, void *stream);
int lanesolve_summarize(lanesolve_device *device, const lanesolve_view *status,
                        lanesolve_summary *summary, void *stream);
int lanesolve_verify(lanesolve_device *device, int form, const lanesolve_view *a,
                     const lanesolve_view *b, const lanesolve_view *x, const lanesolve_view *status,
                     lanesolve_summary *summary, void *stream);

int main(void) { return !*lanesolve_version(); }
