/* Single operators and bare graphs on tensors. */
#ifndef SPARSIGHT_OPERATORS_H
#define SPARSIGHT_OPERATORS_H

#include "sparsight/model.h"

SPS_BEGIN_DECLS

typedef struct {
    float origin[2], pillar_size[2]; /* along x and y, in metres */
    int threshold;                   /* a live anchor covers more pillars than this; 1 in the stock models */
} sps_mask_grid;

/* second.pytorch's and Apollo's anchor mask. `occupied` is uint8 [y, x], `rects` is float32 [n, 4] with x0, y0, x1, y1
 * in metres, and `mask` is uint8 [n]. As in training, the cells that hold a rectangle's lower edges do not count. */
SPS_API sps_status sps_anchor_mask(const sps_tensor *occupied, const sps_tensor *rects, const sps_mask_grid *grid,
                                   const sps_tensor *mask, sps_error *err);

/* Moves channel k of group g to k * groups + g. The tensors have one shape, type and layout, NCHW or NHWC, and do not
 * overlap. `threads` = 0 for all cores. */
SPS_API sps_status sps_channel_shuffle(const sps_tensor *to, const sps_tensor *from, int groups, int threads,
                                       sps_error *err);

/* Runs an ONNX graph that was imported without a preset or config. Inputs and outputs are in the graph's order. Inputs
 * may have any type and strides. */
SPS_API sps_status sps_graph_run(sps_runner *runner, const sps_tensor *inputs, int input_count,
                                 sps_graph_outputs *outputs, sps_error *err);

SPS_END_DECLS

#endif
