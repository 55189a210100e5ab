/* Operators that make each output row from a few input rows without mixing channels: pooling, interpolation, moving
 * rows about, and depthwise convolution. */
#ifndef SPS_OPS_DRIVERS_GATHER_H
#define SPS_OPS_DRIVERS_GATHER_H

#include "geometry/octree/taps.h"
#include "ops/backend.h"

/* One output row's inputs. What a lister leaves in `walk` is there again for the next row. */
typedef struct {
    const sps_value *in;
    const float *rows[SPS_NEIGHBORS];
    float weights[SPS_NEIGHBORS];
    int taps[SPS_NEIGHBORS];
    int count;
    sps_tap_walk walk;
} sps_gathered;

/* Adds an input row, unless that is -1. */
static inline void sps_gather_add(sps_gathered *found, int row, int tap, float weight) {
    found->rows[found->count] = sps_value_row(found->in, SPS_MAX(row, 0));
    found->weights[found->count] = weight;
    found->taps[found->count] = tap;
    found->count += row >= 0;
}

typedef struct sps_gather sps_gather;

struct sps_gather {
    void (*list)(const sps_gather *gather, int row, sps_gathered *found);
    void (*reduce)(const sps_gather *gather, int row, const sps_gathered *found, float *out);
    const sps_step *step;
    const sps_value *const *inputs; /* the rows come from the first */
    const sps_value *out;
    const sps_run *run;
    const sps_octree_stencil *stencil; /* for sps_list_taps */
};

void sps_gather_run(const sps_gather *gather);

/* Lists the rows under the stencil, each with the weight 1. */
void sps_list_taps(const sps_gather *gather, int row, sps_gathered *found);
/* Lists the input's row for the output's node, which is on the same level. */
void sps_list_same_node(const sps_gather *gather, int row, sps_gathered *found);
/* Both give zeros where there is no row. The largest of one row is a copy. */
void sps_reduce_largest(const sps_gather *gather, int row, const sps_gathered *found, float *out);
void sps_reduce_mean(const sps_gather *gather, int row, const sps_gathered *found, float *out);

#endif
