/* Gathers all that a run takes to the device into one block. */
#include <string.h>

#include "cuda/session.h"
#include "tensor/matrix.h"

enum { ALIGNMENT = 256, FEWEST_POINTS = 64 };

/* It goes through the inputs twice: first only to measure them. */
typedef struct {
    sps_parcel *parcel;
    bool fills;
} packer;

sps_status sps_device_make_room(sps_device_buffer *buffer, size_t bytes, sps_error *err) {
    if (buffer->data && bytes <= buffer->bytes)
        return SPS_OK;
    const size_t room = buffer->data ? bytes + bytes / 2 : bytes;
    sps_device_free(&buffer->arena);
    *buffer = (sps_device_buffer){0};
    SPS_TRY(sps_device_reserve(&buffer->arena, room, &buffer->data, err));
    buffer->bytes = room;
    return SPS_OK;
}

/* Sets the device's pointer at `result`, and gives the host's; NULL while measuring. */
static void *claim(packer pack, int64_t count, size_t size, void *result) {
    const size_t start = SPS_ROUND_UP(pack.parcel->used, ALIGNMENT);
    pack.parcel->used = start + (size_t)count * size;
    if (!pack.fills)
        return NULL;
    const char *on_device = pack.parcel->device.data + start;
    memcpy(result, &on_device, sizeof on_device);
    return pack.parcel->host + start;
}

static void pack_array(packer pack, const void *data, int64_t count, size_t size, void *result) {
    void *place = data ? claim(pack, count, size, result) : NULL;
    if (place)
        memcpy(place, data, (size_t)count * size);
}

static void pack_tree(packer pack, const sps_octree *tree, sps_octree *copy) {
    copy->info = tree->info;
    pack_array(pack, tree->boxes, tree->info.samples, sizeof *tree->boxes, &copy->boxes);
    for (int depth = 0; depth <= tree->info.depth; depth++) {
        const sps_level *from = &tree->levels[depth];
        sps_level *to = &copy->levels[depth];
        pack_array(pack, from->children, from->nodes, sizeof(int32_t), &to->children);
        pack_array(pack, from->node_of, from->occupied, sizeof(int32_t), &to->node_of);
        pack_array(pack, from->starts, tree->info.samples + 1, sizeof(int32_t), &to->starts);
        pack_array(pack, from->around, from->nodes / SPS_SIBLINGS, SPS_NEIGHBORS * sizeof(int32_t), &to->around);
    }
}

static void pack_points(packer pack, const sps_run *run, int features, sps_device_run *state) {
    float *points = claim(pack, run->point_count, (size_t)features * sizeof *points, &state->points);
    state->point_stride = features;
    for (sps_point_batch batch; points && run->read_points(run->reader, &batch); state->point_count += batch.count)
        for (int i = 0; i < batch.count; i++)
            for (int f = 0; f < features; f++)
                *points++ = batch.features[f][i];
}

static void pack_queries(packer pack, const sps_tensor *queries, sps_device_run *state) {
    const int64_t count = queries->shape.dims[0];
    double(*rows)[4] = claim(pack, count, sizeof *rows, &state->queries);
    for (int64_t i = 0; rows && i < count; i++) {
        rows[i][3] = 0;
        sps_cast_rows(queries, i, 1, SPS_F64, rows[i]);
    }
}

static void pack_inputs(packer pack, const sps_schedule *schedule, const sps_value *values, sps_run *run,
                        sps_device_run *state) {
    pack.parcel->used = pack.parcel->inputs_at;
    bool has_points = run->device_points != NULL, has_queries = false;
    for (int i = 0; i < schedule->count; i++) {
        const sps_step *step = &schedule->steps[i];
        if (step->node->op->traits & SPS_READS_POINTS && !has_points) {
            pack_points(pack, run, step->node->type.channels, state);
            has_points = true;
        } else if (step->node->type.kind == SPS_VALUE_QUERIES && !has_queries) {
            pack_queries(pack, run->queries, state);
            has_queries = true;
        } else if (sps_is_uploaded(step->node)) {
            sps_value staged = values[i];
            float *on_device = NULL;
            staged.rows = claim(pack, sps_value_count(&staged), (size_t)staged.width * sizeof(float), &on_device);
            if (pack.fills) {
                sps_parcel_values(pack.parcel)[i].value.rows = on_device;
                step->implementation->run(step, NULL, &staged, run);
            }
        }
    }
    if (run->given_tree)
        pack_tree(pack, run->given_tree, &state->tree);
}

