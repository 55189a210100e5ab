/* Hopper's products of four warps, which read shared memory themselves while the warps go on. */
#ifndef SPS_CUDA_KERNELS_WARP_GROUPS_H
#define SPS_CUDA_KERNELS_WARP_GROUPS_H

#include "cuda/kernels/instructions.h"

/* Between this thread's copies and the barrier after which tensor cores read them. */
static inline __device__ void show_copies(void) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* PTX's matrix descriptor, of lines of 128 bytes that are swizzled in sets of eight. */
static inline __device__ uint64_t describe_lines(const void *first) {
    return (uint32_t)__cvta_generic_to_shared(first) >> 4 | 1ULL << 16 | (8ULL * 128 >> 4) << 32 | 1ULL << 62;
}

/* clang-format off */
#define SUMS_16(sums, at) SUMS_4(sums, at), SUMS_4(sums, (at) + 4), SUMS_4(sums, (at) + 8), SUMS_4(sums, (at) + 12)
#define SUMS_OF_32(sums) SUMS_16(sums, 0)
#define SUMS_OF_64(sums) SUMS_OF_32(sums), SUMS_16(sums, 16)
#define SUMS_OF_128(sums) SUMS_OF_64(sums), SUMS_16(sums, 32), SUMS_16(sums, 48)
#define LIST_OF_32 "%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17"
#define LIST_OF_64 LIST_OF_32 ",%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33"
#define LIST_OF_128 LIST_OF_64 ",%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49" \
                               ",%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65"
#define WGMMA(width, types, options) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #width types " {" LIST_OF_##width "}, %0, %1, 1, 1, 1" options ";" \
                 : "+l"(a), "+l"(b), SUMS_OF_##width(sums))
#define WGMMA_OF(width) \
    if (columns == (width) && in_bf16) WGMMA(width, "k16.f32.bf16.bf16", ", 0, 0"); \
    if (columns == (width) && !in_bf16) WGMMA(width, "k8.f32.tf32.tf32", "")
/* clang-format on */

static inline __device__ void open_products(void) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* As multiply_in_warp, for 64 lines, of which each warp has 16, by `columns` lines. */
static __forceinline__ __device__ void start_product(bool in_bf16, int columns, uint64_t a, uint64_t b, float *sums) {
    WGMMA_OF(32);
    WGMMA_OF(64);
    WGMMA_OF(128);
}

static inline __device__ void close_products(void) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

static __forceinline__ __device__ void await_products(float *sums, int count) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (int i = 0; i < count; i++)
        asm volatile("" : "+f"(sums[i])::"memory"); /* or the compiler could read it sooner */
}

#endif
