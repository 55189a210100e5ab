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

typedef struct {
    sps_device_arena arena;
    char *data;
    size_t bytes;
} sps_device_buffer;

typedef struct {
    char *data;
    size_t bytes;
} sps_pinned_buffer;

/* These drop what a buffer holds if it must grow, and leave it empty after a failure. */
sps_status sps_device_make_room(sps_device_buffer *buffer, size_t bytes, sps_error *err);
sps_status sps_pinned_make_room(sps_pinned_buffer *buffer, size_t bytes, sps_error *err);
void sps_pinned_free(sps_pinned_buffer *buffer);
/* This keeps it. */
sps_status sps_device_extend(sps_device_buffer *buffer, size_t bytes, cudaStream_t stream, sps_error *err);

#endif
