/* DENSE_HEAD and POST_PROCESSING of the detectors with anchors: one head, or one for each group of classes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/detectors/openpcdet.h"
#include "ops/anchors.h"

enum { MAX = SPS_MAX_ANCHORS_PER_CELL, MAX_MIDDLE_CONVS = 8 };

typedef struct {
    json_t *entries;  /* ANCHOR_GENERATOR_CONFIG */
    json_t *decoding; /* the settings of decode_anchors that all heads share */
    int residuals, bins;
    json_t *branches; /* "name:channels" of SEPARATE_REG_CONFIG, or NULL */
    int middle_convs, middle_width;
    double min_score;
    sps_openpcdet_nms nms;
} anchor_head;

static sps_status read_anchor_set(sps_detector *model, const json_t *entry, int layer, sps_dims *dims, json_t *anchors,
                                  sps_error *err) {
    sps_anchor_set set = {
        {(float)model->range[0], (float)model->range[1], (float)model->range[3], (float)model->range[4]}};
    json_t *sizes = NULL, *rotations = NULL, *heights = NULL;
    double bottoms[MAX];
    int stride = 0;
    SPS_TRY(sps_json_only_keys(entry,
                               "class_name anchor_sizes anchor_rotations anchor_bottom_heights align_center "
                               "feature_map_stride matched_threshold unmatched_threshold",
                               err));
    SPS_TRY(sps_json_list(entry, "anchor_sizes", 1, MAX, &sizes, err));
    SPS_TRY(sps_json_list(entry, "anchor_rotations", 1, MAX, &rotations, err));
    SPS_TRY(sps_json_list(entry, "anchor_bottom_heights", 1, MAX, &heights, err));
    SPS_TRY(sps_json_numbers(heights, "anchor_bottom_heights", (int)json_array_size(heights), bottoms, err));
    SPS_TRY(sps_read_flag(entry, "align_center", &set.is_centered, err));
    SPS_TRY(sps_json_int(entry, "feature_map_stride", 1, SPS_MAX_GRID_SIDE, &stride, err));
    SPS_TRY(sps_check_shape(dims, "settings",
                            SPS_SHAPE(stride, (int64_t)json_array_size(heights), (int64_t)json_array_size(rotations)),
                            "feature_map_stride, anchor_bottom_heights, anchor_rotations", err));
    for (int axis = 0; axis < 2; axis++) {
        const int cells = (int)nearbyint((model->range[axis + 3] - model->range[axis]) / model->size[axis]) / stride;
        if (cells != model->extents[axis] || cells < 2 - set.is_centered)
            return sps_invalid(err, "feature_map_stride: %d gives %d anchors along %c, but the backbone gives %d cells",
                               stride, cells, axis ? 'y' : 'x', model->extents[axis]);
    }
    set.rotations = rotations;
    set.bottom = bottoms[layer];
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        SPS_TRY(sps_json_numbers(json_array_get(sizes, i), "anchor_sizes", 3, set.size, err));
        SPS_TRY(sps_add_anchors(model, &set, anchors, err));
    }
    return SPS_OK;
}

/* Adds the anchors of the entries [first, end) to `decoding`. OpenPCDet stacks the sets into one array, with the bottom
 * heights as its outermost axis. */
static sps_status read_anchors(sps_detector *model, const json_t *entries, size_t first, size_t end, json_t *decoding,
                               sps_error *err) {
    json_t *anchors = json_array();
    const int layers =
        (int)SPS_MAX(json_array_size(json_object_get(json_array_get(entries, first), "anchor_bottom_heights")), 1);
    sps_builder_merge(&model->builder, decoding, json_pack("{so si}", "anchors", anchors, "layers", layers));
    SPS_TRY(SPS_ALLOCATED(!model->builder.failed, err));
    sps_dims dims = {0};
    for (int layer = 0; layer < layers; layer++)
        for (size_t i = first; i < end; i++)
            SPS_TRY(sps_within(sps_name_of("ANCHOR_GENERATOR_CONFIG: entry %zu", i + 1).text,
                               read_anchor_set(model, json_array_get(entries, i), layer, &dims, anchors, err), err));
    return SPS_OK;
}

