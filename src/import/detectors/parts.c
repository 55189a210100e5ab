#include "import/detectors/parts.h"

#include <math.h>
#include <strings.h>

#include "ops/anchors.h"

enum { MAX_ENCODER_LAYERS = 4 };

sps_detector sps_detector_begin(const sps_weights *tensors) {
    return (sps_detector){.builder = {.task = json_pack("{ss}", "type", "detect"), .nodes = json_array()}, tensors};
}

sps_status sps_detector_read(sps_detector *model, const json_t *parent, const char *key, sps_detector_section *read,
                             sps_error *err) {
    json_t *section = NULL;
    SPS_TRY(sps_json_object(parent, key, &section, err));
    return sps_within(key, read(model, section, err), err);
}

sps_status sps_read_flag(const json_t *section, const char *key, bool *value, sps_error *err) {
    return json_is_null(json_object_get(section, key)) ? SPS_OK : SPS_OPTIONAL(sps_json_bool, section, key, value, err);
}

sps_status sps_refuse_flag(const json_t *section, const char *key, sps_error *err) {
    bool set = false;
    SPS_TRY(sps_read_flag(section, key, &set, err));
    return set ? sps_unsupported(err, "%s: True is not implemented", key) : SPS_OK;
}

json_t *sps_dataset_settings(const char *dataset) {
    static const struct {
        const char *dataset, *convention;
        double sensor_height;
    } KNOWN[] = {{"KittiDataset", "unit", 1.73},
                 {"PandasetDataset", "unit", NAN},
                 {"NuScenesDataset", "byte", 1.84},
                 {"WaymoDataset", "tanh", 0}};
    for (int i = 0; i < SPS_COUNT(KNOWN); i++)
        if (strcasecmp(dataset, KNOWN[i].dataset) == 0) /* json_real gives NULL for NaN */
            return json_pack("{ss so*}", "intensity", KNOWN[i].convention, "sensor_height",
                             json_real(KNOWN[i].sensor_height));
    return json_pack("{ss}", "intensity", "raw");
}

sps_name sps_add_step(sps_detector *model, sps_name name, const char *op, sps_name input, json_t *settings) {
    sps_builder_node(&model->builder, name.text, op, json_pack("[s]", input.text), settings, json_object());
    return name;
}

json_t *sps_conv_settings(int channels, int kernel, int stride, int pad) {
    return json_pack("{si si si si}", "channels", channels, "kernel", kernel, "stride", stride, "pad", pad);
}

sps_name sps_add_projection(sps_detector *model, sps_name module, sps_name input, int channels, int kernel) {
    sps_builder_node(&model->builder, module.text, "conv2d", json_pack("[s]", input.text),
                     sps_conv_settings(channels, kernel, 1, kernel / 2), sps_linear_roles(module.text, true));
    return module;
}

sps_layer sps_layer_at(const char *sequence, int index) {
    return (sps_layer){sps_name_of("%s.%d", sequence, index), sps_name_of("%s.%d", sequence, index + 1),
                       sps_name_of("%s.%d", sequence, index + 2), .epsilon = SPS_BACKBONE_EPSILON};
}

sps_name sps_add_layer(sps_detector *model, sps_layer layer, const char *op, json_t *inputs, json_t *settings) {
    sps_builder *builder = &model->builder;
    sps_builder_node(builder, layer.conv.text, op, inputs, settings, sps_linear_roles(layer.conv.text, layer.has_bias));
    sps_builder_node(builder, layer.norm.text, "batch_norm", json_pack("[s]", layer.conv.text),
                     json_pack("{sf}", "epsilon", layer.epsilon), sps_norm_roles(layer.norm.text));
    return layer.relu.text[0] ? sps_add_step(model, layer.relu, "relu", layer.norm, json_object()) : layer.norm;
}

sps_name sps_add_layer_3x3(sps_detector *model, sps_layer layer, sps_name input, int channels) {
    return sps_add_layer(model, layer, "conv2d", json_pack("[s]", input.text), sps_conv_settings(channels, 3, 1, 1));
}

