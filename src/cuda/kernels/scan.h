/* Running totals. */
#ifndef SPS_CUDA_KERNELS_SCAN_H
#define SPS_CUDA_KERNELS_SCAN_H

#include "cuda/kernels/kernel.h"

enum { PARTS = 16 };

/* For all threads of a block. Gives `total` plus the values of the earlier threads, and adds all to `total`. */
DEVICE int scan_block(int value, int *total) {
    __shared__ int of_warp[SPS_ALONE_THREADS / SPS_WARP];
    const int warp = THREAD / SPS_WARP;
    int sum = value;
    for (int distance = 1; distance < SPS_WARP; distance *= 2) {
        const int earlier = __shfl_up_sync(ALL_LANES, sum, (unsigned)distance);
        sum += LANE >= distance ? earlier : 0;
    }
    __syncthreads(); /* the previous scan has been read */
    if (LANE == SPS_WARP - 1)
        of_warp[warp] = sum;
    __syncthreads();
    int before = *total + sum - value;
    for (int other = 0; other < THREADS / SPS_WARP; other++) {
        before += other < warp ? of_warp[other] : 0;
        *total += of_warp[other];
    }
    return before;
}

/* atomicAdd for all threads of a block, in one: atomics on the same word take turns. */
DEVICE int add_in_block(int *counter, int value) {
    __shared__ int found;
    int total = 0;
    const int before = scan_block(value, &total);
    if (THREAD == 0)
        found = total > 0 ? atomicAdd(counter, total) : 0;
    __syncthreads();
    return found + before;
}

/* The same where nobody waits for the result. */
DEVICE void count_in_block(int *counter, int value) {
    int total = 0;
    if (__syncthreads_or(value))
        scan_block(value, &total);
    if (THREAD == 0 && total > 0)
        atomicAdd(counter, total);
}

typedef int item_sizer(const void *context, int item);
typedef void item_placer(const void *context, int item, int before);

/* A block tells each item of one of PARTS parts the sizes before it. It adds up the earlier parts itself, so that no
 * block waits for another. One thread in all gets true, and the total. */
DEVICE bool scan_part(int part, int count, item_sizer *size_of, item_placer *place, const void *context, int *total) {
    const int first = (int)sps_share_start(count, part, PARTS), end = (int)sps_share_start(count, part + 1, PARTS);
    int earlier = 0;
    UNROLLED_BY_8
    for (int item = THREAD; item < first; item += THREADS)
        earlier += size_of(context, item);
    *total = 0;
    scan_block(earlier, total);
    for (int item = first + THREAD; item - THREAD < end; item += THREADS) {
        const int before = scan_block(item < end ? size_of(context, item) : 0, total);
        if (item < end)
            place(context, item, before);
    }
    return part == PARTS - 1 && THREAD == 0;
}

#endif
