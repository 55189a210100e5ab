/* What a model or a bare checkpoint holds, as JSON. */
#include "graph/model.h"
#include "graph/rewrite.h"
#include "graph/safetensors.h"
#include "import/checkpoint.h"
#include "io/json_text.h"
#include "sparsight/import.h"

static json_int_t count_parameters(const sps_weights *weights) {
    json_int_t count = 0;
    for (size_t i = 0; i < weights->count; i++)
        if (!sps_dtype_is_integer(weights->items[i].tensor.dtype))
            count += SPS_MIN(sps_shape_count(weights->items[i].tensor.shape), INT32_MAX);
    return count;
}

static json_t *describe_tensors(const sps_weights *weights) {
    json_t *tensors = json_array();
    int failed = 0;
    for (size_t i = 0; i < weights->count; i++) {
        const sps_tensor *tensor = &weights->items[i].tensor;
        failed |= json_array_append_new(tensors, json_pack("{so ss so}", "name", sps_json_text(weights->items[i].name),
                                                           "type", sps_dtype_name(tensor->dtype), "shape",
                                                           sps_shape_json(tensor->shape)));
    }
    return json_pack("{ss sI so}", "kind", failed ? NULL : "checkpoint", "parameters", count_parameters(weights),
                     "tensors", tensors);
}

static json_t *describe_stages(const sps_graph *graph) {
    json_t *stages = json_array();
    int failed = 0;
    for (int i = 0; i < graph->count; i++) {
        const sps_node *node = graph->nodes[i];
        const sps_value_type type = node->type;
        const sps_shape shape = sps_is_matrix(type.kind) ? SPS_SHAPE(type.channels)
                                : type.layout            ? SPS_SHAPE(type.channels, type.depth, type.height, type.width)
                                : type.max_rows          ? SPS_SHAPE(type.channels, type.height, type.width)
                                                         : SPS_SHAPE(type.max_items);
        failed |= json_array_append_new(
            stages, json_pack("{ss ss so}", "name", node->name, "op", node->op->name, "shape", sps_shape_json(shape)));
    }
    if (failed)
        json_decref(stages);
    return failed ? NULL : stages;
}

/* Those of the node that reads the input. */
static json_t *describe_source(const json_t *settings) {
    if (json_object_get(settings, "shape"))
        return json_pack("{sO}", "input", json_object_get(settings, "shape"));
    if (json_object_get(settings, "max_pillars"))
        return json_pack("{sO sO sO sO}", "range", json_object_get(settings, "range"), "pillar_size",
                         json_object_get(settings, "size"), "max_pillars", json_object_get(settings, "max_pillars"),
                         "max_points", json_object_get(settings, "max_points"));
    if (json_object_get(settings, "max_voxels"))
        return json_pack("{sO sO sO sO}", "range", json_object_get(settings, "range"), "voxel_size",
                         json_object_get(settings, "size"), "max_voxels", json_object_get(settings, "max_voxels"),
                         "max_points", json_object_get(settings, "max_points"));
    return json_pack("{sO sO* sO}", "depth", json_object_get(settings, "depth"), "features",
                     json_object_get(settings, "features"), "nempty", json_object_get(settings, "occupied"));
}

static sps_status describe_model(const sps_model *model, json_t **description, sps_error *err) {
    sps_arena arena = {0};
    sps_graph graph;
    sps_task_settings task;
    sps_status status = sps_model_parse(model, &arena, &graph, &task, err);
    if (status == SPS_OK)
        status = sps_fold_epilogues(&graph, err);
    if (status == SPS_OK) {
        json_t *about = json_object_get(model->description, "task");
        const json_t *source = json_array_get(json_object_get(model->description, "nodes"), 0);
        *description = json_pack("{ss sO*}", "kind", "model", "task", json_object_get(about, "type"));
        int failed = about && json_object_update(*description, about);
        json_object_del(*description, "type");
        failed |= json_object_update_new(*description, describe_source(json_object_get(source, "settings")));
        failed |= json_object_update_new(
            *description, json_pack("{sI sO* so}", "parameters", count_parameters(&model->weights), "calibration_runs",
                                    json_object_get(json_object_get(model->description, "calibration"), "runs"),
                                    "stages", describe_stages(&graph)));
        status = SPS_ALLOCATED(!failed, err);
    }
    sps_arena_free(&arena);
    return status;
}

static sps_status describe(const sps_import_options *options, sps_checkpoint *checkpoint, json_t **description,
                           sps_error *err) {
    if (options->weights && !options->config && !options->preset) {
        SPS_TRY(sps_within(options->weights, sps_checkpoint_read(checkpoint, options->weights, err), err));
        if (!sps_describes_model(checkpoint->metadata) && !checkpoint->is_caffe && !checkpoint->is_onnx) {
            *description = describe_tensors(&checkpoint->tensors);
            return SPS_OK;
        }
    }
    sps_model *model = NULL;
    SPS_TRY(sps_model_import(options, &model, err));
    const sps_status status = describe_model(model, description, err);
    sps_model_free(model);
    return status;
}

sps_status sps_describe_model(const sps_import_options *options, char **json, sps_error *err) {
    sps_checkpoint checkpoint = {0};
    json_t *description = NULL;
    *json = NULL;
    const sps_status status = describe(options, &checkpoint, &description, err);
    sps_checkpoint_free(&checkpoint);
    if (status != SPS_OK) {
        json_decref(description);
        return status;
    }
    json_t *root = json_pack("{so}", "source", sps_json_text(options->weights));
    if (json_object_update_new(root, description) == 0)
        *json = json_dumps(root, JSON_REAL_PRECISION(15));
    json_decref(root);
    return SPS_ALLOCATED(*json, err);
}
