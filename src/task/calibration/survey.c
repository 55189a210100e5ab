#include "task/calibration/survey.h"

#include <math.h>
#include <string.h>

#include "ops/linear.h"

static const char KEY[] = "calibration";

/* Gives how many values are not zero. */
static int64_t widen_range(float *restrict range, int channels, const float *restrict row, int64_t rows, int width) {
    int64_t total = 0;
    for (; rows > 0; rows--, row += width) {
        int nonzero = 0;
        for (int c = 0; c < channels; c++) {
            range[c] = fabsf(row[c]) > range[c] ? fabsf(row[c]) : range[c];
            nonzero += row[c] != 0;
        }
        total += nonzero;
    }
    return total;
}

sps_status sps_survey_node(sps_survey *survey, const sps_runner *runner, const sps_node *node, sps_error *err) {
    const sps_linear *linear = node->params;
    if (!(node->op->traits & SPS_LINEAR) || !linear->may_narrow)
        return SPS_OK;
    sps_layer_survey *layer = &survey->layers[linear->origin];
    if (!layer->range)
        SPS_TRY(SPS_NEW(&survey->arena, layer->range, linear->in, err));
    layer->channels = linear->in;
    const sps_value *in = &runner->values[node->inputs[0]->index];
    const int rows = sps_row_total(in);
    layer->values += (int64_t)rows * linear->in;
    layer->nonzero += widen_range(layer->range, linear->in, in->rows, rows, in->width);
    if (in->background)
        widen_range(layer->range, linear->in, in->background->rows,
                    (int64_t)sps_repeat_classes(in->background->y) * sps_repeat_classes(in->background->x), in->width);
    return SPS_OK;
}

static json_t *node_at(const sps_model *model, size_t origin) {
    return json_array_get(json_object_get(model->description, "nodes"), origin);
}

sps_status sps_survey_store(const sps_survey *survey, int runs, sps_model *model, sps_error *err) {
    sps_arena *arena = &model->weights.arena;
    for (size_t origin = 0; node_at(model, origin); origin++) {
        const sps_layer_survey *layer = &survey->layers[origin];
        json_t *node = node_at(model, origin);
        if (!layer->channels)
            continue;
        const char *name = sps_arena_format(arena, "%s.input_range", json_string_value(json_object_get(node, "name")));
        const sps_tensor range = sps_tensor_view(layer->range, SPS_F32, SPS_SHAPE(layer->channels));
        SPS_TRY(SPS_ALLOCATED(name, err));
        SPS_TRY(sps_weights_add_copy(&model->weights, name, &range, err));
        const double density = (double)layer->nonzero / (double)SPS_MAX(layer->values, 1);
        SPS_TRY(SPS_ALLOCATED(
            json_object_set_new(node, KEY, json_pack("{ss sf sb}", "range", name, "density", density, "int8", true)) ==
                0,
            err));
    }
    return SPS_ALLOCATED(json_object_set_new(model->description, KEY, json_pack("{si}", "runs", runs)) == 0, err);
}

static bool is_range(const sps_model *model, const char *tensor) {
    for (size_t origin = 0; node_at(model, origin); origin++) {
        const char *name = json_string_value(json_object_get(json_object_get(node_at(model, origin), KEY), "range"));
        if (name && strcmp(name, tensor) == 0)
            return true;
    }
    return false;
}

sps_status sps_copy_unsurveyed(const sps_model *model, sps_model **copy, sps_error *err) {
    sps_arena arena = {0};
    sps_named_tensor *kept = NULL;
    size_t count = 0;
    sps_status status = SPS_NEW(&arena, kept, model->weights.count, err);
    for (size_t i = 0; i < model->weights.count && status == SPS_OK; i++)
        if (!is_range(model, model->weights.items[i].name))
            kept[count++] = model->weights.items[i];
    if (status == SPS_OK) {
        const sps_model bare = {json_deep_copy(model->description)};
        json_object_del(bare.description, KEY);
        for (size_t origin = 0; node_at(&bare, origin); origin++)
            json_object_del(node_at(&bare, origin), KEY);
        status = sps_model_assemble(bare.description, kept, count, copy, err);
    }
    sps_arena_free(&arena);
    return status;
}

void sps_allow_int8(sps_model *model, int origin, bool allows) {
    json_object_set_new(json_object_get(node_at(model, (size_t)origin), KEY), "int8", json_boolean(allows));
}
