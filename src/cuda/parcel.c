/* Gathers all that a run takes to the device into one block. */
#include <math.h>
#include <string.h>

#include "cuda/session.h"
#include "tensor/matrix.h"

enum { ALIGNMENT = 256, FEWEST_POINTS = 64, QUERIES_AT_ONCE = 2048 };

/* It goes through the inputs twice: first only to measure them. */
typedef struct {
    sps_parcel *parcel;
    bool fills;
} packer;

/* Sets the device's pointer at `result`, and gives the host's; NULL while measuring. */
static void *claim(packer pack, int64_t count, size_t size, void *result) {
    const size_t start = SPS_ROUND_UP(pack.parcel->used, ALIGNMENT);
    pack.parcel->used = start + (size_t)count * size;
    if (!pack.fills)
        return NULL;
    const char *on_device = pack.parcel->device.data + start;
    memcpy(result, &on_device, sizeof on_device);
    return pack.parcel->host.data + start;
}

static void pack_array(packer pack, const void *data, int64_t count, size_t size, void *result) {
    void *place = data ? claim(pack, count, size, result) : NULL;
    if (place)
        memcpy(place, data, (size_t)count * size);
}

static size_t link_bytes(const sps_level *level) {
    return (size_t)level->nodes / SPS_SIBLINGS * SPS_NEIGHBORS * sizeof *level->around;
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
        to->nodes = from->nodes;
    }
}

/* Room for the neighbours that the device finds. */
static sps_status place_links(sps_session *session, sps_device_run *state, sps_error *err) {
    size_t bytes = 0;
    for (int at = 0; at < 2 * (SPS_MAX_OCTREE_DEPTH + 1); at++)
        bytes += link_bytes(&state->trees[at % 2].levels[at / 2]);
    SPS_TRY(sps_device_make_room(&session->links, bytes, err));
    char *next = session->links.data;
    for (int at = 0; at < 2 * (SPS_MAX_OCTREE_DEPTH + 1); at++) {
        sps_level *level = &state->trees[at % 2].levels[at / 2];
        level->around = (int32_t *)next;
        next += link_bytes(level);
    }
    return SPS_OK;
}

typedef struct {
    const sps_run *run;
    int features;
    float *columns;
} point_job;

static void pack_batch(void *context, int64_t index, int worker) {
    (void)worker;
    point_job *job = context;
    const int64_t first = index * SPS_POINT_BATCH, total = job->run->point_count;
    const int room = (int)SPS_MIN(total - first, SPS_POINT_BATCH);
    sps_point_batch batch;
    job->run->read_points(job->run->reader, first, &batch);
    for (int f = 0; f < job->features; f++)
        memcpy(job->columns + f * total + first, batch.features[f], (size_t)batch.count * sizeof(float));
    for (int i = batch.count; i < room; i++)
        job->columns[first + i] = NAN;
}

static void pack_points(packer pack, const sps_run *run, int features, sps_device_run *state) {
    point_job job = {run, features, claim(pack, run->point_count, (size_t)features * sizeof(float), &state->points)};
    if (job.columns)
        sps_parallel_for(run->threads, SPS_CEIL_DIV(run->point_count, SPS_POINT_BATCH), pack_batch, &job);
    state->point_stride = 1;
    state->feature_stride = run->point_count;
}

typedef struct {
    const sps_tensor *queries;
    double *rows;
} query_job;

static void pack_query_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const query_job *job = context;
    sps_cast_rows(job->queries, first, count, SPS_F64, job->rows + first * job->queries->shape.dims[1]);
}

static void pack_queries(packer pack, const sps_run *run, sps_device_run *state) {
    const int64_t count = run->queries->shape.dims[0];
    state->query_width = (int)run->queries->shape.dims[1];
    query_job job = {run->queries, claim(pack, count, (size_t)state->query_width * sizeof(double), &state->queries)};
    if (job.rows)
        sps_parallel_blocks(run->threads, count, QUERIES_AT_ONCE, QUERIES_AT_ONCE, pack_query_block, &job);
}

