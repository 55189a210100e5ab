/* DENSE_HEAD and POST_PROCESSING: anchors, the three 1x1 convolutions, selection, decoding and suppression. */
#include "import/openpcdet.h"
#include "ops/anchors.h"
#include "ops/node.h"

enum { MAX = SPS_MAX_ANCHORS_PER_CELL };

/* One entry of ANCHOR_GENERATOR_CONFIG. */
typedef struct {
    json_t *sizes;
    double rotations[MAX], bottoms[MAX];
    int rotation_count, bottom_count, stride;
    bool centered;
} anchor_set;

typedef struct {
    json_t *decoding; /* the settings of decode_anchors */
    int anchors, classes, bins;
    int candidates, boxes;
    double min_score, max_iou;
} head;

static sps_status read_numbers(const json_t *section, const char *key, double *values, int *count, sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_list(section, key, 1, MAX, &list, err));
    *count = (int)json_array_size(list);
    return sps_json_numbers(list, key, *count, values, err);
}

static sps_status read_anchor_set(anchor_set *set, const json_t *entry, sps_error *err) {
    SPS_TRY(sps_json_only_keys(entry,
                               "class_name anchor_sizes anchor_rotations anchor_bottom_heights align_center "
                               "feature_map_stride matched_threshold unmatched_threshold",
                               err));
    SPS_TRY(sps_json_list(entry, "anchor_sizes", 1, MAX, &set->sizes, err));
    SPS_TRY(read_numbers(entry, "anchor_rotations", set->rotations, &set->rotation_count, err));
    SPS_TRY(read_numbers(entry, "anchor_bottom_heights", set->bottoms, &set->bottom_count, err));
    SPS_TRY(sps_openpcdet_flag(entry, "align_center", &set->centered, err));
    return sps_json_int(entry, "feature_map_stride", 1, SPS_MAX_GRID_SIDE, &set->stride, err);
}

static sps_status add_anchors(sps_openpcdet *model, const anchor_set *set, int layer, json_t *anchors, sps_error *err) {
    double origin[2], step[2];
    for (int axis = 0; axis < 2; axis++) {
        /* Unless centred, the first and last anchors stand on the range's very edges. */
        const int gaps = model->extents[axis] - !set->centered;
        if (model->grid[axis] / set->stride != model->extents[axis] || gaps < 1)
            return sps_invalid(err, "feature_map_stride: %d gives %d anchors along %c, but the backbone gives %d cells",
                               set->stride, model->grid[axis] / set->stride, "xy"[axis], model -> extents[axis]);
        step[axis] = (double)((float)model->range[axis + 3] - (float)model->range[axis]) / gaps;
        origin[axis] = (float)model->range[axis] + (set->centered ? step[axis] / 2 : 0);
    }
    for (size_t i = 0; i < json_array_size(set->sizes); i++) {
        double size[3];
        SPS_TRY(sps_json_numbers(json_array_get(set->sizes, i), "anchor_sizes", 3, size, err));
        if (size[0] <= 0 || size[1] <= 0 || size[2] <= 0)
            return sps_json_mismatch("anchor_sizes", set->sizes, "positive sizes", err);
        for (int r = 0; r < set->rotation_count; r++)
            sps_builder_append(&model->builder, anchors,
                               json_pack("[fffffffff]", origin[0], origin[1], set->bottoms[layer] + size[2] / 2,
                                         step[0], step[1], size[0], size[1], size[2], set->rotations[r]));
    }
    return json_array_size(anchors) <= MAX ? SPS_OK : sps_unsupported(err, "gives more than %d anchors a cell", MAX);
}

/* OpenPCDet stacks the sets into one array, with the bottom heights as its outermost axis. */
static sps_status read_anchors(sps_openpcdet *model, const json_t *entries, head *out, sps_error *err) {
    json_t *anchors = json_array();
    sps_builder_merge(&model->builder, out->decoding, json_pack("{so}", "anchors", anchors));
    SPS_TRY(SPS_ALLOCATED(!model->builder.failed, err));
    sps_dims dims = {0};
    anchor_set set = {.bottom_count = 1};
    for (int layer = 0; layer < set.bottom_count; layer++) {
        for (size_t i = 0; i < json_array_size(entries); i++) {
            SPS_TRY(read_anchor_set(&set, json_array_get(entries, i), err));
            SPS_TRY(sps_check_shape(&dims, sps_name_of("entry %zu", i + 1).text,
                                    SPS_SHAPE(set.stride, set.bottom_count, set.rotation_count),
                                    "feature_map_stride, anchor_bottom_heights, anchor_rotations", err));
            SPS_TRY(add_anchors(model, &set, layer, anchors, err));
        }
    }
    out->anchors = (int)json_array_size(anchors);

    sps_builder_merge(
        &model->builder, out->decoding,
        json_pack("{s[ii] si}", "grid", model->extents[1], model->extents[0], "layers", set.bottom_count));
    return SPS_OK;
}

