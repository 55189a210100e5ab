#include "cuda/session.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/backend.h"

enum { BLOCKS_PER_PROCESSOR = 4 };

static sps_status create_value(sps_session *session, const sps_node *node, const sps_value *host, sps_error *err) {
    const sps_value_type type = node->type;
    sps_device_value *own = &session->values[node->index];
    sps_device_arena *memory = &session->memory;
    own->value = (sps_value){
        .width = host->width, .background = session->program->backgrounds[node->index], .is_dense = host->is_dense};
    if (sps_is_matrix(type.kind) || (type.layout && type.layout != node))
        return SPS_OK;
    sps_sites *sites = &own->value.sites;
    *sites = (sps_sites){type.height, type.width, host->sites.words};
    const size_t words = (size_t)sites->height * (size_t)sites->words;
    const int64_t cells = type.kind == SPS_VALUE_GRID ? type.max_rows : type.max_items;
    SPS_TRY(sps_device_reserve(memory, words * sizeof *sites->bits, &sites->bits, err));
    SPS_TRY(sps_device_reserve(memory, words * sizeof *sites->before, &sites->before, err));
    SPS_TRY(sps_device_reserve(memory, (size_t)SPS_MIN(cells, (int64_t)type.height * type.width) * sizeof *own->cells,
                               &own->cells, err));
    return sps_device_reserve(memory, (size_t)type.max_items * sps_item_size(type.kind), &own->value.items, err);
}

static sps_status prepare(sps_session *session, const sps_value *values, sps_error *err) {
    const sps_schedule *schedule = &session->program->schedule;
    const sps_value_type last = schedule->steps[schedule->count - 1].node->type;
    sps_parcel *parcel = &session->parcel;
    parcel->run_at = SPS_ROUND_UP((size_t)last.max_items * sps_item_size(last.kind), sizeof(double));
    parcel->values_at = parcel->run_at + sizeof(sps_device_run);
    parcel->inputs_at = parcel->values_at + (size_t)schedule->count * sizeof(sps_device_value);
    SPS_TRY(SPS_NEW(&session->arena, session->values, schedule->count, err));
    SPS_TRY(SPS_NEW(&session->arena, session->buffers, schedule->buffer_count, err));
    SPS_TRY(SPS_CUDA(err, cudaStreamCreateWithFlags, &session->stream, cudaStreamNonBlocking));
    for (int i = 0; i < schedule->count; i++)
        SPS_TRY(create_value(session, schedule->steps[i].node, &values[i], err));
    return sps_device_reserve(&session->memory, session->program->scratch, &session->scratch, err);
}

/* Does some work with the program's device as the current one, and puts the caller's back. */
#define ON_OWN_DEVICE(program, err, work)                     \
    int previous = 0;                                         \
    SPS_TRY(SPS_CUDA(err, cudaGetDevice, &previous));         \
    if (previous == (program)->device)                        \
        return work;                                          \
    SPS_TRY(SPS_CUDA(err, cudaSetDevice, (program)->device)); \
    const sps_status status = work;                           \
    SPS_TRY(SPS_CUDA(err, cudaSetDevice, previous));          \
    return status

static sps_status open_session(const sps_program *program, const sps_value *values, sps_session **session,
                               sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*session = calloc(1, sizeof **session), err));
    (*session)->program = program;
    ON_OWN_DEVICE(program, err, prepare(*session, values, err));
}

static void close_session(sps_session *session) {
    if (!session)
        return;
    if (session->graph)
        cudaGraphExecDestroy(session->graph);
    if (session->stream)
        cudaStreamDestroy(session->stream);
    if (session->parcel.host)
        cudaFreeHost(session->parcel.host);
    for (int i = 0; session->buffers && i < session->program->schedule.buffer_count; i++)
        sps_device_free(&session->buffers[i].arena);
    sps_device_free(&session->parcel.device.arena);
    sps_device_free(&session->point_scratch.arena);
    sps_device_free(&session->memory);
    sps_arena_free(&session->arena);
    free(session);
}

static sps_status chain_launches(const sps_session *session, cudaGraph_t graph, sps_error *err) {
    static const unsigned THREADS[] = {
        [SPS_SPREAD] = SPS_SPREAD_THREADS, [SPS_ALONE] = SPS_ALONE_THREADS, [SPS_IN_TILES] = SPS_TILE_THREADS};
    const sps_program *program = session->program;
    cudaGraphNode_t node = NULL;
    for (size_t i = 0; i < program->launch_count; i++) {
        sps_launch launch = program->launches[i];
        launch.job.run = (sps_device_run *)(session->parcel.device.data + session->parcel.run_at);
        launch.job.values = (sps_device_value *)(session->parcel.device.data + session->parcel.values_at);
        launch.job.scratch = session->scratch;
        const unsigned blocks = launch.shape == SPS_ALONE ? 1 : (unsigned)program->processors * BLOCKS_PER_PROCESSOR;
        const struct cudaKernelNodeParams params = {.func = (void *)launch.kernel,
                                                    .gridDim = {blocks, 1, 1},
                                                    .blockDim = {THREADS[launch.shape], 1, 1},
                                                    .kernelParams = (void *[]){&launch.job}};
        cudaGraphNode_t before = node;
        SPS_TRY(SPS_CUDA(err, cudaGraphAddKernelNode, &node, graph, i > 0 ? &before : NULL, i > 0, &params));
    }
    return SPS_OK;
}