static void pack_inputs(packer pack, const sps_schedule *schedule, const sps_value *values, int end, sps_run *run,
                        sps_device_run *state) {
    pack.parcel->used = pack.parcel->inputs_at;
    bool has_points = run->device_points != NULL, has_queries = false;
    run->tree = run->given_tree;
    for (int i = 0; i < end; i++) {
        const sps_step *step = &schedule->steps[i];
        if (step->node->op->traits & SPS_READS_POINTS && !has_points) {
            pack_points(pack, run, step->node->type.channels, state);
            has_points = true;
        } else if (step->node->type.kind == SPS_VALUE_QUERIES && !has_queries) {
            pack_queries(pack, run, state);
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
        pack_tree(pack, run->given_tree, &state->trees[0]);
    if (run->growth->tree)
        pack_tree(pack, run->growth->tree, &state->trees[1]);
}

static sps_status enlarge(sps_session *session, sps_error *err) {
    sps_parcel *parcel = &session->parcel;
    if (parcel->used > parcel->device.bytes) {
        SPS_TRY(sps_drop_graphs(session, err));
        SPS_TRY(sps_device_make_room(&parcel->device, parcel->used + parcel->used / 4, err));
    }
    return sps_pinned_make_room(&parcel->host, parcel->device.bytes, err);
}

static sps_device_buffer *buffer_of(const sps_session *session, int node, bool is_twin) {
    const sps_schedule *schedule = &session->program->schedule;
    return &session->buffers[schedule->buffer_of[node] + (is_twin ? schedule->buffer_count : 0)];
}

/* After the first nodes, a buffer may hold rows that are still to be read. */
static sps_status reserve_rows(sps_session *session, const sps_value *values, int first, int end, sps_error *err) {
    const sps_program *program = session->program;
    for (int i = first; i < end; i++) {
        const sps_node *node = program->schedule.steps[i].node;
        const int64_t rows = sps_is_matrix(node->type.kind) ? values[i].row_count : node->type.max_rows;
        for (int twin = sps_is_uploaded(node);
             twin <= program->nodes[i].has_twin && program->schedule.buffer_of[i] >= 0; twin++) {
            const size_t bytes = (size_t)rows * (size_t)values[i].width * sizeof(float) >> twin;
            SPS_TRY(first > 0 ? sps_device_extend(buffer_of(session, i, twin), bytes, session->stream, err)
                              : sps_device_make_room(buffer_of(session, i, twin), bytes, err));
        }
    }
    return SPS_OK;
}

static void place_values(sps_session *session, const sps_value *values, int end) {
    const sps_schedule *schedule = &session->program->schedule;
    const sps_parcel *parcel = &session->parcel;
    const sps_device_value *on_device = (const sps_device_value *)(parcel->device.data + parcel->values_at);
    for (int i = 0; i < end; i++) {
        const sps_value_type type = schedule->steps[i].node->type;
        sps_parcel_values(parcel)[i] = session->values[i];
        sps_value *value = &sps_parcel_values(parcel)[i].value,
                  *twin = &sps_parcel_values(parcel)[schedule->count + i].value;
        value->rows = schedule->buffer_of[i] < 0 ? NULL : (float *)buffer_of(session, i, false)->data;
        value->layout = type.layout ? &on_device[type.layout->index].value : NULL;
        value->row_count = sps_is_matrix(type.kind) ? values[i].row_count : 0;
        value->nodes = values[i].nodes;
        if (i == schedule->count - 1)
            value->items = parcel->device.data;
        if (!session->program->nodes[i].has_twin)
            continue;
        *twin = *value;
        twin->rows = (float *)buffer_of(session, i, true)->data;
        twin->width /= 2;
        twin->background = session->program->nodes[i].twin_background;
    }
}

sps_status sps_pack_parcel(sps_session *session, const sps_value *values, int first, int end, sps_run *run,
                           sps_error *err) {
    const sps_program *program = session->program;
    if (run->point_count > SPS_MAX_KEPT_POINTS)
        return sps_unsupported(err, "got %lld points; the limit on CUDA is %d", (long long)run->point_count,
                               SPS_MAX_KEPT_POINTS);
    sps_device_run state = {.point_count = (int)run->point_count,
                            .point_room = FEWEST_POINTS,
                            .min_score = run->min_score,
                            .first_surplus = INT32_MAX};
    while (state.point_room < run->point_count)
        state.point_room *= 2;
    SPS_TRY(sps_device_make_room(&session->point_scratch, (size_t)state.point_room * program->point_scratch, err));
    state.point_scratch = session->point_scratch.data;
    if (run->device_points) {
        state.points = run->device_points->data;
        state.point_stride = run->device_points->stride;
        state.feature_stride = 1;
        state.is_raw = true;
        state.lift = run->device_points->lift;
    }
    pack_inputs((packer){&session->parcel, false}, &program->schedule, values, end, run, &state);
    SPS_TRY(enlarge(session, err));
    SPS_TRY(reserve_rows(session, values, first, end, err));
    SPS_TRY(place_links(session, &state, err));
    place_values(session, values, end);
    pack_inputs((packer){&session->parcel, true}, &program->schedule, values, end, run, &state);
    *sps_parcel_run(&session->parcel) = state;
    return SPS_OK;
}
