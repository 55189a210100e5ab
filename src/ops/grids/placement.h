/* How a grid's rows lie in a caller's tensor. */
#ifndef SPS_OPS_GRIDS_PLACEMENT_H
#define SPS_OPS_GRIDS_PLACEMENT_H

#include "ops/backend.h"

/* The axes other than y and x count the channels, in row-major order. */
typedef struct {
    sps_shape shape;
    int y_axis, x_axis; /* -1 for none; equal where both share one */
} sps_placement;

/* Reads the settings "shape" and "axes". */
sps_status sps_read_placement(const json_t *settings, sps_placement *placement, sps_error *err);
/* A value's rows as such a tensor. */
sps_tensor sps_placed_view(const sps_placement *placement, const sps_value *value);

#endif
