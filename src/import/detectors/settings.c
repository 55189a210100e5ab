/* From Sparsight's own settings to nodes. Those that an operator takes as they are, it also checks. */
#include "import/detectors/settings.h"

#include <math.h>

#include "geometry/point_grid.h"
#include "ops/anchors.h"
#include "ops/convolution.h"

#define PLACEMENTS "centers edges float_centers"
enum { CENTERS, EDGES, FLOAT_CENTERS };

/* Copies those of `keys` that are set. Gives `to`. */
static json_t *pass_on(sps_detector *model, const json_t *settings, const char *keys, json_t *to) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)settings, key, value)
        if (sps_word_index(keys, key) >= 0)
            model->builder.failed |= json_object_set(to, key, value) != 0;
    return to;
}

sps_status sps_settings_pillars(sps_detector *model, const json_t *settings, sps_error *err) {
    json_t *fields = NULL, *size = json_object_get(settings, "pillar_size");
    SPS_TRY(sps_json_string_list(settings, "classes", 1, SPS_MAX_CLASSES, &model->classes, err));
    SPS_TRY(sps_json_string_list(settings, "fields", 3, SPS_MAX_POINT_FEATURES, &fields, err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "range"), "range", 6, model->range, err));
    SPS_TRY(sps_json_numbers(size, "pillar_size", 3, model->size, err));
    SPS_TRY(sps_within("range and pillar_size", sps_grid_extents(model->range, model->size, 1, model->grid, err), err));
    pass_on(model, settings, SPS_DETECTOR_KEYS, model->builder.task);
    model->channels = (int)json_array_size(fields);
    model->last = sps_name_of("pillars");
    json_t *own = json_pack("{sO sb si}", "size", size, "clip_to_range", false, "features", model->channels);
    sps_builder_node(&model->builder, model->last.text, "pillarize", json_array(),
                     pass_on(model, settings, "range max_points max_pillars overflow reciprocal open_range", own),
                     json_object());
    return SPS_OK;
}

static sps_status read_anchor_set(sps_detector *model, const json_t *entry, int placement, json_t *anchors,
                                  sps_error *err) {
    sps_anchor_set set = {{model->range[0], model->range[1], model->range[3], model->range[4]},
                          .is_centered = placement != EDGES,
                          json_object_get(entry, "rotations"),
                          placement == FLOAT_CENTERS};
    SPS_TRY(sps_json_only_keys(entry, "size bottom rotations area", err));
    SPS_TRY(sps_json_numbers(json_object_get(entry, "size"), "size", 3, set.size, err));
    SPS_TRY(sps_json_number(entry, "bottom", -1e4, 1e4, &set.bottom, err));
    if (json_object_get(entry, "area"))
        SPS_TRY(sps_json_numbers(json_object_get(entry, "area"), "area", 4, set.area, err));
    return sps_add_anchors(model, &set, anchors, err);
}

static sps_status read_anchors(sps_detector *model, const json_t *settings, json_t *anchors, sps_error *err) {
    json_t *entries = NULL;
    int placement = CENTERS;
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, settings, "anchor_placement", PLACEMENTS, &placement, err));
    SPS_TRY(sps_json_list(settings, "anchors", 1, SPS_MAX_ANCHORS_PER_CELL, &entries, err));
    for (size_t i = 0; i < json_array_size(entries); i++)
        SPS_TRY(
            sps_within("anchors", read_anchor_set(model, json_array_get(entries, i), placement, anchors, err), err));
    return SPS_OK;
}

static json_t *value_or(const json_t *settings, const char *key, int otherwise) {
    return json_object_get(settings, key) ? json_incref(json_object_get(settings, key)) : json_integer(otherwise);
}

/* Where one anchor can give several labels, each class is suppressed alone, and the cap comes afterwards. */
static bool suppresses_per_class(const json_t *settings) {
    const char *pick = json_string_value(json_object_get(settings, "pick"));
    return pick && sps_word_index("all_of_best per_class", pick) >= 0;
}

