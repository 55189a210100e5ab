/* PointNet over each pillar: describe its points, then layers of linear, batch norm, ReLU and the largest over the
 * points. Each layer but the last hands on its output per point, followed by that largest. */
#include <string.h>

#include "base/parallel.h"
#include "ops/pillar_encoder.h"

enum { BLOCK_PILLARS = 256, CHUNK_ROWS = 96 };

typedef struct {
    sps_packed_linear layers[SPS_MAX_ENCODER_LAYERS], slots;
    int rows, width; /* of each of a worker's two buffers */
} encoder_state;

typedef struct {
    const sps_encoder *params;
    const encoder_state *state;
    const sps_value *pillars, *out;
    const sps_run *run;
} encoder_job;

static int part_size(sps_point_part kind, int features) {
    return kind == SPS_PART_EXTRA                            ? features - 3
           : kind == SPS_PART_DISTANCE || kind == SPS_PART_Z ? 1
           : kind == SPS_PART_XY_FROM_CENTER                 ? 2
                                                             : 3;
}

static sps_status read_parts(sps_encoder *params, const json_t *settings, int features, int *size, sps_error *err) {
    json_t *names = NULL;
    SPS_TRY(sps_json_string_list(settings, "describe", 1, SPS_MAX_POINT_PARTS, &names, err));
    params->description.part_count = (int)json_array_size(names);
    for (int i = 0; i < params->description.part_count; i++) {
        const json_t *name = json_array_get(names, (size_t)i);
        const int kind = sps_word_index(SPS_POINT_PARTS, json_string_value(name));
        if (kind < 0)
            return sps_json_mismatch("describe", name, "one of: " SPS_POINT_PARTS, err);
        params->description.parts[i] = (sps_point_part)kind;
        *size += part_size(params->description.parts[i], features);
    }
    return *size > 0 ? SPS_OK : sps_json_mismatch("describe", names, "at least one value for each point", err);
}

static sps_status read_layer(sps_linear *layer, int in, const json_t *settings, sps_node_source source,
                             sps_error *err) {
    source.settings = settings;
    source.weight_names = json_object_get(settings, "weights");
    SPS_TRY(sps_json_only_keys(settings, "channels epsilon weights", err));
    SPS_TRY(sps_json_only_keys(source.weight_names, "weight bias " SPS_NORM_ROLES, err));
    *layer = (sps_linear){.in_stride = 1, .out_stride = in, .groups = 1, .taps = 1, .in = in, .relu = true};
    SPS_TRY(sps_json_int(settings, "channels", 1, SPS_MAX_CHANNELS / 2, &layer->out, err));
    sps_dims dims = SPS_DIMS({"out", layer->out}, {"features", in});
    const char *name = json_string_value(json_object_get(source.weight_names, "weight"));
    const sps_tensor *stored = name ? sps_weights_find(source.weights, name) : NULL;
    const int rank = stored ? stored->shape.rank : 2; /* some frameworks write the layer as a convolution */
    SPS_TRY(sps_node_weight(&source, "weight", &dims,
                            rank == 4   ? "out, features, 1, 1"
                            : rank == 3 ? "out, features, 1"
                                        : "out, features",
                            &layer->weights, err));
    SPS_TRY(sps_linear_read_bias(layer, &source, err));
    if (json_object_get(source.weight_names, "norm_scale")) {
        sps_affine norm;
        SPS_TRY(sps_read_norm(&source, layer->out, &norm, err));
        sps_linear_fold(layer, norm);
    }
    return SPS_OK;
}

static sps_status read_center_origin(sps_encoder *params, const sps_pillar_grid *grid, const json_t *given,
                                     sps_error *err) {
    double origin[2];
    if (given)
        SPS_TRY(sps_json_numbers(given, "center_origin", 2, origin, err));
    for (int axis = 0; axis < 3; axis++)
        params->description.center_origin[axis] =
            given && axis < 2 ? (float)origin[axis] : grid->size[axis] / 2 + grid->min[axis];
    return SPS_OK;
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_encoder *params = node->params;
    json_t *layers = NULL;
    int in = 0;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_PILLARS, NULL, "...", err));
    const sps_pillar_grid *grid = node->inputs[0]->params;
    SPS_TRY(read_parts(params, source->settings, grid->features, &in, err));
    params->description.grid = *grid;
    params->description.padded = true;
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "padded", &params->description.padded, err));
    SPS_TRY(sps_json_list(source->settings, "layers", 1, SPS_MAX_ENCODER_LAYERS, &layers, err));
    params->layer_count = (int)json_array_size(layers);
    for (int i = 0; i < params->layer_count; i++) {
        SPS_TRY(read_layer(&params->layers[i], in, json_array_get(layers, (size_t)i), *source, err));
        in = 2 * params->layers[i].out;
    }
    SPS_TRY(read_center_origin(params, grid, json_object_get(source->settings, "center_origin"), err));
    sps_node_source slots = *source;
    slots.settings = json_object_get(source->settings, "slots");
    if (slots.settings && params->layer_count > 1)
        return sps_unsupported(err, "slots: implemented only after a single layer");
    if (slots.settings)
        SPS_TRY(sps_within("slots", sps_read_slot_pooling(&params->slots, &params->layers[0], slots, err), err));
    params->description.padded &= !slots.settings;
    SPS_TRY(sps_set_grid_type(node, slots.settings ? params->slots.linear.out : in / 2, err));
    node->type.max_rows = grid->max_pillars;
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    const sps_encoder *params = step->node->params;
    const sps_pillar_grid *grid = step->node->inputs[0]->params;
    encoder_state *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    for (int i = 0; i < params->layer_count; i++) {
        SPS_TRY(sps_linear_pack(&params->layers[i], planner, &state->layers[i], err));
        state->width = SPS_MAX(state->width, sps_row_width(SPS_MAX(params->layers[i].in, params->layers[i].out)));
    }
    if (params->slots.step)
        SPS_TRY(sps_linear_pack(&params->slots.linear, planner, &state->slots, err));
    state->rows = CHUNK_ROWS + grid->max_points;
    step->state = state;
    step->worker_scratch = 2 * (size_t)state->rows * ((size_t)state->width * sizeof(float) + sizeof(float *));
    return SPS_OK;
}

