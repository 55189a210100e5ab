#include "cuda/program.h"

#include <stdlib.h>

#include "cuda/layers.h"

enum { SPREAD_BLOCKS = 4 }; /* on each processor */

/* As many blocks as fit at once, since each takes an equal share of the tiles. */
static sps_status fit_tiles(const sps_program *program, sps_launch *launch, sps_error *err) {
    const void *kernel = (const void *)launch->kernel;
    SPS_TRY(SPS_CUDA(err, cudaOccupancyMaxActiveBlocksPerMultiprocessor, &launch->blocks, kernel, launch->threads,
                     (size_t)launch->shared_bytes));
    launch->blocks *= program->processors;
    launch->job.starts_early = launch > program->launches && launch[-1].shape == SPS_IN_TILES;
    return SPS_OK;
}

sps_status sps_add_launch(const sps_lowering *at, sps_kernel *kernel, sps_launch_shape shape, int shared_bytes) {
    static const int THREADS[] = {
        [SPS_SPREAD] = SPS_SPREAD_THREADS, [SPS_ALONE] = SPS_ALONE_THREADS, [SPS_IN_TILES] = SPS_TILE_THREADS};
    sps_program *program = at->program;
    SPS_TRY(SPS_GROW(program->launches, program->launch_capacity, program->launch_count + 1, at->err));
    sps_launch *launch = &program->launches[program->launch_count++];
    *launch = (sps_launch){kernel,         shape,        shape == SPS_ALONE ? 1 : program->processors * SPREAD_BLOCKS,
                           THREADS[shape], shared_bytes, at->job};
    return shape == SPS_IN_TILES ? fit_tiles(program, launch, at->err) : SPS_OK;
}

/* A twin's rows, and so their offsets, are half as long. */
static sps_status upload_offsets(const sps_lowering *at, const ptrdiff_t **offsets, int count, bool for_twin) {
    ptrdiff_t *copy = NULL;
    SPS_TRY(SPS_NEW(&at->program->arena, copy, count, at->err));
    for (int i = 0; i < count; i++)
        copy[i] = (*offsets)[i] >> for_twin;
    return sps_upload(at, copy, (size_t)count * sizeof *copy, offsets);
}

static sps_status upload_background(const sps_lowering *at, bool for_twin, const sps_background **uploaded) {
    sps_background copy = *at->step->background;
    const int64_t rows = (int64_t)sps_repeat_classes(copy.y) * sps_repeat_classes(copy.x);
    SPS_TRY(sps_upload_floats(at, copy.rows, rows * sps_row_width(at->job.channels), for_twin, &copy.rows));
    SPS_TRY(upload_offsets(at, &copy.line, copy.y.extent, for_twin));
    SPS_TRY(upload_offsets(at, &copy.column, copy.x.extent, for_twin));
    return sps_upload(at, &copy, sizeof copy, uploaded);
}

static void find_twins(sps_program *program) {
    const sps_schedule *schedule = &program->schedule;
    for (int index = 0; index < schedule->count; index++) {
        const sps_node *node = schedule->steps[index].node;
        for (int i = 0; i < node->input_count; i++) {
            sps_device_node *input = &program->nodes[node->inputs[i]->index];
            *(i == 0 && sps_reads_twin(program, node) ? &input->has_twin : &input->needs_floats) = true;
        }
    }
}

/* For an operator whose kernel writes only floats. */
static sps_status copy_to_twin(sps_lowering at) {
    at.job.inputs[0] = at.job.out;
    at.job.input_count = 1;
    sps_write_twin_too(&at);
    at.job.stores_floats = false;
    at.job.mode = SPS_TAKE_SUM;
    at.job.filler = 0;
    return SPS_LAUNCH(&at, combine, SPS_SPREAD);
}

static sps_status add_step(sps_program *program, sps_step *step, sps_error *err) {
    const sps_node *node = step->node;
    sps_device_node *own = &program->nodes[node->index];
    sps_lowering at = {program,
                       step,
                       node,
                       {.out = node->index,
                        .input_count = node->input_count,
                        .narrow_out = -1,
                        .stores_floats = true,
                        .is_grown = node->type.is_grown,
                        .height = node->type.height,
                        .width = node->type.width,
                        .channels = node->type.channels,
                        .stencil = node->stencil,
                        .taps = 1,
                        .limit = (int)SPS_MIN(node->type.max_items, INT32_MAX)},
                       err};
    for (int i = 0; i < node->input_count; i++)
        at.job.inputs[i] = node->inputs[i]->index;
    at.job.source = at.job.inputs[0] + (sps_reads_twin(program, node) ? program->schedule.count : 0);
    if (node->op->traits & SPS_ACCEPTS_ROWS) /* the trees go up again */
        program->linked_depths[0] = program->linked_depths[1] = 0;
    SPS_TRY(step->background ? upload_background(&at, false, &own->background) : SPS_OK);
    SPS_TRY(step->background && own->has_twin ? upload_background(&at, true, &own->twin_background) : SPS_OK);
    SPS_TRY(sps_lower_node(&at));
    SPS_TRY(own->has_twin && at.job.narrow_out < 0 ? copy_to_twin(at) : SPS_OK);
    own[1].first_launch = program->launch_count;
    return SPS_OK;
}

/* That of the calling thread. */
static sps_status find_device(sps_program *program, sps_error *err) {
    int count = 0, major = 0;
    SPS_TRY(sps_within("no CUDA device can be used", SPS_CUDA(err, cudaGetDeviceCount, &count), err));
    SPS_TRY(SPS_CUDA(err, cudaGetDevice, &program->device));
    SPS_TRY(SPS_CUDA(err, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, program->device));
    if (major < 8)
        return sps_unsupported(err, "the CUDA device has compute capability %d, but 8 is needed", major);
    struct cudaFuncAttributes built; /* a new card may be running code for an old one, which does not wait */
    SPS_TRY(SPS_CUDA(err, cudaFuncGetAttributes, &built, (const void *)sps_cuda_combine));
    program->overlaps_kernels = built.ptxVersion >= 90;
    return SPS_CUDA(err, cudaDeviceGetAttribute, &program->processors, cudaDevAttrMultiProcessorCount, program->device);
}

sps_status sps_program_create(const sps_schedule *schedule, sps_program **created, sps_error *err) {
    sps_program *program = *created = calloc(1, sizeof *program);
    SPS_TRY(SPS_ALLOCATED(program, err));
    program->schedule = *schedule;
    SPS_TRY(find_device(program, err));
    SPS_TRY(SPS_NEW(&program->arena, program->nodes, schedule->count + 1, err));
    find_twins(program);
    for (int i = 0; i < schedule->count; i++)
        SPS_TRY(sps_within(schedule->steps[i].node->name, add_step(program, &schedule->steps[i], err), err));
    /* A copy from pageable memory may return before it has arrived, and runners' streams would not wait for it. */
    return SPS_CUDA(err, cudaStreamSynchronize, NULL);
}

void sps_program_free(sps_program *program) {
    if (!program)
        return;
    sps_device_free(&program->memory);
    sps_arena_free(&program->arena);
    free(program->launches);
    free(program);
}
