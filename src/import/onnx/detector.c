/* A pillar detector whose network is in ONNX, and whose settings say what comes before and after it. */
#include "import/onnx/describe.h"

typedef struct {
    sps_detector model;
    json_t *settings;
    sps_onnx files[2];
    sps_arena arena;
} onnx_detector;

/* The sizes that the file fixes serve where the settings give none. */
static sps_status settle_caps(json_t *settings, sps_shape first, sps_error *err) {
    static const char *const KEYS[] = {"max_pillars", "max_points"};
    if (first.rank != 3 && first.rank != 4)
        return sps_unsupported(err, "its first input holds no pillars of points");
    for (int i = 0; i < SPS_COUNT(KEYS); i++) {
        const int64_t fixed = first.dims[i + (first.rank == 4 ? 2 : 0)];
        if (fixed && !json_object_get(settings, KEYS[i]))
            SPS_TRY(SPS_ALLOCATED(json_object_set_new(settings, KEYS[i], json_integer(fixed)) == 0, err));
        if (fixed && i == 1 && json_integer_value(json_object_get(settings, KEYS[i])) != fixed)
            return sps_invalid(err, "takes %lld points a pillar, but the settings have another max_points",
                               (long long)fixed);
    }
    return SPS_OK;
}

static sps_status trace_encoder(onnx_detector *job, sps_onnx *onnx, sps_error *err) {
    enum { AUTOWARE_INPUTS = 8 };
    enum { OPEN_SIZE = 7 }; /* for tracing; the encoder that results has no fixed sizes */
    const Onnx__Port *ports[SPS_MAX_INPUTS];
    const int count = sps_onnx_inputs(onnx, ports);
    if (count < 1 || count > SPS_MAX_INPUTS)
        return sps_unsupported(err, "expected 1 to %d inputs", SPS_MAX_INPUTS);
    SPS_TRY(settle_caps(job->settings, sps_onnx_port_shape(ports[0]), err));
    if (count == AUTOWARE_INPUTS &&
        json_array_size(json_object_get(job->settings, "fields")) > 4) { /* Autoware's has no input for an age */
        json_array_remove(json_object_get(job->settings, "fields"), 4);
        json_object_del(job->settings, "sweeps");
    }
    for (int i = 0; i < count; i++) {
        sps_shape shape = sps_onnx_port_shape(ports[i]);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = shape.dims[axis] ? shape.dims[axis] : OPEN_SIZE + axis;
        SPS_TRY(sps_onnx_bind_input(onnx, ports[i]->name, i, shape, false, err));
    }
    return sps_onnx_trace(onnx, err);
}

static sps_status add_encoder(onnx_detector *job, sps_onnx *onnx, const char *output, sps_error *err) {
    sps_detector *model = &job->model;
    sps_onnx_value *pooled = NULL;
    int node = 0;
    SPS_TRY(sps_onnx_find(onnx, output, &pooled, err));
    SPS_TRY(sps_onnx_node_of(onnx, pooled, &node, err));
    SPS_TRY(sps_settings_pillars(model, job->settings, err));
    json_t *own = json_pack("{sO* sO*}", "describe", json_object_get(job->settings, "describe"), "center_origin",
                            json_object_get(job->settings, "center_origin"));
    const sps_status status = sps_onnx_recognise_encoder(onnx, node, own, err);
    model->last = sps_add_step(model, sps_name_of("encoder"), "pillar_encoder", model->last, own);
    model->channels = onnx->channels[node];
    return status;
}

/* The nodes so far are the encoder. Those of the backbone start from one that stands for its grid. */
static sps_status bind_canvas(sps_detector *model, sps_onnx *onnx, const char *name, sps_shape declared,
                              sps_error *err) {
    const sps_shape shape = SPS_SHAPE(1, model->channels, model->grid[1], model->grid[0]);
    for (int axis = 0; axis < declared.rank; axis++)
        declared.dims[axis] = declared.dims[axis] || axis >= shape.rank ? declared.dims[axis] : shape.dims[axis];
    SPS_TRY(sps_check_shape(
        &SPS_DIMS({"channels", shape.dims[1]}, {"cells_along_y", shape.dims[2]}, {"cells_along_x", shape.dims[3]}),
        name, declared, "1, channels, cells_along_y, cells_along_x", err));
    sps_onnx_value canvas = {.tensor.shape = SPS_SHAPE(1, model->channels, 1, 1),
                             .is_grid = true,
                             .y_axis = 2,
                             .x_axis = 3,
                             .height = model->grid[1],
                             .width = model->grid[0]};
    onnx->first_node = json_array_size(onnx->builder.nodes);
    SPS_TRY(sps_onnx_emit(onnx, "concat", json_array(), json_object(), json_object(), -1, 0, &canvas, err));
    SPS_TRY(SPS_ALLOCATED(json_object_set_new(json_array_get(onnx->builder.nodes, onnx->first_node), "name",
                                              json_string(model->last.text)) == 0,
                          err));
    return sps_onnx_bind(onnx, name, canvas, err);
}