static sps_status check_box_code(sps_openpcdet *model, const json_t *section, sps_error *err) {
    (void)model;
    int size = 0;
    SPS_TRY(sps_json_only_keys(section, "code_size encode_angle_by_sincos", err));
    SPS_TRY(sps_openpcdet_refuse_flag(section, "encode_angle_by_sincos", err));
    return json_object_get(section, "code_size") ? sps_json_int(section, "code_size", 7, 7, &size, err) : SPS_OK;
}

/* Of the target assigner, only the box coder matters after training. */
static sps_status check_box_coder(sps_openpcdet *model, const json_t *section, sps_error *err) {
    SPS_TRY(sps_json_only_keys(
        section,
        "NAME POS_FRACTION SAMPLE_SIZE NORM_BY_NUM_EXAMPLES MATCH_HEIGHT TOPK NUM_DIR_BINS BOX_CODER BOX_CODER_CONFIG",
        err));
    SPS_TRY(sps_json_choice(section, "BOX_CODER", "ResidualCoder", NULL, err));
    return json_object_get(section, "BOX_CODER_CONFIG")
               ? sps_openpcdet_read(model, section, "BOX_CODER_CONFIG", check_box_code, err)
               : SPS_OK;
}

static sps_status read_direction(sps_openpcdet *model, const json_t *section, head *out, sps_error *err) {
    /* OpenPCDet builds the classifier whenever the key has a value, even False. */
    const json_t *wanted = json_object_get(section, "USE_DIRECTION_CLASSIFIER");
    if (!wanted || json_is_null(wanted))
        return SPS_OK;
    double offset = 0, limit = 0;
    SPS_TRY(sps_json_int(section, "NUM_DIR_BINS", 1, 360, &out->bins, err));
    SPS_TRY(sps_json_number(section, "DIR_OFFSET", -100, 100, &offset, err));
    SPS_TRY(sps_json_number(section, "DIR_LIMIT_OFFSET", -100, 100, &limit, err));
    sps_builder_merge(
        &model->builder, out->decoding,
        json_pack("{si sf sf}", "direction_bins", out->bins, "direction_offset", offset, "limit_offset", limit));
    return SPS_OK;
}

static sps_status read_dense_head(sps_openpcdet *model, const json_t *section, head *out, sps_error *err) {
    json_t *entries = NULL;
    bool agnostic = false;
    SPS_TRY(sps_json_choice(section, "NAME", "AnchorHeadSingle", NULL, err));
    SPS_TRY(sps_json_only_keys(section,
                               "NAME CLASS_AGNOSTIC USE_DIRECTION_CLASSIFIER DIR_OFFSET DIR_LIMIT_OFFSET NUM_DIR_BINS "
                               "USE_MULTIHEAD ANCHOR_GENERATOR_CONFIG TARGET_ASSIGNER_CONFIG LOSS_CONFIG",
                               err));
    SPS_TRY(sps_openpcdet_refuse_flag(section, "USE_MULTIHEAD", err));
    SPS_TRY(sps_openpcdet_flag(section, "CLASS_AGNOSTIC", &agnostic, err));
    SPS_TRY(sps_openpcdet_read(model, section, "TARGET_ASSIGNER_CONFIG", check_box_coder, err));
    SPS_TRY(sps_json_list(section, "ANCHOR_GENERATOR_CONFIG", 1, MAX, &entries, err));
    SPS_TRY(sps_within("ANCHOR_GENERATOR_CONFIG", read_anchors(model, entries, out, err), err));
    out->classes = agnostic ? 1 : (int)json_array_size(model->classes);
    sps_builder_merge(&model->builder, model->builder.task,
                      agnostic ? json_pack("{s[O]}", "classes", json_array_get(model->classes, 0))
                               : json_pack("{sO}", "classes", model->classes));
    return read_direction(model, section, out, err);
}

