/* What convolutions share, and what graph rewrites may change in them. */
#ifndef SPS_OPS_CONVOLUTION_H
#define SPS_OPS_CONVOLUTION_H

#include "ops/drivers/pairs.h"

enum { SPS_MAX_KERNEL = 16 };

/* The start of the params of every operator that is SPS_LINEAR. */
typedef struct {
    sps_linear linear;
    const sps_linear *projection; /* a pointwise layer fused behind it, or NULL */
    bool takes_addend;            /* a second input may be given, which it adds before its ReLU */
} sps_convolution;

/* The map that conv2d and upconv2d hand to the pairs driver. */
typedef struct {
    sps_stencil stencil;
    const sps_value *in, *out;
    bool skip_absent;
} sps_grid_map;

/* Reads the setting "channels" and the weights, which `pattern` describes by the names in, out and kernel. */
sps_status sps_convolution_read(sps_node *node, const sps_node_source *source, int kernel, const char *pattern,
                                sps_error *err);
/* Whether each output cell reads exactly one input cell. */
bool sps_reads_one_cell(sps_stencil stencil);
/* Also sets the step's scratch size. */
sps_status sps_convolution_plan_pairs(sps_pair_plan *plan, sps_step *step, const sps_planner *planner, sps_error *err);

#endif
