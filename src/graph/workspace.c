#include "graph/workspace.h"

sps_status sps_workspace_create(sps_run *run, const sps_step *steps, int count, const sps_kernels *kernels, int threads,
                                sps_arena *arena, sps_error *err) {
    size_t shared = 0, each = 0;
    for (int i = 0; i < count; i++) {
        shared = SPS_MAX(shared, steps[i].shared_scratch);
        each = SPS_MAX(each, steps[i].worker_scratch);
    }
    *run = (sps_run){.kernels = kernels, .threads = threads};
    SPS_TRY(SPS_NEW(arena, run->zeros, SPS_MAX_CHANNELS, err));
    SPS_TRY(SPS_ALLOCATED(run->shared_scratch = sps_arena_reserve(arena, shared, 1), err));
    SPS_TRY(SPS_NEW(arena, run->worker_scratch, threads, err));
    for (int worker = 0; worker < threads; worker++)
        SPS_TRY(SPS_ALLOCATED(run->worker_scratch[worker] = sps_arena_reserve(arena, each, 1), err));
    return SPS_OK;
}