static sps_status read_suppression(const json_t *section, head *out, sps_error *err) {
    SPS_TRY(sps_json_only_keys(section, "MULTI_CLASSES_NMS NMS_TYPE NMS_THRESH NMS_PRE_MAXSIZE NMS_POST_MAXSIZE", err));
    SPS_TRY(sps_openpcdet_refuse_flag(section, "MULTI_CLASSES_NMS", err));
    SPS_TRY(sps_json_choice(section, "NMS_TYPE", "nms_gpu", NULL, err));
    SPS_TRY(sps_json_number(section, "NMS_THRESH", 0, 1, &out->max_iou, err));
    SPS_TRY(sps_json_int(section, "NMS_PRE_MAXSIZE", 1, SPS_MAX_CANDIDATES, &out->candidates, err));
    return sps_json_int(section, "NMS_POST_MAXSIZE", 1, INT32_MAX, &out->boxes, err);
}

static sps_status read_post_processing(const json_t *section, head *out, sps_error *err) {
    json_t *suppression = NULL;
    SPS_TRY(
        sps_json_only_keys(section, "RECALL_THRESH_LIST SCORE_THRESH OUTPUT_RAW_SCORE EVAL_METRIC NMS_CONFIG", err));
    SPS_TRY(sps_openpcdet_refuse_flag(section, "OUTPUT_RAW_SCORE", err));
    if (!json_is_null(json_object_get(section, "SCORE_THRESH")))
        SPS_TRY(sps_json_number(section, "SCORE_THRESH", 0, 1, &out->min_score, err));
    SPS_TRY(sps_json_object(section, "NMS_CONFIG", &suppression, err));
    return sps_within("NMS_CONFIG", read_suppression(suppression, out, err), err);
}

static void add_projection(sps_openpcdet *model, const char *name, int channels) {
    sps_builder_node(&model->builder, name, "conv2d", json_pack("[s]", model->last.text),
                     json_pack("{si si si si}", "channels", channels, "kernel", 1, "stride", 1, "pad", 0),
                     sps_linear_roles(name, true));
}

static void add_nodes(sps_openpcdet *model, const head *settings) {
    static const char SCORES[] = "dense_head.conv_cls", RESIDUALS[] = "dense_head.conv_box",
                      DIRECTIONS[] = "dense_head.conv_dir_cls";
    sps_builder *builder = &model->builder;
    add_projection(model, SCORES, settings->anchors * settings->classes);
    add_projection(model, RESIDUALS, settings->anchors * 7);
    if (settings->bins)
        add_projection(model, DIRECTIONS, settings->anchors * settings->bins);
    sps_builder_node(builder, "candidates", "select_anchors", json_pack("[s]", SCORES),
                     json_pack("{si si si sf}", "anchors", settings->anchors, "classes", settings->classes, "keep",
                               settings->candidates, "min_score", settings->min_score),
                     json_object());
    sps_builder_node(builder, "decoded", "decode_anchors",
                     json_pack("[sss*]", "candidates", RESIDUALS, settings->bins ? DIRECTIONS : NULL),
                     json_incref(settings->decoding), json_object());
    sps_builder_node(builder, "boxes", "suppress", json_pack("[s]", "decoded"),
                     json_pack("{sf si}", "max_iou", settings->max_iou, "keep", settings->boxes), json_object());
}

sps_status sps_openpcdet_head(sps_openpcdet *model, const json_t *section, sps_error *err) {
    json_t *dense_head = NULL, *post_processing = NULL;
    SPS_TRY(sps_json_object(section, "DENSE_HEAD", &dense_head, err));
    SPS_TRY(sps_json_object(section, "POST_PROCESSING", &post_processing, err));
    head settings = {.decoding = json_object()};
    sps_status status = sps_within("DENSE_HEAD", read_dense_head(model, dense_head, &settings, err), err);
    if (status == SPS_OK)
        status = sps_within("POST_PROCESSING", read_post_processing(post_processing, &settings, err), err);
    if (status == SPS_OK)
        add_nodes(model, &settings);
    json_decref(settings.decoding);
    return status;
}
