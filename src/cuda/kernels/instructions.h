/* The instructions that C cannot express. The tests' emulator has its own of each. */
#ifndef SPS_CUDA_KERNELS_INSTRUCTIONS_H
#define SPS_CUDA_KERNELS_INSTRUCTIONS_H

#include <stdint.h>

/* From compute capability 9.0 on, a kernel starts while the one before it runs. This waits for that one's results, and
 * only then lets the next start, so that all earlier kernels are always done. */
static inline __device__ void await_earlier_kernel(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* As much as the launch asked for. */
static inline __device__ void *block_memory(void) {
    extern __shared__ __align__(1024) char memory[];
    return memory;
}

/* Starts 16 bytes on their way into shared memory, or zeros if they are not wanted. */
static inline __device__ void start_copy(void *to, const void *from, bool is_wanted, bool is_read_again) {
    const uint32_t place = (uint32_t)__cvta_generic_to_shared(to), bytes = is_wanted ? 16 : 0;
    if (is_read_again)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from), "r"(bytes));
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from), "r"(bytes));
}

static inline __device__ void close_copies(void) {
    asm volatile("cp.async.commit_group;");
}

/* Waits for this thread's copies, but for the last `pending` sets that it closed. */
#define await_copies(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/* Rounds to the nearest bf16, with `low` in the lower half. */
static inline __device__ uint32_t pack_bf16(float low, float high) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* Each lane names 16 bytes of shared memory. Lane 4g + t gets word t of those that the lanes g, g + 8, g + 16 and
 * g + 24 have named. */
static inline __device__ void load_in_warp(const void *line, uint32_t *words) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"((uint32_t)__cvta_generic_to_shared(line)));
}

#define SUMS_4(sums, at) "+f"((sums)[at]), "+f"((sums)[(at) + 1]), "+f"((sums)[(at) + 2]), "+f"((sums)[(at) + 3])

/* A warp adds the product of 16 and 8 lines of 32 bytes to its sums: bf16, or floats of which it reads the upper 19
 * bits. Each lane holds the pieces that PTX's mma gives it. */
static inline __device__ void multiply_in_warp(bool in_bf16, const uint32_t *a, const uint32_t *b, float *sums) {
#define MMA(shape, type)                                             \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type      \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : SUMS_4(sums, 0)                                            \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if (in_bf16)
        MMA("m16n8k16", "bf16");
    else
        MMA("m16n8k8", "tf32");
}

#endif
