/* The two instructions that C cannot express. Both need compute capability 8.0. */
#ifndef SPS_CUDA_KERNELS_TENSOR_CORES_H
#define SPS_CUDA_KERNELS_TENSOR_CORES_H

#include <stdint.h>

/* Rounds to the nearest bf16, with `low` in the lower half. */
static inline __device__ uint32_t pack_bf16(float low, float high) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* A whole warp adds a 16x16 by 16x8 product to its sums. Each lane holds the pieces that PTX's mma.m16n8k16 gives it.
 */
static inline __device__ void multiply_in_warp(const uint32_t *a, const uint32_t *b, float *sums) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#endif
