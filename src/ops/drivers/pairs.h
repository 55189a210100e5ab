/* Convolution from lists of (input row, output row) pairs, one list per tap. It serves any neighbour map, and costs
 * nothing for the taps that the map leaves out. */
#ifndef SPS_OPS_DRIVERS_PAIRS_H
#define SPS_OPS_DRIVERS_PAIRS_H

#include "ops/linear.h"

/* The pairs of one block of output rows. */
typedef struct {
    const float **in; /* [taps, capacity] */
    float **out;
    int *counts; /* [taps] */
    ptrdiff_t capacity;
    sps_cell *cells; /* [capacity], for the lister's own use */
    float *staged;   /* [capacity, staged_width], for input rows that the lister makes */
} sps_pairs;

static inline void sps_pairs_add(const sps_pairs *pairs, int tap, const float *in, float *out) {
    const ptrdiff_t at = tap * pairs->capacity + pairs->counts[tap]++;
    pairs->in[at] = in;
    pairs->out[at] = out;
}

/* For a layer with one tap: pairs the staged rows with the output rows [first, first + count). */
void sps_pairs_add_staged(const sps_pairs *pairs, int width, const sps_value *out, int first, int count);

/* Adds the pairs of the output rows [first, first + count), at most one for each row and tap. */
typedef void sps_pair_lister(const void *map, int first, int count, const sps_pairs *pairs);

typedef struct {
    sps_packed_linear layer;
    int block_rows; /* 0 for as many as suit a map in which most taps are present */
    int staged_width;
    int narrow_width;             /* of the rows of sps_pairs_input, if it narrows them */
    bool one_tap_each;            /* every output row is in exactly one pair */
    sps_packed_linear projection; /* optional, with one_tap_each: a pointwise layer applied while rows are in cache */
} sps_pair_plan;

size_t sps_pairs_scratch_size(const sps_pair_plan *plan);
/* The input as the lister must give it, for voxels and matrices. */
sps_value sps_pairs_input(const sps_pair_plan *plan, const sps_value *in, const sps_run *run);
/* `addend` may be NULL, and must be with one_tap_each. */
void sps_pairs_run(const sps_pair_plan *plan, sps_pair_lister *list, const void *map, const sps_value *addend,
                   const sps_value *out, const sps_run *run);

#endif
