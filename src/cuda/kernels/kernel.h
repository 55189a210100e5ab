/* What every kernel starts from. Kernels are C, so that the tests can run them on the host. */
#ifndef SPS_CUDA_KERNELS_KERNEL_H
#define SPS_CUDA_KERNELS_KERNEL_H

#define SPS_IN_KERNEL

#include <math.h>

#include "cuda/job.h"

#ifdef __CUDACC__
#include "cuda/kernels/tensor_cores.h"
#define KERNEL(name) \
    extern "C" __global__ void __launch_bounds__(SPS_ALONE_THREADS) sps_cuda_##name(const __grid_constant__ sps_job job)
#define DEVICE static __forceinline__ __device__
#define UNROLLED _Pragma("unroll")
#else
#include "emulated_device.h"
#define KERNEL(name) void sps_cuda_##name(sps_job job)
#define DEVICE static inline
#define UNROLLED
#endif

#define ALL_LANES 0xffffffffU
#define THREAD ((int)threadIdx.x)
#define THREADS ((int)blockDim.x)

/* The counts are known only on the device, so any number of threads must share any amount of work. */
#define FOR_EACH(item, count)                                                                              \
    for (int64_t item = (int64_t)blockIdx.x * THREADS + THREAD, item##_end = (count); (item) < item##_end; \
         (item) += (int64_t)gridDim.x * THREADS)

DEVICE sps_value *output(const sps_job *job) {
    return &job->values[job->out].value;
}

DEVICE const sps_value *input(const sps_job *job, int index) {
    return &job->values[job->inputs[index]].value;
}

DEVICE sps_cell cell_of(const sps_value *value, int64_t site) {
    return ((const sps_device_value *)value)->cells[site];
}

DEVICE void add_site(const sps_sites *sites, int y, int x) {
    atomicOr((unsigned *)sps_sites_line(sites, y) + x / 32, 1U << x % 32);
}

/* For all threads of a block. Gives `total` plus the values of the earlier threads, and adds all to `total`. */
DEVICE int scan_block(int value, int *total) {
    __shared__ int of_warp[SPS_ALONE_THREADS / SPS_WARP];
    const int lane = THREAD % SPS_WARP, warp = THREAD / SPS_WARP;
    int sum = value;
    for (int distance = 1; distance < SPS_WARP; distance *= 2) {
        const int earlier = __shfl_up_sync(ALL_LANES, sum, (unsigned)distance);
        sum += lane >= distance ? earlier : 0;
    }
    __syncthreads(); /* the previous scan has been read */
    if (lane == SPS_WARP - 1)
        of_warp[warp] = sum;
    __syncthreads();
    int before = *total + sum - value;
    for (int other = 0; other < THREADS / SPS_WARP; other++) {
        before += other < warp ? of_warp[other] : 0;
        *total += of_warp[other];
    }
    return before;
}

typedef struct {
    int first, end;
} span;

/* This thread's consecutive items, in a kernel of one block. */
DEVICE span own_span(int count) {
    const int each = SPS_CEIL_DIV(count, THREADS);
    const span own = {SPS_MIN(THREAD * each, count), SPS_MIN((THREAD + 1) * each, count)};
    return own;
}

#endif
