#ifndef TUNE_COMMON_1
#define TUNE_COMMON_1
#include <stddef.h>
#include <string.h>

/* What a row was tuned for. */
typedef struct tune_about {
    const char *backend;     /* "opencl" or "cuda" */
    const char *device;      /* as `cargo tune show` gives it */
    const char *device_name; /* as the driver gives it */
    const char *type;        /* of a generic function, else "" */
    const char *workload;
    const char *defines;     /* the constants as `#define` lines, to put before the kernel's source */
    const char *options;     /* the flags for the kernel's compiler */
    unsigned long long time_ns;
} tune_about;

static inline int tune_is_for(const tune_about *about, const char *backend, const char *device, const char *type) {
    return backend && device && type && strcmp(about->backend, backend) == 0 && strcmp(about->type, type) == 0
        && (strcmp(about->device, device) == 0 || strcmp(about->device_name, device) == 0);
}

/* log2(1 + |x|), without the maths library. */
static inline double tune_scale(double x) {
    double result = 0, bit = 1;
    for (x = 1 + (x < 0 ? -x : x); x >= 2 && result < 1024; x /= 2) result += 1;
    while (bit > 1e-6) {
        x *= x;
        bit /= 2;
        if (x >= 2) {
            x /= 2;
            result += bit;
        }
    }
    return result;
}

/* How unlike two lists of sizes are; -1 if they must be equal and are not. */
static inline double tune_distance(const double *a, const double *b, size_t count, int must_equal) {
    double sum = 0;
    size_t i;
    for (i = 0; i < count; i++) {
        double apart = tune_scale(a[i]) - tune_scale(b[i]);
        if (must_equal && !(a[i] <= b[i] && a[i] >= b[i])) return -1;
        sum += apart * apart;
    }
    return sum;
}
#endif
