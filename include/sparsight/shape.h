/* Shapes, and one-line checks of them against patterns. See docs/tensors.md for the pattern syntax. */
#ifndef SPARSIGHT_SHAPE_H
#define SPARSIGHT_SHAPE_H

#include <stdint.h>

#include "sparsight/status.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_RANK = 6, SPS_MAX_DIM_NAMES = 16, SPS_DIM_NAME_SIZE = 24 };

/* An extent that is known only at run time. It satisfies any pattern and binds no name. */
#define SPS_UNKNOWN INT64_C(-1)

typedef struct {
    int rank;
    int64_t dims[SPS_MAX_RANK];
} sps_shape;

/* SPS_SHAPE(2, 3) is the shape [2, 3]. */
#define SPS_SHAPE(...) ((sps_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* Named dimensions, shared by the checks that should agree. Start from {0} or from SPS_DIMS. */
typedef struct {
    struct {
        char name[SPS_DIM_NAME_SIZE];
        int64_t value;
    } bound[SPS_MAX_DIM_NAMES];
} sps_dims;

/* SPS_DIMS({"features", 10}, {"out", 64}) binds two names in advance. */
#define SPS_DIMS(...) ((sps_dims){{__VA_ARGS__}})

/* The number of elements, or SPS_UNKNOWN if an extent is unknown or the product overflows. */
SPS_API int64_t sps_shape_count(sps_shape shape);

/* The value bound to a name, or SPS_UNKNOWN. */
SPS_API int64_t sps_dim(const sps_dims *dims, const char *name);

/* Matches a shape with a pattern such as "out, in + 6, 3|4", binding new names on success only.
 * `what` opens the message. `dims` may be NULL. */
SPS_API sps_status sps_check_shape(sps_dims *dims, const char *what, sps_shape shape, const char *pattern,
                                   sps_error *err);

/* Evaluates a pattern. An axis without a single known value becomes SPS_UNKNOWN. */
SPS_API sps_status sps_make_shape(const sps_dims *dims, const char *pattern, sps_shape *shape, sps_error *err);

SPS_END_DECLS

#endif
