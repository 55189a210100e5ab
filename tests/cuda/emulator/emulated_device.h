/* What CUDA gives a kernel, in C. Blocks run one after another, and a block's threads take turns at its barriers. */
#ifndef EMULATED_DEVICE_H
#define EMULATED_DEVICE_H

#include "cuda/job.h"
#include "cuda_runtime_api.h"

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void emulate_kernel(void (*kernel)(sps_job), const sps_job *job, unsigned blocks, unsigned threads);

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's */
#define __shared__ static
#define __syncthreads() (void)__syncthreads_or(0)
int __syncthreads_or(int vote);
unsigned __ballot_sync(unsigned lanes, int vote);
int __shfl_up_sync(unsigned lanes, int value, unsigned distance);
/* NOLINTEND(bugprone-reserved-identifier) */

uint32_t pack_bf16(float low, float high);
void multiply_in_warp(const uint32_t *a, const uint32_t *b, float *sums);

static inline int atomicAdd(int *place, int value) {
    return (*place += value) - value;
}

static inline void atomicOr(unsigned *place, unsigned bits) {
    *place |= bits;
}

static inline void atomicMin(int *place, int value) {
    *place = SPS_MIN(*place, value);
}

static inline int atomicCAS(int *place, int expected, int value) {
    const int found = *place;
    *place = found == expected ? value : found;
    return found;
}

#endif