/* Gives the number of rows written. */
static int describe_pillar(const encoder_job *job, int pillar, sps_cell cell, float *const *rows) {
    const sps_pillar found = sps_pillar_at(&job->params->description, job->pillars, pillar, cell);
    for (int i = 0; i < found.rows; i++) {
        for (int c = 0; c < job->params->layers[0].in; c += SPS_ROW_ALIGN)
            memset(rows[i] + c, 0, SPS_ROW_ALIGN * sizeof(float));
        if (i < found.count)
            sps_describe_point(&job->params->description, &found, i, rows[i]);
    }
    return found.rows;
}

static void join_with_largest(const sps_kernels *kernels, float *const *from, float *const *to, int count,
                              int channels) {
    const size_t bytes = (size_t)channels * sizeof(float);
    for (int i = 0; i < count; i++)
        memcpy(to[i], from[i], bytes);
    kernels->largest((const float *const *)from, count, from[0], sps_row_width(channels));
    for (int i = 0; i < count; i++)
        memcpy(to[i] + channels, from[0], bytes);
}

/* Takes pillars whose descriptions are the rows [starts[i], starts[i + 1]) of `in` through the layers. */
static void encode(const encoder_job *job, int first, int count, const int *starts, float *const *in,
                   float *const *out) {
    const sps_kernels *kernels = job->run->kernels;
    for (int layer = 0; layer < job->params->layer_count; layer++) {
        const sps_product product =
            sps_layer_product(&job->state->layers[layer], 0, (const float *const *)in, out, starts[count]);
        kernels->multiply(&product);
        if (job->params->slots.step) {
            float *lists[2 * CHUNK_ROWS];
            return sps_pool_slots(&job->params->slots, &job->state->slots, kernels, out, starts, count,
                                  sps_value_row(job->out, first), lists);
        }

        for (int i = 0; i < count; i++) {
            const int rows = starts[i + 1] - starts[i];
            if (layer + 1 < job->params->layer_count)
                join_with_largest(kernels, out + starts[i], in + starts[i], rows, job->params->layers[layer].out);
            else
                kernels->largest((const float *const *)out + starts[i], rows, sps_value_row(job->out, first + i),
                                 job->out->width);
        }
    }
}

static void run_block(void *context, int64_t first, int count, int worker) {
    const encoder_job *job = context;
    const int *points = (const int *)job->pillars->items + first;
    ptrdiff_t rows = 0; /* far fewer than planned for, where pillars have no cap */
    for (int i = 0; i < count; i++)
        rows = SPS_MAX(rows, SPS_MIN(CHUNK_ROWS + points[i + 1] - points[i] + 1, job->state->rows));
    const ptrdiff_t width = job->state->width;

    float *buffers = job->run->worker_scratch[worker];
    float **in = (void *)(buffers + 2 * rows * width), **out = in + rows;
    for (ptrdiff_t row = 0; row < 2 * rows; row++)
        in[row] = buffers + row * width;
    sps_cell cells[BLOCK_PILLARS];
    sps_sites_list(&job->out->sites, (int)first, count, cells);
    for (int done = 0, taken = 0; done < count; done += taken) {
        int starts[CHUNK_ROWS + 1] = {0};
        for (taken = 0; done + taken < count && starts[taken] < CHUNK_ROWS; taken++)
            starts[taken + 1] = starts[taken] + describe_pillar(job, (int)first + done + taken, cells[done + taken],
                                                                in + starts[taken]);
        encode(job, (int)first + done, taken, starts, in, out);
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    encoder_job job = {step->node->params, step->state, inputs[0], out, context};
    sps_parallel_blocks(context->threads, out->sites.count, BLOCK_PILLARS / 2, BLOCK_PILLARS, run_block, &job);
}

const sps_operator sps_op_pillar_encoder = {
    "pillar_encoder", "describe layers padded center_origin slots", "", 1, 1, sizeof(sps_encoder), validate};
const sps_implementation sps_cpu_pillar_encoder = {&sps_op_pillar_encoder, plan, run};