/* Of the target assigner, only the box coder matters after training. */
static sps_status read_box_coder(sps_detector *model, const json_t *section, anchor_head *head, sps_error *err) {
    const json_t *code = json_object_get(section, "BOX_CODER_CONFIG");
    bool sincos = false;
    int size = 7;
    SPS_TRY(sps_json_only_keys(
        section,
        "NAME POS_FRACTION SAMPLE_SIZE NORM_BY_NUM_EXAMPLES MATCH_HEIGHT TOPK NUM_DIR_BINS BOX_CODER BOX_CODER_CONFIG",
        err));
    SPS_TRY(sps_json_choice(section, "BOX_CODER", "ResidualCoder", NULL, err));
    SPS_TRY(sps_json_only_keys(code, "code_size encode_angle_by_sincos", err));
    SPS_TRY(sps_read_flag(code, "encode_angle_by_sincos", &sincos, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, code, "code_size", 7, 9, &size, err));
    if (size == 8)
        return sps_json_mismatch("code_size", json_object_get(code, "code_size"), "7, or 9 with a velocity", err);
    head->residuals = size + sincos;
    sps_builder_merge(&model->builder, head->decoding, json_pack("{sb sb}", "sincos", sincos, "velocity", size == 9));
    return SPS_OK;
}

static sps_status read_direction(sps_detector *model, const json_t *section, anchor_head *head, sps_error *err) {
    /* OpenPCDet builds the classifier whenever the key has a value, even False. */
    const json_t *wanted = json_object_get(section, "USE_DIRECTION_CLASSIFIER");
    if (!wanted || json_is_null(wanted))
        return SPS_OK;
    double offset = 0, limit = 0;
    SPS_TRY(sps_json_int(section, "NUM_DIR_BINS", 1, 360, &head->bins, err));
    SPS_TRY(sps_json_number(section, "DIR_OFFSET", -100, 100, &offset, err));
    SPS_TRY(sps_json_number(section, "DIR_LIMIT_OFFSET", -100, 100, &limit, err));
    sps_builder_merge(
        &model->builder, head->decoding,
        json_pack("{si sf sf}", "direction_bins", head->bins, "direction_offset", offset, "limit_offset", limit));
    return SPS_OK;
}

static sps_status read_branches(anchor_head *head, const json_t *section, sps_error *err) {
    SPS_TRY(sps_json_only_keys(section, "NUM_MIDDLE_CONV NUM_MIDDLE_FILTER REG_LIST", err));
    SPS_TRY(sps_json_int(section, "NUM_MIDDLE_CONV", 0, MAX_MIDDLE_CONVS, &head->middle_convs, err));
    SPS_TRY(sps_json_int(section, "NUM_MIDDLE_FILTER", 1, SPS_MAX_CHANNELS, &head->middle_width, err));
    return sps_json_string_list(section, "REG_LIST", 1, SPS_MAX_INPUTS, &head->branches, err);
}

static sps_name add_map(sps_detector *model, const anchor_head *head, sps_name module, sps_name input, int channels) {
    if (!head->branches)
        return sps_add_projection(model, module, input, channels, 1);
    for (int i = 0; i < head->middle_convs; i++) {
        sps_layer layer = sps_layer_at(module.text, 3 * i);
        layer.epsilon = SPS_TORCH_EPSILON;
        input = sps_add_layer_3x3(model, layer, input, head->middle_width);
    }
    return sps_add_projection(model, sps_name_of("%s.%d", module.text, 3 * head->middle_convs), input, channels, 3);
}

/* The branches' channels are joined first and only then shared among the anchors, whatever the branches are called. */
static sps_name add_residuals(sps_detector *model, const anchor_head *head, sps_name module, sps_name input,
                              int anchors) {
    if (!head->branches)
        return add_map(model, head, module, input, anchors * head->residuals);
    json_t *parts = json_array();
    for (size_t i = 0; i < json_array_size(head->branches); i++) {
        const char *branch = json_string_value(json_array_get(head->branches, i)), *colon = strchrnul(branch, ':');
        const sps_name name = sps_name_of("%s.conv_%.*s", module.text, (int)(colon - branch), branch);
        const unsigned long channels = strtoul(colon + (*colon != '\0'), NULL, 10);
        sps_builder_append(
            &model->builder, parts,
            json_string(add_map(model, head, name, input, anchors * (int)SPS_MIN(channels, SPS_MAX_CHANNELS)).text));
    }
    sps_builder_node(&model->builder, module.text, "concat", parts, json_object(), json_object());
    return module;
}

