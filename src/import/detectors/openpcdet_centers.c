/* DENSE_HEAD of CenterPoint: a shared layer, and for each task a heat map and the maps that describe its boxes. */
#include "import/detectors/openpcdet.h"
#include "ops/anchors.h"

enum { MAX_CONVS = 8 };

static const struct {
    const char *name;
    int channels;
} MAPS[] = {{"center", 2}, {"center_z", 1}, {"dim", 3}, {"rot", 2}, {"vel", 2}};

typedef struct {
    sps_name shared;
    int width, stride;
    bool has_bias;
    double epsilon, min_score;
    int heat_convs, convs[SPS_COUNT(MAPS)], map_count;
    int peaks;
    sps_openpcdet_nms nms;
    json_t *range;
} center_head;

static sps_status read_map(const json_t *map, int channels, int *convs, sps_error *err) {
    SPS_TRY(sps_json_only_keys(map, "out_channels num_conv", err));
    SPS_TRY(sps_json_int(map, "out_channels", channels, channels, &channels, err));
    return sps_json_int(map, "num_conv", 1, MAX_CONVS, convs, err);
}

static sps_status read_maps(center_head *head, const json_t *section, sps_error *err) {
    json_t *maps = NULL, *order = NULL;
    SPS_TRY(sps_json_only_keys(section, "HEAD_ORDER HEAD_DICT", err));
    SPS_TRY(sps_json_object(section, "HEAD_DICT", &maps, err));
    SPS_TRY(sps_json_only_keys(maps, "center center_z dim rot vel", err));
    head->map_count = SPS_COUNT(MAPS) - !json_object_get(maps, "vel");
    SPS_TRY(sps_json_string_list(section, "HEAD_ORDER", head->map_count, head->map_count, &order, err));
    for (int i = 0; i < head->map_count; i++)
        SPS_TRY(sps_within(MAPS[i].name,
                           read_map(json_object_get(maps, MAPS[i].name), MAPS[i].channels, &head->convs[i], err), err));
    return SPS_OK;
}

static sps_status read_post_processing(center_head *head, const json_t *section, sps_error *err) {
    double range[6];
    SPS_TRY(sps_json_only_keys(section, "SCORE_THRESH POST_CENTER_LIMIT_RANGE MAX_OBJ_PER_SAMPLE NMS_CONFIG", err));
    SPS_TRY(sps_json_number(section, "SCORE_THRESH", 0, 1, &head->min_score, err));
    head->range = json_object_get(section, "POST_CENTER_LIMIT_RANGE");
    SPS_TRY(sps_json_numbers(head->range, "POST_CENTER_LIMIT_RANGE", 6, range, err));
    SPS_TRY(sps_openpcdet_read_nms(section, &head->nms, err));
    SPS_TRY(sps_json_int(section, "MAX_OBJ_PER_SAMPLE", 1, SPS_MAX_CANDIDATES, &head->peaks, err));
    if (head->peaks > head->nms.candidates)
        return sps_unsupported(err, "an NMS_PRE_MAXSIZE below MAX_OBJ_PER_SAMPLE is not implemented");
    return SPS_OK;
}

