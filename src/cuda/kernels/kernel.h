/* What every kernel starts from. Kernels are C, so that the tests can run them on the host. */
#ifndef SPS_CUDA_KERNELS_KERNEL_H
#define SPS_CUDA_KERNELS_KERNEL_H

#define SPS_IN_KERNEL

#include <math.h>

#include "cuda/job.h"

#ifdef __CUDACC__
#include "cuda/kernels/instructions.h"
#define ENTRY(name, threads, blocks) \
    extern "C" __global__ void __launch_bounds__(threads, blocks) sps_cuda_##name(const __grid_constant__ sps_job job)
#define DEVICE static __forceinline__ __device__
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#define UNROLLED_BY_2 _Pragma("unroll 2")
#define UNROLLED_BY_8 _Pragma("unroll 8")
#else
#include "emulated_device.h"
#define ENTRY(name, threads, blocks) void sps_cuda_##name(sps_job job)
#define DEVICE static inline
#define UNROLLED
#define UNROLLED_BY_8
#define NOT_UNROLLED
#define UNROLLED_BY_2
#endif

/* A kernel that waits for the one before it at once. */
#define KERNEL(name)                            \
    DEVICE void run_##name(const sps_job *job); \
    ENTRY(name, SPS_ALONE_THREADS, 2) {         \
        await_earlier_kernel();                 \
        run_##name(&job);                       \
    }                                           \
    DEVICE void run_##name(const sps_job *job)

#define ALL_LANES 0xffffffffU
#define THREAD ((int)threadIdx.x)
#define LANE (THREAD % SPS_WARP)
#define THREADS ((int)blockDim.x)

/* The counts are known only on the device, so any number of threads must share any amount of work. */
#define FOR_EACH(item, count)                                                                              \
    for (int64_t item = (int64_t)blockIdx.x * THREADS + THREAD, item##_end = (count); (item) < item##_end; \
         (item) += (int64_t)gridDim.x * THREADS)

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define EACH_OF_FOUR(i) \
    UNROLLED            \
    for (int i = 0; (i) < 4; (i)++)

/* The same for work that takes a whole warp, or a whole block. */
#define FOR_EACH_IN_WARPS(item, count)                                                                          \
    for (int item = ((int)blockIdx.x * THREADS + THREAD) / SPS_WARP, item##_end = (count); (item) < item##_end; \
         (item) += (int)gridDim.x * THREADS / SPS_WARP)
#define FOR_EACH_IN_BLOCKS(item, count) \
    for (int item = (int)blockIdx.x, item##_end = (count); (item) < item##_end; (item) += (int)gridDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

DEVICE sps_value *output(const sps_job *job) {
    return &job->values[job->out].value;
}

DEVICE const sps_value *input(const sps_job *job, int index) {
    return &job->values[job->inputs[index]].value;
}

DEVICE const sps_octree *tree_of(const sps_job *job) {
    return &job->run->trees[job->is_grown];
}

DEVICE sps_cell cell_of(const sps_value *value, int64_t site) {
    return ((const sps_device_value *)value)->cells[site];
}

DEVICE void clear_sites(const sps_value *value) {
    FOR_EACH (word, (int64_t)value->sites.height * value->sites.words)
        value->sites.bits[word] = 0;
    FOR_EACH (y, value->sites.height)
        ((const sps_device_value *)value)->line_counts[y] = 0;
}

DEVICE void add_site(const sps_value *value, int y, int x) {
    if (!(atomicOr((unsigned *)sps_sites_line(&value->sites, y) + x / 32, 1U << x % 32) >> x % 32 & 1))
        atomicAdd(&((const sps_device_value *)value)->line_counts[y], 1);
}

#endif
