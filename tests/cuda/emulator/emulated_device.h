/* What CUDA gives a kernel, in C. Blocks run one after another, and a block's threads take turns at its barriers. */
#ifndef EMULATED_DEVICE_H
#define EMULATED_DEVICE_H

#include "cuda/job.h"
#include "cuda_runtime_api.h"

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void emulate_kernel(void (*kernel)(sps_job), const sps_job *job, unsigned blocks, unsigned threads,
                    size_t shared_bytes);

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's */
#define __shared__ static
#define __syncthreads() (void)__syncthreads_or(0)
#define __syncwarp() (void)__ballot_sync(0, 0)
int __syncthreads_or(int vote);
int __reduce_add_sync(unsigned lanes, int value);
unsigned __ballot_sync(unsigned lanes, int vote);
int __shfl_up_sync(unsigned lanes, int value, unsigned distance);
/* NOLINTEND(bugprone-reserved-identifier) */

void await_earlier_kernel(void);
void *block_memory(void);
void start_copy(void *to, const void *from, bool is_wanted, bool is_read_again);
void close_copies(void);
void await_copies(unsigned pending);
void load_in_warp(const void *line, uint32_t *words);
uint32_t pack_bf16(float low, float high);
void multiply_in_warp(bool in_bf16, const uint32_t *a, const uint32_t *b, float *sums);

static inline int atomicAdd(int *place, int value) {
    return (*place += value) - value;
}

static inline unsigned atomicOr(unsigned *place, unsigned bits) {
    const unsigned found = *place;
    *place |= bits;
    return found;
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
