/* Weights in the forms that the kernels read. Each sets the job's layer. */
#ifndef SPS_CUDA_LAYERS_H
#define SPS_CUDA_LAYERS_H

#include "cuda/program.h"
#include "ops/linear.h"

/* Groups become one matrix with zeros between them. */
sps_status sps_upload_linear(sps_lowering *at, const sps_linear *linear, bool in_bf16);
sps_status sps_upload_depthwise(sps_lowering *at, const sps_linear *linear);
sps_status sps_upload_affine(sps_lowering *at, sps_affine affine);

#endif