static sps_status enlarge(sps_session *session, sps_error *err) {
    sps_parcel *parcel = &session->parcel;
    if (parcel->host && parcel->used <= parcel->device.bytes)
        return SPS_OK;
    cudaGraphExec_t graph = session->graph;
    void *host = parcel->host;
    session->graph = NULL;
    parcel->host = NULL;
    SPS_TRY(graph ? SPS_CUDA(err, cudaGraphExecDestroy, graph) : SPS_OK);
    SPS_TRY(host ? SPS_CUDA(err, cudaFreeHost, host) : SPS_OK);
    SPS_TRY(sps_device_make_room(&parcel->device, parcel->used + parcel->used / 4, err));
    SPS_TRY(SPS_CUDA(err, cudaMallocHost, &host, parcel->device.bytes));
    parcel->host = host;
    return SPS_OK;
}

static sps_status place_values(sps_session *session, const sps_value *values, sps_error *err) {
    const sps_schedule *schedule = &session->program->schedule;
    const sps_parcel *parcel = &session->parcel;
    for (int i = 0; i < schedule->count; i++) {
        const sps_node *node = schedule->steps[i].node;
        if (sps_is_matrix(node->type.kind) && !sps_is_uploaded(node))
            SPS_TRY(sps_device_make_room(&session->buffers[schedule->buffer_of[i]],
                                         (size_t)values[i].row_count * (size_t)values[i].width * sizeof(float), err));
    }
    const sps_device_value *on_device = (const sps_device_value *)(parcel->device.data + parcel->values_at);
    for (int i = 0; i < schedule->count; i++) {
        const sps_value_type type = schedule->steps[i].node->type;
        sps_parcel_values(parcel)[i] = session->values[i];
        sps_value *value = &sps_parcel_values(parcel)[i].value;
        value->rows = schedule->buffer_of[i] < 0 ? NULL : (float *)session->buffers[schedule->buffer_of[i]].data;
        value->layout = type.layout ? &on_device[type.layout->index].value : NULL;
        value->row_count = sps_is_matrix(type.kind) ? values[i].row_count : 0;
        value->nodes = values[i].nodes;
        if (i == schedule->count - 1)
            value->items = parcel->device.data;
    }
    return SPS_OK;
}

sps_status sps_pack_parcel(sps_session *session, const sps_value *values, sps_run *run, sps_error *err) {
    const sps_program *program = session->program;
    if (run->point_count > SPS_MAX_KEPT_POINTS)
        return sps_unsupported(err, "got %lld points; the limit on CUDA is %d", (long long)run->point_count,
                               SPS_MAX_KEPT_POINTS);
    for (int buffer = 0; buffer < program->schedule.buffer_count; buffer++)
        SPS_TRY(sps_device_make_room(&session->buffers[buffer], program->schedule.floats[buffer] * sizeof(float), err));
    sps_device_run state = {.point_room = FEWEST_POINTS, .min_score = run->min_score, .first_surplus = INT32_MAX};
    while (state.point_room < run->point_count)
        state.point_room *= 2;
    SPS_TRY(sps_device_make_room(&session->point_scratch, (size_t)state.point_room * program->point_scratch, err));
    state.point_scratch = session->point_scratch.data;
    if (run->device_points) {
        state.points = run->device_points->data;
        state.point_stride = run->device_points->stride;
        state.point_count = (int)run->point_count;
        state.is_raw = true;
        state.lift = run->device_points->lift;
    }
    pack_inputs((packer){&session->parcel, false}, &program->schedule, values, run, &state);
    SPS_TRY(enlarge(session, err));
    SPS_TRY(place_values(session, values, err));
    pack_inputs((packer){&session->parcel, true}, &program->schedule, values, run, &state);
    *sps_parcel_run(&session->parcel) = state;
    return SPS_OK;
}
