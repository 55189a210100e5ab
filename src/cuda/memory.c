#include "cuda/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"

sps_status sps_cuda_status(cudaError_t result, const char *function, sps_error *err) {
    if (result == cudaSuccess)
        return SPS_OK;
    cudaGetLastError(); /* or the caller's own CUDA code would find it later */
    if (result == cudaErrorMemoryAllocation)
        return sps_fail(err, SPS_NO_MEMORY, "out of CUDA memory, in %s", function);
    return sps_fail(err, SPS_IO_ERROR, "%s failed: %s", function, cudaGetErrorString(result));
}

sps_status sps_device_reserve(sps_device_arena *arena, size_t bytes, void *result, sps_error *err) {
    SPS_TRY(SPS_GROW(arena->blocks, arena->capacity, arena->count + 1, err));
    SPS_TRY(SPS_CUDA(err, cudaMalloc, &arena->blocks[arena->count], SPS_MAX(bytes, 1)));
    memcpy(result, &arena->blocks[arena->count++], sizeof(void *));
    return SPS_OK;
}

sps_status sps_device_copy(sps_device_arena *arena, const void *data, size_t bytes, void *result, sps_error *err) {
    SPS_TRY(sps_device_reserve(arena, bytes, result, err));
    return SPS_CUDA(err, cudaMemcpy, arena->blocks[arena->count - 1], data, bytes, cudaMemcpyHostToDevice);
}

void sps_device_free(sps_device_arena *arena) {
    for (size_t i = 0; i < arena->count; i++)
        cudaFree(arena->blocks[i]);
    free(arena->blocks);
    *arena = (sps_device_arena){0};
}
