/* CUDA calls as statuses, and device allocations that are freed together. */
#ifndef SPS_CUDA_MEMORY_H
#define SPS_CUDA_MEMORY_H

#include <cuda_runtime_api.h>

#include "base/arena.h"

sps_status sps_cuda_status(cudaError_t result, const char *function, sps_error *err);
#define SPS_CUDA(err, function, ...) sps_cuda_status(function(__VA_ARGS__), #function, err)

typedef struct {
    void **blocks;
    size_t count, capacity;
} sps_device_arena;

/* Both set the pointer at `result`. */
sps_status sps_device_reserve(sps_device_arena *arena, size_t bytes, void *result, sps_error *err);
sps_status sps_device_copy(sps_device_arena *arena, const void *data, size_t bytes, void *result, sps_error *err);
/* Freeing can only repeat an error that a run has reported, and has nobody to tell. */
void sps_device_free(sps_device_arena *arena);

#endif