/* Takes over the tail's decoding, and `labels`. */
static sps_name add_head(sps_detector *model, const anchor_head *head, const char *module, sps_name input,
                         sps_head_tail tail, json_t *labels) {
    const int anchors = (int)json_array_size(json_object_get(tail.decoding, "anchors")),
              classes = (int)json_array_size(labels);
    const sps_name directions = sps_name_of("%s.conv_dir_cls", module);
    tail.decoder = "decode_anchors";
    tail.scores =
        json_pack("[s]", add_map(model, head, sps_name_of("%s.conv_cls", module), input, anchors * classes).text);
    tail.maps = json_pack("[ss*]", add_residuals(model, head, sps_name_of("%s.conv_box", module), input, anchors).text,
                          head->bins ? directions.text : NULL);
    if (head->bins)
        sps_add_projection(model, directions, input, anchors * head->bins, 1);
    tail.selection = json_pack("{si si so ss si sf}", "anchors", anchors, "classes", classes, "labels", labels, "pick",
                               head->nms.per_class ? "per_class" : "best", "keep", head->nms.candidates, "min_score",
                               head->min_score);
    tail.suppression = json_pack("{sf sb si}", "max_iou", head->nms.max_iou, "per_class", head->nms.per_class, "keep",
                                 head->nms.boxes);
    return sps_add_boxes(model, tail);
}

/* A head for some classes and the anchors of the entries [first, end). */
static sps_status read_head(sps_detector *model, const anchor_head *head, sps_name module, sps_name input,
                            const json_t *names, size_t first, size_t end, sps_error *err) {
    const bool is_alone = strcmp(module.text, "dense_head") == 0;
    sps_head_tail tail = {is_alone ? (sps_name){""} : sps_name_of("%s.", module.text),
                          .decoding = json_copy(head->decoding)};
    json_t *labels = NULL;
    sps_status status = read_anchors(model, head->entries, first, end, tail.decoding, err);
    if (status == SPS_OK && !is_alone && json_integer_value(json_object_get(tail.decoding, "layers")) > 1)
        status = sps_unsupported(err, "several anchor_bottom_heights in AnchorHeadMulti are not implemented");
    if (status == SPS_OK)
        status = sps_class_labels(model, names, &labels, err);
    if (status == SPS_OK)
        add_head(model, head, module.text, input, tail, labels);
    else
        json_decref(tail.decoding);
    return status;
}

static sps_status read_multi_head(sps_detector *model, const json_t *section, anchor_head *head, sps_error *err) {
    json_t *groups = NULL, *names = NULL;
    int width = 0;
    if (!json_is_true(json_object_get(section, "USE_MULTIHEAD")) ||
        !json_is_true(json_object_get(section, "SEPARATE_MULTIHEAD")) || !head->nms.per_class)
        return sps_unsupported(
            err, "AnchorHeadMulti is implemented only with USE_MULTIHEAD, SEPARATE_MULTIHEAD and MULTI_CLASSES_NMS");
    SPS_TRY(sps_refuse_flag(section, "CLASS_AGNOSTIC", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, section, "SHARED_CONV_NUM_FILTER", 1, SPS_MAX_CHANNELS, &width, err));
    if (json_object_get(section, "SEPARATE_REG_CONFIG"))
        SPS_TRY(sps_within("SEPARATE_REG_CONFIG",
                           read_branches(head, json_object_get(section, "SEPARATE_REG_CONFIG"), err), err));
    SPS_TRY(sps_json_list(section, "RPN_HEAD_CFGS", 1, SPS_MAX_HEADS, &groups, err));
    const sps_name input =
        width ? sps_add_layer_3x3(model, sps_layer_at("dense_head.shared_conv", 0), model->last, width) : model->last;
    sps_name boxes[SPS_MAX_HEADS];
    size_t first = 0;
    for (size_t i = 0; i < json_array_size(groups); i++, first += json_array_size(names)) {
        SPS_TRY(sps_within("RPN_HEAD_CFGS", sps_json_only_keys(json_array_get(groups, i), "HEAD_CLS_NAME", err), err));
        SPS_TRY(sps_json_string_list(json_array_get(groups, i), "HEAD_CLS_NAME", 1, MAX, &names, err));
        SPS_TRY(read_head(model, head, sps_name_of("dense_head.rpn_heads.%zu", i), input, names, first,
                          first + json_array_size(names), err));
        boxes[i] = model->last;
    }
    sps_join_heads(model, boxes, (int)json_array_size(groups));
    return SPS_OK;
}