sps_status sps_settings_anchor_boxes(sps_detector *model, const json_t *settings, sps_head_tail tail, sps_error *err) {
    json_t *anchors = json_array();
    const sps_status status = read_anchors(model, settings, anchors, err);
    const bool per_class = suppresses_per_class(settings);
    if (json_object_get(settings, "anchor_mask")) {
        const sps_name mask =
            sps_add_step(model, sps_name_of("anchor_mask"), "anchor_mask", sps_name_of("pillars"),
                         json_pack("{sO s[ii] sO}", "anchors", anchors, "grid", model->extents[1], model->extents[0],
                                   "threshold", json_object_get(settings, "anchor_mask")));
        sps_builder_append(&model->builder, tail.scores, json_string(mask.text));
    }
    tail.decoder = "decode_anchors";
    tail.selection = pass_on(model, settings, "pick min_score",
                             json_pack("{si si so}", "anchors", (int)json_array_size(anchors), "classes",
                                       (int)json_array_size(model->classes), "keep",
                                       value_or(settings, "candidates", SPS_MAX_CANDIDATES)));
    tail.decoding = pass_on(model, settings, "clockwise velocity direction_rule direction_offset limit_offset",
                            json_pack("{so si si si si}", "anchors", anchors, "layers", 1, "direction_bins", 2,
                                      "direction_offset", 0, "limit_offset", 0));
    tail.suppression =
        pass_on(model, settings, "max_iou hull_margin",
                json_pack("{sb so}", "per_class", per_class, "keep", value_or(settings, "max_boxes", INT32_MAX)));
    sps_add_boxes(model, tail);
    if (per_class && json_object_get(settings, "max_boxes"))
        model->last = sps_add_step(model, sps_name_of("best_boxes"), "join_boxes", model->last,
                                   json_pack("{sO}", "keep", json_object_get(settings, "max_boxes")));
    if (json_object_get(settings, "bottom_range"))
        model->last =
            sps_add_step(model, sps_name_of("boxes_in_range"), "limit_boxes", model->last,
                         json_pack("{sO sb}", "range", json_object_get(settings, "bottom_range"), "bottom", true));
    return status;
}

/* The labels of a task: "tasks" counts the classes of each, in order. */
static json_t *task_labels(sps_detector *model, const json_t *tasks, size_t task) {
    json_t *labels = json_array();
    for (size_t i = 0, label = 0; i <= task; i++)
        for (json_int_t k = 0; k < SPS_MIN(json_integer_value(json_array_get(tasks, i)), SPS_MAX_CLASSES); k++, label++)
            if (i == task)
                sps_builder_append(&model->builder, labels, json_integer((json_int_t)label));
    return labels;
}

/* Autoware's second round: after the circles, any better box that overlaps removes one, even if it is removed itself.
 */
static sps_status add_overlap_round(sps_detector *model, const json_t *settings, sps_name name, sps_error *err) {
    json_t *own = pass_on(model, settings, "max_iou", json_pack("{sb si}", "greedy", false, "keep", INT32_MAX));
    json_t *exempt = json_pack("[O*]", json_object_get(settings, "overlap_exempt")), *labels = NULL;
    const sps_status status = json_array_size(exempt) ? sps_class_labels(model, exempt, &labels, err) : SPS_OK;
    if (status == SPS_OK && labels) {
        sps_builder_merge(&model->builder, own, json_pack("{sO}", "exempt", json_array_get(labels, 0)));
        json_decref(labels);
    }
    json_decref(exempt);
    model->last = sps_add_step(model, name, "suppress", model->last, own);
    return sps_within("overlap_exempt", status, err);
}

sps_status sps_settings_center_boxes(sps_detector *model, const json_t *settings, size_t task, sps_head_tail tail,
                                     sps_error *err) {
    const json_t *tasks = json_object_get(settings, "tasks"), *distances = json_object_get(settings, "min_distance");
    json_t *labels = task_labels(model, tasks, task);
    const double stride = nearbyint((double)model->grid[0] / model->extents[0]);
    tail.decoder = "decode_centers";
    tail.range = json_incref(json_object_get(settings, "center_range"));
    tail.selection = pass_on(model, settings, "pick min_score",
                             json_pack("{si si so so}", "anchors", 1, "classes", (int)json_array_size(labels), "labels",
                                       labels, "keep", value_or(settings, "candidates", SPS_MAX_CANDIDATES)));
    tail.decoding = pass_on(model, settings, "clockwise min_rotation_norm",
                            json_pack("{s[ff] s[ff]}", "origin", model->range[0], model->range[1], "step",
                                      stride * model->size[0], stride * model->size[1]));
    tail.suppression = pass_on(model, settings, distances ? "" : "max_iou hull_margin",
                               json_pack("{so sO*}", "keep", value_or(settings, "max_boxes", INT32_MAX), "min_distance",
                                         json_array_get(distances, task)));
    sps_add_boxes(model, tail);
    if (distances && json_array_size(distances) != json_array_size(tasks))
        return sps_json_mismatch("min_distance", distances, "one for each task", err);
    if (distances && json_object_get(settings, "max_iou"))
        return add_overlap_round(model, settings, sps_name_of("%sapart", tail.prefix.text), err);
    return SPS_OK;
}

static sps_status add_anchor_head(sps_detector *model, const json_t *settings, const sps_dialect *dialect,
                                  sps_error *err) {
    const json_t *entries = json_object_get(settings, "anchors");
    const sps_name directions = sps_name_of("%s.conv_dir_cls", dialect->head);
    const bool has_directions = sps_weights_find(model->tensors, sps_name_of("%s.weight", directions.text).text);
    const int residuals = json_is_true(json_object_get(settings, "velocity")) ? 9 : 7;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        count += json_array_size(json_object_get(json_array_get(entries, i), "rotations"));
    const int anchors = (int)SPS_MIN(count, SPS_MAX_CHANNELS), classes = (int)json_array_size(model->classes);
    const sps_name scores =
        sps_add_projection(model, sps_name_of("%s.conv_cls", dialect->head), model->last, anchors * classes, 1);
    const sps_name boxes = sps_add_projection(model, sps_name_of("%s.%s", dialect->head, dialect->residuals),
                                              model->last, anchors * residuals, 1);
    if (has_directions)
        sps_add_projection(model, directions, model->last, anchors * 2, 1);
    const sps_head_tail tail = {.scores = json_pack("[s]", scores.text),
                                json_pack("[ss*]", boxes.text, has_directions ? directions.text : NULL)};
    return sps_settings_anchor_boxes(model, settings, tail, err);
}

