#include "cuda/session.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/backend.h"

static sps_status create_value(sps_session *session, const sps_node *node, const sps_value *host, sps_error *err) {
    const sps_value_type type = node->type;
    sps_device_value *own = &session->values[node->index];
    sps_device_arena *memory = &session->memory;
    own->value = (sps_value){.width = host->width,
                             .background = session->program->nodes[node->index].background,
                             .is_dense = host->is_dense};
    if (sps_is_matrix(type.kind) || (type.layout && type.layout != node))
        return SPS_OK;
    sps_sites *sites = &own->value.sites;
    *sites = (sps_sites){type.height, type.width, host->sites.words};
    const size_t words = (size_t)sites->height * (size_t)sites->words;
    const int64_t cells = type.kind == SPS_VALUE_GRID ? type.max_rows : type.max_items;
    SPS_TRY(sps_device_reserve(memory, (size_t)sites->height * sizeof *own->line_counts, &own->line_counts, err));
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
    parcel->inputs_at = parcel->values_at + 2 * (size_t)schedule->count * sizeof(sps_device_value);
    SPS_TRY(SPS_NEW(&session->arena, session->values, schedule->count, err));
    SPS_TRY(SPS_NEW(&session->arena, session->buffers, 2 * (int64_t)schedule->buffer_count, err));
    SPS_TRY(SPS_NEW(&session->arena, session->graphs, schedule->count, err));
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
    sps_drop_graphs(session, NULL);
    if (session->stream)
        SPS_CUDA(NULL, cudaStreamDestroy, session->stream);
    sps_pinned_free(&session->parcel.host);
    sps_pinned_free(&session->results);
    for (int i = 0; session->buffers && i < 2 * session->program->schedule.buffer_count; i++)
        sps_device_free(&session->buffers[i].arena);
    sps_device_free(&session->links.arena);
    sps_device_free(&session->parcel.device.arena);
    sps_device_free(&session->point_scratch.arena);
    sps_device_free(&session->memory);
    sps_arena_free(&session->arena);
    free(session);
}

/* The next node's last input, or the graph's outputs. Gives their number. */
static int list_results(const sps_schedule *schedule, int end, const sps_node **results) {
    const sps_node *node = schedule->steps[SPS_MIN(end, schedule->count - 1)].node;
    results[0] = end < schedule->count ? node->inputs[node->input_count - 1] : node;
    if (results[0]->type.kind != SPS_VALUE_TENSORS)
        return sps_is_matrix(results[0]->type.kind);
    for (int i = 0; i < node->input_count; i++)
        results[i] = node->inputs[i];
    return node->input_count;
}

static size_t bytes_of(const sps_value *value) {
    return (size_t)sps_value_count(value) * (size_t)value->width * sizeof *value->rows;
}

/* Points the host's values at pinned memory, since a copy into any other is several times slower. */
static sps_status download_rows(sps_session *session, sps_value *values, int end, cudaStream_t stream, sps_error *err) {
    const sps_node *results[SPS_MAX_INPUTS];
    const int count = list_results(&session->program->schedule, end, results);
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += bytes_of(&values[results[i]->index]);
    SPS_TRY(count > 0 ? sps_pinned_make_room(&session->results, bytes, err) : SPS_OK);
    char *next = session->results.data;
    for (int i = 0; i < count; i++) {
        sps_value *value = &values[results[i]->index];
        value->rows = (float *)next;
        next += bytes_of(value);
        SPS_TRY(SPS_CUDA(err, cudaMemcpyAsync, value->rows,
                         sps_parcel_values(&session->parcel)[results[i]->index].value.rows, bytes_of(value),
                         cudaMemcpyDeviceToHost, stream));
    }
    return SPS_OK;
}

static sps_status enqueue(sps_session *session, sps_value *values, int first, int end, cudaStream_t stream,
                          sps_error *err) {
    const sps_parcel *parcel = &session->parcel;
    SPS_TRY(SPS_CUDA(err, cudaMemcpyAsync, parcel->device.data + parcel->run_at, parcel->host.data + parcel->run_at,
                     parcel->used - parcel->run_at, cudaMemcpyHostToDevice, stream));
    SPS_TRY(SPS_CUDA(err, cudaGraphLaunch, session->graphs[first], stream));
    SPS_TRY(download_rows(session, values, end, stream, err));
    return SPS_CUDA(err, cudaMemcpyAsync, parcel->host.data, parcel->device.data,
                    parcel->values_at + (size_t)end * sizeof(sps_device_value), cudaMemcpyDeviceToHost, stream);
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
        memcpy(last->items, session->parcel.host.data, (size_t)last->item_count * sizeof(sps_scored_box));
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

static sps_status replay(sps_session *session, sps_value *values, int first, int end, sps_run *run, sps_error *err) {
    cudaStream_t stream = run->device_points ? run->device_points->stream : session->stream;
    if (run->device_points && run->point_count > 0)
        SPS_TRY(check_points(session->program, run->device_points->data, err));
    SPS_TRY(sps_pack_parcel(session, values, first, end, run, err));
    SPS_TRY(session->graphs[first] ? SPS_OK : sps_build_graph(session, first, end, err));
    const sps_status status = enqueue(session, values, first, end, stream, err);
    SPS_TRY(SPS_CUDA(err, cudaStreamSynchronize, stream));
    if (status == SPS_OK && end == session->program->schedule.count)
        report(session, values, run);
    return status;
}

static sps_status execute(sps_session *session, sps_value *values, int first, int end, sps_run *run, sps_error *err) {
    ON_OWN_DEVICE(session->program, err, replay(session, values, first, end, run, err));
}

sps_status sps_cuda_backend(const sps_backend **backend, sps_error *err) {
    (void)err;
    static const sps_backend CUDA = {sps_program_create, sps_program_free, open_session,
                                     close_session,      execute,          SPS_MOST_TILE_COLUMNS};
    *backend = &CUDA;
    return SPS_OK;
}