/* The only output whose own name, after any folders, holds `word` and not `unwanted`; or else `position`. */
static size_t find_output(const Onnx__Graph *graph, const char *word, const char *unwanted, size_t position) {
    size_t found = 0, matches = 0;
    for (size_t i = 0; i < graph->n_outputs; i++) {
        const char *name = basename(graph->outputs[i]->name);
        if (strcasestr(name, word) && !(unwanted && strcasestr(name, unwanted))) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : position;
}

/* Whether each channel comes from the head's layers, and not through a sigmoid, which the decoder applies itself. */
static bool is_raw_map(const sps_onnx *onnx, const sps_onnx_value *value) {
    bool is_raw = value->is_grid && !value->pad;
    for (int64_t i = 0; is_raw && i < sps_shape_count(value->tensor.shape); i++) {
        const size_t node = (size_t)((const double *)value->tensor.data)[i] / SPS_MAX_CHANNELS;
        is_raw =
            node >= onnx->first_node &&
            sps_word_index("sigmoid softmax",
                           json_string_value(json_object_get(json_array_get(onnx->builder.nodes, node), "op"))) < 0;
    }
    return is_raw;
}

static sps_status add_map(sps_detector *model, sps_onnx *onnx, const char *word, const char *unwanted, size_t position,
                          json_t *maps, sps_error *err) {
    sps_onnx_value *value = NULL;
    int node = 0;
    position = find_output(onnx->graph, word, unwanted, position);
    if (position >= onnx->graph->n_outputs)
        return sps_invalid(err, "has no output for %s", word);
    const char *name = onnx->graph->outputs[position]->name;
    SPS_TRY(sps_onnx_find(onnx, name, &value, err));
    SPS_TRY(sps_onnx_settle(onnx, &value->tensor, err));
    if (!is_raw_map(onnx, value))
        return sps_unsupported(err, "its output %s must come straight from the head's layers, before any sigmoid",
                               name);
    SPS_TRY(sps_onnx_node_of(onnx, value, &node, err));
    model->extents[0] = value->width;
    model->extents[1] = value->height;
    sps_builder_append(&model->builder, maps, json_string(sps_onnx_node_name(onnx, node)));
    return SPS_OK;
}

static sps_status find_maps(sps_detector *model, sps_onnx *onnx, const json_t *settings, const sps_head_tail *tail,
                            sps_error *err) {
    static const char *const CENTERS[] = {"heatmap", "reg", "height", "dim", "rot", "vel"};
    const size_t count = onnx->graph->n_outputs;
    const bool has_centers = json_object_get(settings, "tasks");
    if (count > (has_centers ? SPS_COUNT(CENTERS) : 3) || json_array_size(json_object_get(settings, "tasks")) > 1)
        return sps_unsupported(err, "has %zu outputs; only one head is implemented, with those of its kind", count);
    if (has_centers) {
        for (size_t i = 0; i < SPS_MAX(count, 5U); i++)
            SPS_TRY(add_map(model, onnx, CENTERS[i], NULL, i, i ? tail->maps : tail->scores, err));
        return SPS_OK;
    }
    SPS_TRY(add_map(model, onnx, "cls", "dir", 1, tail->scores, err));
    SPS_TRY(add_map(model, onnx, "box", NULL, find_output(onnx->graph, "reg", NULL, 0), tail->maps, err));
    return count == 3 ? add_map(model, onnx, "dir", NULL, 2, tail->maps, err) : SPS_OK;
}

static sps_status add_backbone_and_boxes(onnx_detector *job, sps_onnx *onnx, sps_error *err) {
    sps_detector *model = &job->model;
    SPS_TRY(sps_onnx_trace(onnx, err));
    if (onnx->next < onnx->graph->n_nodes)
        return sps_unsupported(err, "scatters pillars a second time");
    const sps_head_tail tail = {.scores = json_array(), .maps = json_array()};
    const sps_status status = find_maps(model, onnx, job->settings, &tail, err);
    if (status != SPS_OK) {
        json_decref(tail.scores);
        json_decref(tail.maps);
        return status;
    }
    for (size_t i = onnx->first_node + 1; i < json_array_size(onnx->builder.nodes); i++)
        sps_builder_append(&model->builder, model->builder.nodes, json_incref(json_array_get(onnx->builder.nodes, i)));
    return json_object_get(job->settings, "tasks") ? sps_settings_center_boxes(model, job->settings, 0, tail, err)
                                                   : sps_settings_anchor_boxes(model, job->settings, tail, err);
}

static sps_status translate_single(onnx_detector *job, sps_onnx *onnx, sps_error *err) {
    if (onnx->graph->n_inputs && onnx->graph->n_outputs > 1 && sps_onnx_port_shape(onnx->graph->inputs[0]).rank == 4)
        return sps_invalid(err, "is a backbone; give its encoder too, with a second --model");
    SPS_TRY(trace_encoder(job, onnx, err));
    const Onnx__Node *scatter = onnx->next < onnx->graph->n_nodes ? onnx->graph->nodes[onnx->next++] : NULL;
    if (!scatter || scatter->n_inputs < 1 || scatter->n_outputs < 1)
        return sps_invalid(err,
                           "has no node that scatters pillars; give the encoder and the backbone, each with --model");
    sps_onnx_list size;
    SPS_TRY(sps_onnx_numbers(&(sps_onnx_call){onnx, scatter}, "dense_shape", 0, &size, err));
    SPS_TRY(add_encoder(job, onnx, scatter->inputs[0], err));
    SPS_TRY(bind_canvas(&job->model, onnx, scatter->outputs[0], SPS_SHAPE(0, 0, size.items[0], size.items[1]), err));
    return add_backbone_and_boxes(job, onnx, err);
}

static sps_status translate_encoder(onnx_detector *job, sps_onnx *onnx, sps_error *err) {
    SPS_TRY(trace_encoder(job, onnx, err));
    return add_encoder(job, onnx, onnx->graph->outputs[0]->name, err);
}

static sps_status translate_backbone(onnx_detector *job, sps_onnx *onnx, sps_error *err) {
    const Onnx__Port *ports[SPS_MAX_INPUTS];
    if (sps_onnx_inputs(onnx, ports) != 1)
        return sps_invalid(err, "expected a backbone with one input");
    SPS_TRY(bind_canvas(&job->model, onnx, ports[0]->name, sps_onnx_port_shape(ports[0]), err));
    return add_backbone_and_boxes(job, onnx, err);
}

static sps_status translate(onnx_detector *job, sps_bytes file, const sps_import_options *options, sps_error *err) {
    sps_onnx *first = &job->files[0], *second = &job->files[1];
    if (!options->config && !options->preset)
        return sps_invalid(
            err,
            "ONNX files do not tell how points and boxes were encoded; give --config, or --preset " SPS_ONNX_PRESETS);
    SPS_TRY(sps_read_detector_settings(options, &job->settings, err));
    SPS_TRY(sps_within(first->path, sps_onnx_open(first, file, err), err));
    if (!second->path)
        return sps_within(first->path, translate_single(job, first, err), err);
    SPS_TRY(sps_within(second->path, sps_read_file(second->path, SPS_MAX_WEIGHT_FILE, &job->arena, &file, err), err));
    SPS_TRY(sps_within(second->path, sps_onnx_open(second, file, err), err));
    sps_onnx *encoder = first->graph->n_outputs == 1 ? first : second, *backbone = encoder == first ? second : first;
    if (encoder->graph->n_outputs != 1 || backbone->graph->n_outputs == 1)
        return sps_invalid(err, "expected an encoder with one output, and a backbone with several");
    SPS_TRY(sps_within(encoder->path, translate_encoder(job, encoder, err), err));
    return sps_within(backbone->path, translate_backbone(job, backbone, err), err);
}

sps_status sps_onnx_describe_detector(sps_bytes file, const sps_import_options *options, json_t **description,
                                      sps_weights *weights, sps_error *err) {
    onnx_detector job = {sps_detector_begin(weights), .files = {{.path = options->weights, .weights = weights},
                                                                {.path = options->second_file, .weights = weights}}};
    const sps_status status = translate(&job, file, options, err);
    sps_onnx_close(&job.files[0]);
    sps_onnx_close(&job.files[1]);
    json_decref(job.settings);
    sps_arena_free(&job.arena);
    return sps_builder_finish(&job.model.builder, status, description, err);
}