/* MMDetection3D's ConvModule. */
static sps_name add_conv_module(sps_detector *model, sps_name module, sps_name input, int channels, int kernel) {
    const sps_layer layer = {sps_name_of("%s.conv", module.text), sps_name_of("%s.bn", module.text), module,
                             .epsilon = SPS_TORCH_EPSILON};
    return sps_add_layer(model, layer, "conv2d", json_pack("[s]", input.text),
                         sps_conv_settings(channels, kernel, 1, kernel / 2));
}

/* The checkpoint tells how many layers a branch has, and how wide they are. */
static json_t *add_branch(sps_detector *model, sps_name branch, sps_name input, int channels, int kernel) {
    int index = 0;
    for (const sps_tensor *hidden;
         (hidden = sps_weights_find(model->tensors, sps_name_of("%s.%d.conv.weight", branch.text, index).text));
         index++)
        input =
            add_conv_module(model, sps_name_of("%s.%d", branch.text, index), input, (int)hidden->shape.dims[0], kernel);
    return json_string(
        sps_add_projection(model, sps_name_of("%s.%d", branch.text, index), input, channels, kernel).text);
}

static sps_status add_center_head(sps_detector *model, const json_t *settings, const sps_dialect *dialect,
                                  sps_error *err) {
    static const char *const MAPS[] = {"reg", "height", "dim", "rot", "vel"};
    static const int CHANNELS[] = {2, 1, 3, 2, 2};
    int width = 0, kernel = 0, classes[SPS_MAX_HEADS];
    bool velocity = false;
    json_t *tasks = NULL;
    SPS_TRY(sps_json_list(settings, "tasks", 1, SPS_MAX_HEADS, &tasks, err));
    const int count = (int)json_array_size(tasks);
    SPS_TRY(sps_json_ints(settings, "tasks", count, 1, SPS_MAX_CLASSES, classes, err));
    SPS_TRY(sps_json_int(settings, "head_width", 1, SPS_MAX_CHANNELS, &width, err));
    SPS_TRY(sps_json_int(settings, "head_kernel", 1, SPS_MAX_KERNEL, &kernel, err));
    SPS_TRY(sps_read_flag(settings, "velocity", &velocity, err));
    const sps_name shared = add_conv_module(model, sps_name_of("%s.shared_conv", dialect->head), model->last, width, 3);
    sps_name boxes[SPS_MAX_HEADS];
    for (int task = 0; task < count; task++) {
        sps_head_tail tail = {sps_name_of("%s.task_heads.%d.", dialect->head, task), .maps = json_array()};
        tail.scores = json_pack(
            "[o]", add_branch(model, sps_name_of("%sheatmap", tail.prefix.text), shared, classes[task], kernel));
        for (int i = 0; i < SPS_COUNT(MAPS) - !velocity; i++)
            sps_builder_append(
                &model->builder, tail.maps,
                add_branch(model, sps_name_of("%s%s", tail.prefix.text, MAPS[i]), shared, CHANNELS[i], kernel));
        SPS_TRY(sps_settings_center_boxes(model, settings, (size_t)task, tail, err));
        boxes[task] = model->last;
    }
    sps_join_heads(model, boxes, count);
    return SPS_OK;
}

sps_status sps_settings_network(sps_detector *model, const json_t *settings, const sps_dialect *dialect,
                                sps_error *err) {
    const sps_backbone_names names = {"layers",           "strides",
                                      "widths",           "upsample_strides",
                                      "upsample_widths",  "conv_for_no_stride",
                                      dialect->output,    dialect->block,
                                      dialect->upsampler, dialect->first_number,
                                      dialect->first_conv};
    sps_encoder encoder = dialect->encoder;
    SPS_TRY(sps_json_string_list(settings, "describe", 1, SPS_MAX_POINT_FEATURES, &encoder.describe, err));
    if (json_object_get(settings, "center_origin"))
        return sps_unsupported(err, "center_origin is implemented only for ONNX models");
    json_incref(encoder.describe);
    encoder.has_norm = encoder.is_padded = true;
    SPS_TRY(sps_add_encoder(model, encoder, settings, "encoder_widths", err));
    SPS_TRY(sps_add_backbone(model, settings, &names, err));
    return (json_object_get(settings, "tasks") ? add_center_head : add_anchor_head)(model, settings, dialect, err);
}
