/* A linear layer with its epilogue, as every convolution and encoder has one: reading, folding and packing. */
#ifndef SPS_OPS_LINEAR_H
#define SPS_OPS_LINEAR_H

#include "ops/backend.h"

/* x * scale + shift for each channel. Both are padded to the row's width with zeros. */
typedef struct {
    float *scale, *shift;
} sps_affine;

/* What a layer's input was like on the user's data. */
typedef struct {
    const float *range; /* each channel's largest magnitude; NULL if not measured */
    double density;     /* the share of values that are not zero */
    bool allows_int8;
} sps_input_survey;

typedef struct {
    const float *weights; /* the model's own */
    ptrdiff_t group_stride, tap_stride, in_stride, out_stride;
    int groups, taps, in, out; /* the channels of all groups together */
    sps_affine affine;
    bool relu;
    int origin; /* its node's place in the model's description */
    sps_input_survey survey;
    bool may_narrow, reads_no_negatives;
} sps_linear;

typedef struct sps_packed_linear {
    sps_packed first; /* the other taps follow it */
    ptrdiff_t tap_size;
    int taps;
    const float *bias;
    bool relu;
    /* A layer with groups is a chain of parts, each for a span of the input and output channels. */
    int in_offset, out_offset;
    const struct sps_packed_linear *next;
    const sps_narrow_kernels *narrow; /* NULL for floats */
} sps_packed_linear;

#define SPS_NORM_ROLES "norm_scale norm_shift norm_mean norm_variance"

/* Reads the setting "epsilon" and the tensors in SPS_NORM_ROLES. */
sps_status sps_read_norm(const sps_node_source *source, int channels, sps_affine *norm, sps_error *err);

/* Completes a layer whose weights and sizes are set, with the tensor in the role "bias" if there is one. */
sps_status sps_linear_read_bias(sps_linear *linear, const sps_node_source *source, sps_error *err);
/* Reads a node's "calibration". */
sps_status sps_linear_read_survey(sps_linear *linear, const json_t *calibration, const sps_weights *weights,
                                  sps_error *err);
/* Appends an affine step to a layer that has no ReLU yet. */
void sps_linear_fold(sps_linear *linear, sps_affine next);

/* Hands what a depthwise layer does to each channel c over to the channel places[c]. */
sps_status sps_linear_move_depthwise(sps_linear *linear, const int *places, sps_arena *arena, sps_error *err);

sps_status sps_linear_pack(const sps_linear *linear, const sps_planner *planner, sps_packed_linear *packed,
                           sps_error *err);

/* Gives a row for each tap, of a layer that keeps each channel to itself. */
sps_status sps_linear_pack_depthwise(const sps_linear *linear, const sps_planner *planner, const float **weights,
                                     sps_error *err);

static inline sps_packed sps_packed_tap(const sps_packed_linear *layer, int tap) {
    return (sps_packed){layer->first.data + tap * layer->tap_size, layer->first.depth, layer->first.width,
                        layer->first.factors};
}

/* One tap as a whole layer: bias, product and ReLU. */
static inline sps_product sps_layer_product(const sps_packed_linear *layer, int tap, const float *const *in,
                                            float *const *out, int rows) {
    return (sps_product){.in = in,
                         .out = out,
                         .rows = rows,
                         .in_offset = layer->in_offset,
                         .out_offset = layer->out_offset,
                         .weights = sps_packed_tap(layer, tap),
                         .bias = layer->bias + layer->out_offset,
                         .relu = layer->relu};
}

#endif
