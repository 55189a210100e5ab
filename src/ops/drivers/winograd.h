/* 3x3 convolution with stride 1 and padding 1, on tiles that cover the output's sites. */
#ifndef SPS_OPS_DRIVERS_WINOGRAD_H
#define SPS_OPS_DRIVERS_WINOGRAD_H

#include "ops/linear.h"

typedef struct {
    sps_packed_linear layer; /* one tap for each position of a tile */
    int slot;                /* floats from one position of a transformed tile to the next */
    bool by_position;        /* threads share out positions, not tiles */
    int batch;               /* tiles in flight at once */
} sps_winograd_plan;

/* Also sets the step's scratch sizes. */
sps_status sps_winograd_prepare(sps_winograd_plan *plan, const sps_linear *linear, sps_step *step,
                                const sps_planner *planner, sps_error *err);
void sps_winograd_run(const sps_winograd_plan *plan, const sps_value *in, const sps_value *out, const sps_run *run);

#endif
