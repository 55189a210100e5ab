#include "cuda/program.h"

#include <stdlib.h>

sps_status sps_add_launch(const sps_lowering *at, sps_kernel *kernel, sps_launch_shape shape) {
    sps_program *program = at->program;
    SPS_TRY(SPS_GROW(program->launches, program->launch_capacity, program->launch_count + 1, at->err));
    program->launches[program->launch_count++] = (sps_launch){kernel, shape, at->job};
    return SPS_OK;
}

static sps_status upload_background(const sps_lowering *at, const sps_background **uploaded) {
    const sps_background *given = at->step->background;
    sps_background copy = *given;
    const int64_t rows = (int64_t)sps_repeat_classes(given->y) * sps_repeat_classes(given->x);
    SPS_TRY(sps_upload(at, given->rows, (size_t)(rows * sps_row_width(at->job.channels)) * sizeof(float), &copy.rows));
    SPS_TRY(sps_upload(at, given->line, (size_t)given->y.extent * sizeof *given->line, &copy.line));
    SPS_TRY(sps_upload(at, given->column, (size_t)given->x.extent * sizeof *given->column, &copy.column));
    return sps_upload(at, &copy, sizeof copy, uploaded);
}

static sps_status add_step(sps_program *program, sps_step *step, sps_error *err) {
    const sps_node *node = step->node;
    sps_lowering at = {program,
                       step,
                       node,
                       {.out = node->index,
                        .input_count = node->input_count,
                        .height = node->type.height,
                        .width = node->type.width,
                        .channels = node->type.channels,
                        .stencil = node->stencil,
                        .taps = 1,
                        .limit = (int)SPS_MIN(node->type.max_items, INT32_MAX)},
                       err};
    for (int i = 0; i < node->input_count; i++)
        at.job.inputs[i] = node->inputs[i]->index;
    if (step->background)
        SPS_TRY(upload_background(&at, &program->backgrounds[node->index]));
    return sps_lower_node(&at);
}

/* That of the calling thread. */
static sps_status find_device(sps_program *program, sps_error *err) {
    int count = 0, major = 0;
    SPS_TRY(sps_within("no CUDA device can be used", SPS_CUDA(err, cudaGetDeviceCount, &count), err));
    SPS_TRY(SPS_CUDA(err, cudaGetDevice, &program->device));
    SPS_TRY(SPS_CUDA(err, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, program->device));
    if (major < 8)
        return sps_unsupported(err, "the CUDA device has compute capability %d, but 8 is needed", major);
    return SPS_CUDA(err, cudaDeviceGetAttribute, &program->processors, cudaDevAttrMultiProcessorCount, program->device);
}

sps_status sps_program_create(const sps_schedule *schedule, sps_program **created, sps_error *err) {
    sps_program *program = *created = calloc(1, sizeof *program);
    SPS_TRY(SPS_ALLOCATED(program, err));
    program->schedule = *schedule;
    SPS_TRY(find_device(program, err));
    SPS_TRY(SPS_NEW(&program->arena, program->backgrounds, schedule->count, err));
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
