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
        SPS_CUDA(NULL, cudaFree, arena->blocks[i]);
    free(arena->blocks);
    *arena = (sps_device_arena){0};
}

/* What has grown once will grow again. */
static size_t room_for(const void *old, size_t bytes) {
    return SPS_MAX(old ? bytes + bytes / 2 : bytes, 1);
}

sps_status sps_device_make_room(sps_device_buffer *buffer, size_t bytes, sps_error *err) {
    if (buffer->data && bytes <= buffer->bytes)
        return SPS_OK;
    const size_t room = room_for(buffer->data, bytes);
    sps_device_free(&buffer->arena);
    *buffer = (sps_device_buffer){0};
    SPS_TRY(sps_device_reserve(&buffer->arena, room, &buffer->data, err));
    buffer->bytes = room;
    return SPS_OK;
}

sps_status sps_device_extend(sps_device_buffer *buffer, size_t bytes, cudaStream_t stream, sps_error *err) {
    if (!buffer->data || bytes <= buffer->bytes)
        return sps_device_make_room(buffer, bytes, err);
    sps_device_buffer old = *buffer;
    *buffer = (sps_device_buffer){0};
    sps_status status = sps_device_make_room(buffer, room_for(old.data, bytes), err);
    if (status == SPS_OK)
        status = SPS_CUDA(err, cudaMemcpyAsync, buffer->data, old.data, old.bytes, cudaMemcpyDeviceToDevice, stream);
    if (status == SPS_OK)
        status = SPS_CUDA(err, cudaStreamSynchronize, stream);
    sps_device_free(&old.arena);
    return status;
}

sps_status sps_pinned_make_room(sps_pinned_buffer *buffer, size_t bytes, sps_error *err) {
    if (buffer->data && bytes <= buffer->bytes)
        return SPS_OK;
    const size_t room = room_for(buffer->data, bytes);
    void *data = NULL;
    sps_pinned_free(buffer);
    SPS_TRY(SPS_CUDA(err, cudaMallocHost, &data, room));
    *buffer = (sps_pinned_buffer){data, room};
    return SPS_OK;
}

void sps_pinned_free(sps_pinned_buffer *buffer) {
    if (buffer->data)
        SPS_CUDA(NULL, cudaFreeHost, buffer->data);
    *buffer = (sps_pinned_buffer){0};
}
