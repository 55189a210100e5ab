/* The launches of the operators before and after a detector's network. */
#ifndef SPS_CUDA_DETECTORS_H
#define SPS_CUDA_DETECTORS_H

#include "cuda/program.h"

/* `mode` tells apart the operators that share one. */
typedef sps_status sps_lowerer(sps_lowering *at, int mode);
sps_lowerer sps_lower_points, sps_lower_encoder, sps_lower_stride, sps_lower_flatten, sps_lower_mask,
    sps_lower_selection, sps_lower_box_filter, sps_lower_suppression, sps_lower_join;

static inline sps_status sps_upload_params(sps_lowering *at) {
    return sps_upload(at, at->node->params, at->node->op->params_size, &at->job.params);
}

#endif