static sps_status read_dense_head(sps_detector *model, const json_t *section, anchor_head *head, sps_error *err) {
#define SINGLE_KEYS                                                                                        \
    "NAME CLASS_AGNOSTIC USE_DIRECTION_CLASSIFIER DIR_OFFSET DIR_LIMIT_OFFSET NUM_DIR_BINS USE_MULTIHEAD " \
    "ANCHOR_GENERATOR_CONFIG TARGET_ASSIGNER_CONFIG LOSS_CONFIG"
    int is_multi = 0;
    bool agnostic = false;
    SPS_TRY(sps_json_choice(section, "NAME", "AnchorHeadSingle AnchorHeadMulti", &is_multi, err));
    SPS_TRY(sps_json_only_keys(section,
                               is_multi ? SINGLE_KEYS
                                   " SEPARATE_MULTIHEAD SHARED_CONV_NUM_FILTER RPN_HEAD_CFGS SEPARATE_REG_CONFIG"
                                        : SINGLE_KEYS,
                               err));
    SPS_TRY(sps_within("TARGET_ASSIGNER_CONFIG",
                       read_box_coder(model, json_object_get(section, "TARGET_ASSIGNER_CONFIG"), head, err), err));
    SPS_TRY(sps_json_list(section, "ANCHOR_GENERATOR_CONFIG", 1, MAX, &head->entries, err));
    SPS_TRY(read_direction(model, section, head, err));
    if (is_multi)
        return read_multi_head(model, section, head, err);
    SPS_TRY(sps_refuse_flag(section, "USE_MULTIHEAD", err));
    if (head->nms.per_class) /* OpenPCDet itself fails on it */
        return sps_unsupported(err, "MULTI_CLASSES_NMS: True is not implemented for AnchorHeadSingle");
    SPS_TRY(sps_read_flag(section, "CLASS_AGNOSTIC", &agnostic, err));
    if (agnostic)
        sps_builder_merge(&model->builder, model->builder.task,
                          json_pack("{s[O]}", "classes", json_array_get(model->classes, 0)));
    return read_head(model, head, sps_name_of("dense_head"), model->last,
                     json_object_get(model->builder.task, "classes"), 0, json_array_size(head->entries), err);
}

static sps_status read_post_processing(const json_t *section, anchor_head *head, sps_error *err) {
    /* A stock config repeats MULTI_CLASSES_NMS here, but only the one in NMS_CONFIG is ever read. */
    SPS_TRY(sps_json_only_keys(
        section, "RECALL_THRESH_LIST SCORE_THRESH OUTPUT_RAW_SCORE EVAL_METRIC NMS_CONFIG MULTI_CLASSES_NMS", err));
    SPS_TRY(sps_refuse_flag(section, "OUTPUT_RAW_SCORE", err));
    if (!json_is_null(json_object_get(section, "SCORE_THRESH")))
        SPS_TRY(sps_json_number(section, "SCORE_THRESH", 0, 1, &head->min_score, err));
    return sps_openpcdet_read_nms(section, &head->nms, err);
}

sps_status sps_openpcdet_anchor_head(sps_detector *model, const json_t *section, sps_error *err) {
    json_t *dense_head = NULL, *post_processing = NULL;
    anchor_head head = {0};
    SPS_TRY(sps_json_object(section, "DENSE_HEAD", &dense_head, err));
    SPS_TRY(sps_json_object(section, "POST_PROCESSING", &post_processing, err));
    SPS_TRY(sps_within("POST_PROCESSING", read_post_processing(post_processing, &head, err), err));
    head.decoding = json_object();
    const sps_status status = sps_within("DENSE_HEAD", read_dense_head(model, dense_head, &head, err), err);
    json_decref(head.decoding);
    return status;
}