static sps_status build_graph(sps_session *session, sps_error *err) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    SPS_TRY(SPS_CUDA(err, cudaGraphCreate, &graph, 0));
    sps_status status = chain_launches(session, graph, err);
    if (status == SPS_OK)
        status = SPS_CUDA(err, cudaGraphInstantiateWithFlags, &ready, graph, 0);
    session->graph = status == SPS_OK ? ready : NULL;
    SPS_TRY(SPS_CUDA(err, cudaGraphDestroy, graph));
    return status;
}

static sps_status download_rows(const sps_session *session, const sps_value *values, cudaStream_t stream,
                                sps_error *err) {
    const sps_schedule *schedule = &session->program->schedule;
    const sps_node *last = schedule->steps[schedule->count - 1].node;
    const bool is_list = last->type.kind == SPS_VALUE_TENSORS;
    for (int i = 0; i < (is_list ? last->input_count : sps_is_matrix(last->type.kind)); i++) {
        const int index = (is_list ? last->inputs[i] : last)->index;
        const size_t floats = (size_t)sps_value_count(&values[index]) * (size_t)values[index].width;
        SPS_TRY(SPS_CUDA(err, cudaMemcpyAsync, values[index].rows,
                         sps_parcel_values(&session->parcel)[index].value.rows, floats * sizeof(float),
                         cudaMemcpyDeviceToHost, stream));
    }
    return SPS_OK;
}

static sps_status enqueue(const sps_session *session, const sps_value *values, cudaStream_t stream, sps_error *err) {
    const sps_parcel *parcel = &session->parcel;
    SPS_TRY(SPS_CUDA(err, cudaMemcpyAsync, parcel->device.data + parcel->run_at, parcel->host + parcel->run_at,
                     parcel->used - parcel->run_at, cudaMemcpyHostToDevice, stream));
    SPS_TRY(SPS_CUDA(err, cudaGraphLaunch, session->graph, stream));
    SPS_TRY(download_rows(session, values, stream, err));
    return SPS_CUDA(err, cudaMemcpyAsync, parcel->host, parcel->device.data, parcel->inputs_at, cudaMemcpyDeviceToHost,
                    stream);
}

static void report(const sps_session *session, sps_value *values, sps_run *run) {
    const sps_schedule *schedule = &session->program->schedule;
    const sps_device_run *state = sps_parcel_run(&session->parcel);
    for (int i = 0; i < schedule->count; i++) {
        values[i].item_count = sps_parcel_values(&session->parcel)[i].value.item_count;
        values[i].sites.count = sps_parcel_values(&session->parcel)[i].value.sites.count;
    }
    const sps_value *last = &values[schedule->count - 1];
    if (schedule->steps[schedule->count - 1].node->type.kind == SPS_VALUE_BOXES)
        memcpy(last->items, session->parcel.host, (size_t)last->item_count * sizeof(sps_scored_box));
    run->out_of_range = state->out_of_range;
    run->over_capacity =
        state->point_count - state->non_finite - state->no_return - state->out_of_range - state->kept_points;
    if (run->device_points) {
        run->device_points->non_finite = state->non_finite;
        run->device_points->no_return = state->no_return;
    }
}

/* A kernel that read the host's memory would end all CUDA work in the process. */
static sps_status check_points(const sps_program *program, const float *points, sps_error *err) {
    struct cudaPointerAttributes found;
    SPS_TRY(SPS_CUDA(err, cudaPointerGetAttributes, &found, points));
    if (found.devicePointer != points || (found.type == cudaMemoryTypeDevice && found.device != program->device))
        return sps_invalid(err, "the points are not in the memory of CUDA device %d", program->device);
    return SPS_OK;
}

static sps_status replay(sps_session *session, sps_value *values, sps_run *run, sps_error *err) {
    cudaStream_t stream = run->device_points ? run->device_points->stream : session->stream;
    if (run->device_points && run->point_count > 0)
        SPS_TRY(check_points(session->program, run->device_points->data, err));
    SPS_TRY(sps_pack_parcel(session, values, run, err));
    SPS_TRY(session->graph ? SPS_OK : build_graph(session, err));
    const sps_status status = enqueue(session, values, stream, err);
    SPS_TRY(SPS_CUDA(err, cudaStreamSynchronize, stream));
    if (status == SPS_OK)
        report(session, values, run);
    return status;
}

static sps_status execute(sps_session *session, sps_value *values, sps_run *run, sps_error *err) {
    ON_OWN_DEVICE(session->program, err, replay(session, values, run, err));
}

sps_status sps_cuda_backend(const sps_backend **backend, sps_error *err) {
    (void)err;
    static const sps_backend CUDA = {sps_program_create, sps_program_free, open_session, close_session, execute};
    *backend = &CUDA;
    return SPS_OK;
}
