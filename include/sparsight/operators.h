/* Single operators on tensors. */
#ifndef SPARSIGHT_OPERATORS_H
#define SPARSIGHT_OPERATORS_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

typedef struct {
    float origin[2], pillar_size[2]; /* along x and y, in metres */
    int threshold;                   /* a live anchor covers more pillars than this; 1 in the stock models */
} sps_mask_grid;

/* second.pytorch's and Apollo's anchor mask. `occupied` is uint8 [y, x], `rects` is float32 [n, 4] with x0, y0, x1, y1
 * in metres, and `mask` is uint8 [n]. As in training, the cells that hold a rectangle's lower edges do not count. */
SPS_API sps_status sps_anchor_mask(const sps_tensor *occupied, const sps_tensor *rects, const sps_mask_grid *grid,
                                   const sps_tensor *mask, sps_error *err);

SPS_END_DECLS

#endif
