/* Weights in the forms that the kernels read. */
#ifndef SPS_CUDA_LAYERS_H
#define SPS_CUDA_LAYERS_H

#include "cuda/program.h"
#include "ops/linear.h"

sps_status sps_upload_floats(const sps_lowering *at, const float *values, int64_t count, bool in_bf16, void *result);

/* These set the job's layer. A product's groups become one matrix with zeros between them, and its lines have at
 * least `shortest` values. */
sps_status sps_upload_lines(sps_lowering *at, const sps_linear *linear, bool in_bf16, int shortest);
sps_status sps_upload_encoding(sps_lowering *at, const sps_linear *linear);
sps_status sps_upload_depthwise(sps_lowering *at, const sps_linear *linear);
sps_status sps_upload_affine(sps_lowering *at, sps_affine affine);

#endif
