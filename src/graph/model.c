#include "graph/model.h"

#include <stdlib.h>

#include "graph/safetensors.h"

static const char METADATA_KEY[] = "sparsight";

static sps_status check_calibration(const json_t *summary, sps_error *err) {
    int runs = 0;
    if (!summary)
        return SPS_OK;
    SPS_TRY(sps_json_only_keys(summary, "runs", err));
    return sps_within("calibration", sps_json_int(summary, "runs", 1, INT32_MAX, &runs, err), err);
}

sps_status sps_model_parse(const sps_model *model, sps_arena *arena, sps_graph *graph, sps_task_settings *task,
                           sps_error *err) {
    int version = 0;
    SPS_TRY(sps_json_int(model->description, "version", 1, INT32_MAX, &version, err));
    if (version > SPS_MODEL_VERSION)
        return sps_unsupported(err, "has format version %d, which needs a newer Sparsight than %s", version,
                               SPS_VERSION);
    SPS_TRY(sps_json_only_keys(model->description, "version task nodes calibration notice", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_string, model->description, "notice", &(const char *){NULL}, err));
    SPS_TRY(check_calibration(json_object_get(model->description, "calibration"), err));
    SPS_TRY(sps_graph_parse(graph, model->description, &model->weights, arena, err));
    return sps_task_settings_parse(task, model->description, graph, err);
}

sps_status sps_model_create(json_t *description, sps_weights *weights, sps_model **model, sps_error *err) {
    sps_model candidate = {description, *weights};
    *weights = (sps_weights){0};
    *model = NULL;
    sps_arena arena = {0};
    sps_graph graph;
    sps_task_settings task;
    sps_status status = sps_model_parse(&candidate, &arena, &graph, &task, err);
    sps_arena_free(&arena);
    if (status == SPS_OK)
        status = SPS_ALLOCATED(*model = malloc(sizeof candidate), err);
    if (status == SPS_OK) {
        **model = candidate;
        (*model)->task = task.type;
    } else {
        json_decref(candidate.description);
        sps_weights_free(&candidate.weights);
    }
    return status;
}

void sps_model_free(sps_model *model) {
    if (!model)
        return;
    json_decref(model->description);
    sps_weights_free(&model->weights);
    free(model);
}

sps_task sps_model_task(const sps_model *model) {
    return model->task;
}

sps_status sps_model_description(const sps_model *model, char **json, sps_error *err) {
    return SPS_ALLOCATED(*json = json_dumps(model->description, JSON_COMPACT), err);
}

const char *sps_model_notice(const sps_model *model) {
    return json_string_value(json_object_get(model->description, "notice"));
}

bool sps_describes_model(const json_t *metadata) {
    return json_object_get(metadata, METADATA_KEY);
}

sps_status sps_model_assemble(json_t *description, const sps_named_tensor *tensors, size_t count, sps_model **model,
                              sps_error *err) {
    sps_weights weights = {0};
    sps_status status = SPS_ALLOCATED(description, err);
    *model = NULL;
    for (size_t i = 0; i < count && status == SPS_OK; i++)
        status = sps_weights_add_copy(&weights, tensors[i].name, &tensors[i].tensor, err);
    if (status == SPS_OK)
        return sps_model_create(description, &weights, model, err);
    json_decref(description);
    sps_weights_free(&weights);
    return status;
}

sps_status sps_model_define(const char *description, const sps_named_tensor *tensors, int count, sps_model **model,
                            sps_error *err) {
    json_error_t problem;
    json_t *parsed = json_loads(description, JSON_REJECT_DUPLICATES, &problem);
    *model = NULL;
    if (!parsed)
        return sps_invalid(err, "the model's description is damaged: %s", problem.text);
    return sps_model_assemble(parsed, tensors, (size_t)SPS_MAX(count, 0), model, err);
}

sps_status sps_model_decode(sps_bytes file, sps_model **model, sps_error *err) {
    sps_weights stored = {0};
    json_t *metadata = NULL;
    sps_status status = sps_safetensors_parse(file, &stored, &metadata, err);
    const char *text = json_string_value(json_object_get(metadata, METADATA_KEY));
    if (status == SPS_OK && !text)
        status = sps_invalid(
            err, "holds weights but no Sparsight model; it needs the config that it was trained with (--config)");
    if (status == SPS_OK)
        status = sps_model_define(text, stored.items, (int)stored.count, model, err);
    json_decref(metadata);
    sps_weights_free(&stored);
    return status;
}

sps_status sps_model_read(const void *data, size_t size, sps_model **model, sps_error *err) {
    const sps_bytes file = {data, size};
    *model = NULL;
    return sps_is_safetensors(file)
               ? sps_model_decode(file, model, err)
               : sps_invalid(err, "is no Sparsight model file; `sparsight import` makes one from a checkpoint");
}

sps_status sps_model_load(const char *path, sps_model **model, sps_error *err) {
    *model = NULL;
    sps_arena arena = {0};
    sps_bytes file;
    sps_status status = sps_read_file(path, SPS_MAX_WEIGHT_FILE, &arena, &file, err);
    if (status == SPS_OK)
        status = sps_model_read(file.data, file.size, model, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}

sps_status sps_model_save(const sps_model *model, const char *path, sps_error *err) {
    char *text = json_dumps(model->description, JSON_COMPACT);
    json_t *metadata = text ? json_pack("{ss}", METADATA_KEY, text) : NULL;
    sps_output output;
    sps_status status = SPS_ALLOCATED(metadata, err);
    if (status == SPS_OK)
        status = sps_output_open(&output, path, err);
    if (status == SPS_OK)
        status = sps_output_close(&output, sps_safetensors_write(output.stream, &model->weights, metadata, err), err);
    json_decref(metadata);
    free(text);
    return sps_within(path, status, err);
}