static sps_status read_settings(center_head *head, const json_t *section, sps_error *err) {
    SPS_TRY(sps_json_choice(section, "NAME", "CenterHead", NULL, err));
    SPS_TRY(sps_json_only_keys(
        section,
        "NAME CLASS_AGNOSTIC CLASS_NAMES_EACH_HEAD SHARED_CONV_CHANNEL USE_BIAS_BEFORE_NORM NUM_HM_CONV BN_EPS BN_MOM "
        "SEPARATE_HEAD_CFG TARGET_ASSIGNER_CONFIG LOSS_CONFIG POST_PROCESSING",
        err));
    SPS_TRY(sps_refuse_flag(section, "CLASS_AGNOSTIC", err));
    SPS_TRY(sps_json_int(section, "SHARED_CONV_CHANNEL", 1, SPS_MAX_CHANNELS, &head->width, err));
    SPS_TRY(sps_read_flag(section, "USE_BIAS_BEFORE_NORM", &head->has_bias, err));
    SPS_TRY(sps_json_int(section, "NUM_HM_CONV", 1, MAX_CONVS, &head->heat_convs, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, section, "BN_EPS", 0, 1, &head->epsilon, err));
    SPS_TRY(sps_json_int(json_object_get(section, "TARGET_ASSIGNER_CONFIG"), "FEATURE_MAP_STRIDE", 1, SPS_MAX_GRID_SIDE,
                         &head->stride, err));
    SPS_TRY(sps_within("SEPARATE_HEAD_CFG", read_maps(head, json_object_get(section, "SEPARATE_HEAD_CFG"), err), err));
    return sps_within("POST_PROCESSING", read_post_processing(head, json_object_get(section, "POST_PROCESSING"), err),
                      err);
}

static sps_name add_hidden(sps_detector *model, const center_head *head, sps_name sequence, sps_name input) {
    sps_layer layer = sps_layer_at(sequence.text, 0);
    layer.has_bias = head->has_bias;
    layer.epsilon = head->epsilon;
    return sps_add_layer_3x3(model, layer, input, head->width);
}

static json_t *add_map(sps_detector *model, const center_head *head, sps_name branch, int convs, int channels) {
    sps_name last = head->shared;
    for (int i = 0; i < convs - 1; i++)
        last = add_hidden(model, head, sps_name_of("%s.%d", branch.text, i), last);
    return json_string(sps_add_projection(model, sps_name_of("%s.%d", branch.text, convs - 1), last, channels, 3).text);
}

static sps_name add_task(sps_detector *model, const center_head *head, int task, json_t *labels) {
    const int classes = (int)json_array_size(labels);
    sps_head_tail tail = {sps_name_of("dense_head.heads_list.%d.", task), .maps = json_array(), "decode_centers",
                          .range = json_incref(head->range)};
    tail.scores =
        json_pack("[o]", add_map(model, head, sps_name_of("%shm", tail.prefix.text), head->heat_convs, classes));
    for (int i = 0; i < head->map_count; i++)
        sps_builder_append(&model->builder, tail.maps,
                           add_map(model, head, sps_name_of("%s%s", tail.prefix.text, MAPS[i].name), head->convs[i],
                                   MAPS[i].channels));
    tail.selection = json_pack("{si si so ss si sf}", "anchors", 1, "classes", classes, "labels", labels, "pick",
                               "each", "keep", head->peaks, "min_score", head->min_score);
    tail.decoding = json_pack("{s[ff] s[ff] sb}", "origin", model->range[0], model->range[1], "step",
                              head->stride * model->size[0], head->stride * model->size[1], "cosine_first", true);
    tail.suppression = json_pack("{sf si}", "max_iou", head->nms.max_iou, "keep", head->nms.boxes);
    return sps_add_boxes(model, tail);
}

sps_status sps_openpcdet_center_head(sps_detector *model, const json_t *section, sps_error *err) {
    center_head head = {.epsilon = SPS_TORCH_EPSILON};
    json_t *tasks = NULL;
    SPS_TRY(read_settings(&head, section, err));
    SPS_TRY(sps_json_list(section, "CLASS_NAMES_EACH_HEAD", 1, SPS_MAX_HEADS, &tasks, err));
    head.shared = add_hidden(model, &head, sps_name_of("dense_head.shared_conv"), model->last);
    sps_name boxes[SPS_MAX_HEADS];
    const int count = (int)json_array_size(tasks);
    for (int task = 0; task < count; task++) {
        json_t *labels = NULL;
        SPS_TRY(sps_class_labels(model, json_array_get(tasks, (size_t)task), &labels, err));
        boxes[task] = add_task(model, &head, task, labels);
    }
    sps_join_heads(model, boxes, count);
    return SPS_OK;
}
