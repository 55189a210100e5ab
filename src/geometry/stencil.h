/* Which input cells an output cell of a grid layer reads, and what follows for empty space. */
#ifndef SPS_GEOMETRY_STENCIL_H
#define SPS_GEOMETRY_STENCIL_H

#include "geometry/sites.h"

/* Along each axis, output position p reads the `kernel` inputs from (p / upsample) * stride - pad on. */
typedef struct {
    int kernel, stride, pad, upsample;
} sps_stencil;

#define SPS_POINTWISE ((sps_stencil){.kernel = 1, .stride = 1, .upsample = 1})

static inline bool sps_is_pointwise(sps_stencil stencil) {
    return stencil.kernel == 1 && stencil.stride == 1 && stencil.pad == 0 && stencil.upsample == 1;
}

/* Reads the cells up to `margin` away. */
static inline sps_stencil sps_stencil_around(int margin) {
    return (sps_stencil){.kernel = 2 * margin + 1, .stride = 1, .pad = margin, .upsample = 1};
}

/* The output's extent along an axis; 0 if the kernel does not fit. */
int sps_stencil_extent(sps_stencil stencil, int input_extent);

/* Adds to `out` each cell that reads a cell of `in`. */
void sps_stencil_reach(sps_stencil stencil, const sps_sites *in, sps_sites *out);

/* Adds to `in` each cell that a cell of `out` reads. */
void sps_stencil_sources(sps_stencil stencil, const sps_sites *out, sps_sites *in);

/* In an empty scene, a layer's values repeat along an axis with some period, but for the positions outside
 * [begin, end), which see the border. Positions with equal values form a class. */
typedef struct {
    int extent, begin, end, period;
} sps_repeat;

static inline sps_repeat sps_repeat_constant(int extent) {
    return (sps_repeat){extent, 0, extent, 1};
}

sps_repeat sps_repeat_through(sps_stencil stencil, sps_repeat input);
/* The repeat of a layer that reads both. */
sps_repeat sps_repeat_join(sps_repeat a, sps_repeat b);
int sps_repeat_classes(sps_repeat repeat);
/* Classes are numbered in the order of their first positions. */
int sps_repeat_class(sps_repeat repeat, int position);
int sps_repeat_first(sps_repeat repeat, int class_index);

#endif