sps_status sps_add_encoder(sps_detector *model, sps_encoder encoder, const json_t *section, const char *key,
                           sps_error *err) {
    sps_builder *builder = &model->builder;
    json_t *list = NULL, *layers = json_array();
    json_t *settings = json_pack("{so so}", "describe", encoder.describe, "layers", layers);
    if (!encoder.is_padded)
        sps_builder_merge(builder, settings, json_pack("{sb}", "padded", false));
    model->last = sps_add_step(model, sps_name_of("%s", encoder.name), "pillar_encoder", model->last, settings);
    SPS_TRY(SPS_ALLOCATED(!builder->failed, err));

    int widths[MAX_ENCODER_LAYERS];
    SPS_TRY(sps_json_list(section, key, 1, encoder.linear ? 1 : MAX_ENCODER_LAYERS, &list, err));
    const int count = (int)json_array_size(list);
    SPS_TRY(sps_json_ints(section, key, count, 1, SPS_MAX_CHANNELS / 2, widths, err));
    for (int i = 0; i < count; i++) {
        const sps_name layer = encoder.linear ? model->last : sps_name_of("%s.pfn_layers.%d", encoder.name, i);
        model->channels = i + 1 < count ? widths[i] / 2 : widths[i];
        json_t *roles = sps_linear_roles(
            sps_name_of("%s.%s", layer.text, encoder.linear ? encoder.linear : "linear").text, !encoder.has_norm);
        if (encoder.has_norm)
            sps_builder_merge(
                builder, roles,
                sps_norm_roles(sps_name_of("%s.%s", layer.text, encoder.norm ? encoder.norm : "norm").text));
        sps_builder_append(
            builder, layers,
            json_pack("{si sf so}", "channels", model->channels, "epsilon", SPS_BACKBONE_EPSILON, "weights", roles));
    }
    return SPS_OK;
}

sps_status sps_add_anchors(sps_detector *model, const sps_anchor_set *set, json_t *anchors, sps_error *err) {
    double origin[2], step[2], rotations[SPS_MAX_ANCHORS_PER_CELL];
    const size_t count = json_array_size(set->rotations);
    if (json_array_size(anchors) + count > SPS_MAX_ANCHORS_PER_CELL)
        return sps_unsupported(err, "gives more than %d anchors a cell", SPS_MAX_ANCHORS_PER_CELL);
    SPS_TRY(sps_json_numbers(set->rotations, "rotations", (int)SPS_MAX(count, 1), rotations, err));
    if (set->size[0] <= 0 || set->size[1] <= 0 || set->size[2] <= 0)
        return sps_invalid(err, "anchor sizes: got %g, %g, %g, expected positive sizes", set->size[0], set->size[1],
                           set->size[2]);
    for (int axis = 0; axis < 2; axis++) {
        step[axis] = (set->area[axis + 2] - set->area[axis]) / SPS_MAX(model->extents[axis] - !set->is_centered, 1);
        origin[axis] = set->area[axis] + (set->is_centered ? step[axis] / 2 : 0);
        if (set->rounds_first)
            origin[axis] = (float)set->area[axis] + (float)step[axis] / 2;
    }
    for (size_t i = 0; i < count; i++)
        sps_builder_append(&model->builder, anchors,
                           json_pack("[fffffffff]", origin[0], origin[1], set->bottom + set->size[2] / 2, step[0],
                                     step[1], set->size[0], set->size[1], set->size[2], rotations[i]));
    return SPS_OK;
}

sps_name sps_add_boxes(sps_detector *model, sps_head_tail tail) {
    sps_builder *builder = &model->builder;
    const sps_name candidates = sps_name_of("%scandidates", tail.prefix.text);
    sps_name last = sps_name_of("%sdecoded", tail.prefix.text);
    sps_builder_node(builder, candidates.text, "select_anchors", tail.scores, tail.selection, json_object());
    builder->failed |= json_array_insert_new(tail.maps, 0, json_string(candidates.text)) != 0;
    sps_builder_merge(builder, tail.decoding, json_pack("{s[ii]}", "grid", model->extents[1], model->extents[0]));
    sps_builder_node(builder, last.text, tail.decoder, tail.maps, tail.decoding, json_object());
    if (tail.range)
        last = sps_add_step(model, sps_name_of("%sin_range", tail.prefix.text), "limit_boxes", last,
                            json_pack("{so}", "range", tail.range));
    return model->last =
               sps_add_step(model, sps_name_of("%sboxes", tail.prefix.text), "suppress", last, tail.suppression);
}

void sps_join_heads(sps_detector *model, const sps_name *heads, int count) {
    model->last = heads[0];
    for (int next = 1; next < count;) {
        json_t *inputs = json_pack("[s]", model->last.text);
        for (int taken = 1; taken < SPS_MAX_INPUTS && next < count; taken++)
            sps_builder_append(&model->builder, inputs, json_string(heads[next++].text));
        model->last = next < count ? sps_name_of("boxes.%d", next) : sps_name_of("boxes");
        sps_builder_node(&model->builder, model->last.text, "join_boxes", inputs, json_object(), json_object());
    }
}

sps_status sps_class_labels(const sps_detector *model, const json_t *names, json_t **labels, sps_error *err) {
    *labels = json_array();
    for (size_t i = 0; i < SPS_MAX(json_array_size(names), 1U); i++) {
        size_t label = 0;
        while (label < json_array_size(model->classes) &&
               !json_equal(json_array_get(model->classes, label), json_array_get(names, i)))
            label++;
        const bool is_known = label < json_array_size(model->classes);
        if (!is_known || json_array_append_new(*labels, json_integer((json_int_t)label)) != 0) {
            json_decref(*labels);
            if (is_known)
                return sps_no_memory(err);
            return sps_json_mismatch("a head's classes", names, "a list of the model's classes", err);
        }
    }
    return SPS_OK;
}
