/* Work on a stream waits until the stream is synchronised, and new device memory holds NaNs, so that a missing wait or
 * an unwritten value shows. It serves one host thread. */
#include <stdlib.h>
#include <string.h>

#include "cuda_runtime_api.h"
#include "emulated_device.h"

enum { MOST_BLOCKS = 1 << 14, MOST_SPOILED = 1 << 22, MOST_SHARED_BYTES = 99 << 10 };

typedef struct emulated_task {
    void (*kernel)(sps_job); /* else it is a copy */
    unsigned blocks, threads, shared_bytes;
    sps_job job;
    void *to;
    const void *from;
    size_t bytes;
} task;

struct emulated_work {
    task *tasks;
    size_t count, capacity;
    size_t chained;            /* kernels that wait for the one before them */
    task *last, *last_but_one; /* as they were handed out */
};

struct emulated_counts emulated = {.allocations_left = -1};
static struct emulated_work default_stream;
static struct {
    char *start;
    size_t bytes;
} blocks[MOST_BLOCKS];
static int block_count;

static bool is_on_device(const void *pointer, size_t bytes) {
    for (int i = 0; i < block_count; i++)
        if ((uintptr_t)pointer >= (uintptr_t)blocks[i].start &&
            (uintptr_t)pointer + bytes <= (uintptr_t)blocks[i].start + blocks[i].bytes)
            return true;
    return false;
}

static cudaError_t require(bool condition) {
    return condition ? cudaSuccess : cudaErrorInvalidValue;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorInvalidValue ? "invalid argument" : "out of memory";
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return require(device == 0);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = attribute == cudaDevAttrMultiProcessorCount ? 1 : 8;
    return require(device == 0);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
    attributes->ptxVersion = 90;
    return require(kernel != NULL);
}

/* The limit is that of compute capability 8.6, the lowest. */
cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    return require(kernel && attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value <= MOST_SHARED_BYTES);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *count, const void *kernel, int threads,
                                                          size_t shared_bytes) {
    *count = 3;
    return require(kernel && threads > 0 && shared_bytes <= MOST_SHARED_BYTES);
}

cudaError_t cudaMallocHost(void **block, size_t bytes) {
    if (emulated.allocations_left == 0 || posix_memalign(block, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    emulated.allocations_left -= emulated.allocations_left > 0;
    emulated.allocations++;
    memset(*block, 0xff, SPS_MIN(bytes, MOST_SPOILED));
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *block) {
    free(block);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
    if (block_count == MOST_BLOCKS || cudaMallocHost(block, bytes) != cudaSuccess)
        return cudaErrorMemoryAllocation;
    blocks[block_count].start = *block;
    blocks[block_count++].bytes = bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void *block) {
    for (int i = 0; i < block_count; i++) {
        if (blocks[i].start == block) {
            blocks[i] = blocks[--block_count];
            blocks[block_count].start = NULL;
            return cudaFreeHost(block);
        }
    }
    abort();
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    const bool is_known = is_on_device(pointer, 1);
    *attributes = (struct cudaPointerAttributes){is_known ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, 0,
                                                 is_known ? pointer : NULL};
    return cudaSuccess;
}

static cudaError_t append(struct emulated_work *work, const task *tasks, size_t count) {
    work = work ? work : &default_stream;
    if (SPS_GROW(work->tasks, work->capacity, work->count + count, NULL) != SPS_OK)
        return cudaErrorMemoryAllocation;
    for (size_t i = 0; i < count; i++)
        work->tasks[work->count++] = tasks[i];
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    emulated.uploads += kind == cudaMemcpyHostToDevice;
    emulated.downloads += kind == cudaMemcpyDeviceToHost;
    if (bytes > 0 && (is_on_device(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
                      is_on_device(from, bytes) != (kind != cudaMemcpyHostToDevice)))
        return cudaErrorInvalidValue;
    return append(stream, &(task){.to = to, .from = from, .bytes = bytes}, 1);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    const cudaError_t result = cudaMemcpyAsync(to, from, bytes, kind, NULL);
    return result == cudaSuccess ? cudaStreamSynchronize(NULL) : result;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    stream = stream ? stream : &default_stream;
    for (size_t i = 0; i < stream->count; i++) {
        const task *next = &stream->tasks[i];
        if (next->kernel)
            emulate_kernel(next->kernel, &next->job, next->blocks, next->threads, next->shared_bytes);
        else
            memcpy(next->to, next->from, next->bytes);
    }
    stream->count = 0;
    return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    (void)flags;
    return (*graph = calloc(1, sizeof **graph)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    free(graph->tasks);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return cudaGraphCreate(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaGraphDestroy(stream);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
    return cudaGraphDestroy(ready);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *params) {
    const task launch = {(void (*)(sps_job))params->func, params->gridDim.x, params->blockDim.x, params->sharedMemBytes,
                         *(const sps_job *)params->kernelParams[0]};
    const cudaError_t result = after || count ? cudaErrorInvalidValue : append(graph, &launch, 1);
    graph->last_but_one = graph->last;
    *node = graph->last = result == cudaSuccess ? &graph->tasks[graph->count - 1] : NULL;
    return result;
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                     const cudaGraphEdgeData *data, size_t count) {
    graph->chained++;
    return require(count == 1 && *from == graph->last_but_one && *to == graph->last &&
                   (!data || data->from_port == data->type));
}

/* Only a chain is emulated: a kernel that did not wait for the one before would race with it on a device. */
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long flags) {
    const cudaError_t result =
        graph->chained + 1 < graph->count ? cudaErrorInvalidValue : cudaGraphCreate(ready, (unsigned)flags);
    emulated.graphs++;
    return result == cudaSuccess ? append(*ready, graph->tasks, graph->count) : result;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    return append(stream, ready->tasks, ready->count);
}
