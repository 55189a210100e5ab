/* From the config that MMDetection3D 1.x dumps into its work folder to Sparsight's own settings. */
#include <math.h>
#include <string.h>

#include "import/detectors/settings.h"
#include "ops/anchors.h"
#include "sparsight/sweeps.h"

typedef struct {
    sps_builder builder; /* its task holds the settings */
    const json_t *model, *voxels;
    const char *prefix; /* of the model's parts */
} translation;

static void set(translation *job, const char *key, json_t *value) {
    sps_builder_merge(&job->builder, job->builder.task, json_pack("{so}", key, value));
}

static sps_status copy(translation *job, const json_t *section, const char *from, const char *to, sps_error *err) {
    json_t *value = json_object_get(section, from);
    if (!value || json_is_null(value))
        return sps_json_mismatch(from, value, "a value", err);
    set(job, to, json_incref(value));
    return SPS_OK;
}

/* As in Python, 1 equals 1.0. */
static bool is_same(const json_t *a, const json_t *b) {
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (!json_is_array(a) || !json_is_array(b))
        return json_equal(a, b);
    bool same = json_array_size(a) == json_array_size(b);
    for (size_t i = 0; same && i < json_array_size(a); i++)
        same = is_same(json_array_get(a, i), json_array_get(b, i));
    return same;
}

/* Refuses a setting that is given, and differs from the only one that is implemented. Takes over `expected`. */
static sps_status require(const json_t *section, const char *key, json_t *expected, sps_error *err) {
    const json_t *value = json_object_get(section, key);
    const bool agrees = !value || is_same(value, expected);
    char text[64] = "";
    json_dumpb(expected, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    json_decref(expected);
    return agrees ? SPS_OK : sps_json_mismatch(key, value, text, err);
}

/* Checks a module's type and keys, and that a batch norm is the usual one. */
static sps_status check_module(const json_t *module, const char *types, const char *keys, sps_error *err) {
    const json_t *norm = json_object_get(module, "norm_cfg");
    double epsilon = SPS_TORCH_EPSILON;
    SPS_TRY(sps_json_choice(module, "type", types, NULL, err));
    SPS_TRY(sps_json_only_keys(module, keys, err));
    if (!norm)
        return SPS_OK;
    SPS_TRY(sps_json_choice(norm, "type", "BN BN1d BN2d SyncBN naiveSyncBN1d naiveSyncBN2d", NULL, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, norm, "eps", 0, 1, &epsilon, err));
    return epsilon == SPS_BACKBONE_EPSILON ? SPS_OK
                                           : sps_unsupported(err, "norm_cfg: an eps of %g is not implemented", epsilon);
}

/* The first numbers of a list, which the config repeats from the voxel layer, must agree with it. */
static sps_status check_repeat(const translation *job, const json_t *section, const char *key, const char *original,
                               size_t count, sps_error *err) {
    const json_t *list = json_object_get(section, key), *own = json_object_get(job->voxels, original);
    for (size_t i = 0; i < count; i++)
        if (!json_is_number(json_array_get(list, i)) ||
            json_number_value(json_array_get(list, i)) != json_number_value(json_array_get(own, i)))
            return sps_json_mismatch(key, list, "the same as in voxel_layer", err);
    return SPS_OK;
}

static sps_status read_voxels(translation *job, const json_t *section, sps_error *err) {
    json_t *layer = NULL;
    SPS_TRY(require(section, "voxel_type", json_string("hard"), err));
    SPS_TRY(sps_json_object(section, "voxel_layer", &layer, err));
    SPS_TRY(sps_json_only_keys(layer, "max_num_points max_voxels point_cloud_range voxel_size deterministic", err));
    job->voxels = layer;
    SPS_TRY(copy(job, layer, "point_cloud_range", "range", err));
    SPS_TRY(copy(job, layer, "voxel_size", "pillar_size", err));
    SPS_TRY(copy(job, layer, "max_voxels", "max_pillars", err));
    json_t *in_test = json_array_get(json_object_get(layer, "max_voxels"), 1);
    if (in_test)
        set(job, "max_pillars", json_incref(in_test));
    return copy(job, layer, "max_num_points", "max_points", err);
}

static sps_status read_encoder(translation *job, const json_t *section, sps_error *err) {
    bool legacy = true, distance = false, mean = true, center = true;
    SPS_TRY(check_module(section, "PillarFeatureNet",
                         "type in_channels feat_channels with_distance with_cluster_center with_voxel_center "
                         "voxel_size point_cloud_range norm_cfg mode legacy",
                         err));
    SPS_TRY(require(section, "mode", json_string("max"), err));
    SPS_TRY(check_repeat(job, section, "voxel_size", "voxel_size", 3, err));
    SPS_TRY(check_repeat(job, section, "point_cloud_range", "point_cloud_range", 3, err));
    SPS_TRY(sps_read_flag(section, "legacy", &legacy, err));
    SPS_TRY(sps_read_flag(section, "with_cluster_center", &mean, err));
    SPS_TRY(sps_read_flag(section, "with_voxel_center", &center, err));
    SPS_TRY(sps_read_flag(section, "with_distance", &distance, err));
    const bool overwrites = legacy && center; /* the offsets from the centre are written over the raw position */
    if (overwrites && distance)
        return sps_unsupported(err, "with_distance is implemented only with legacy=False");
    set(job, "describe",
        json_pack("[ss s* s* s*]", overwrites ? "from_center" : "xyz", "extra", mean ? "from_mean" : NULL,
                  center ? "from_center" : NULL, distance ? "distance" : NULL));
    return copy(job, section, "feat_channels", "encoder_widths", err);
}

static sps_status read_scatter(translation *job, const json_t *section, sps_error *err) {
    (void)job;
    return check_module(section, "PointPillarsScatter", "type in_channels output_shape", err);
}

static sps_status read_backbone(translation *job, const json_t *section, sps_error *err) {
    SPS_TRY(check_module(section, "SECOND",
                         "type in_channels out_channels layer_nums layer_strides norm_cfg conv_cfg init_cfg", err));
    SPS_TRY(require(json_object_get(section, "conv_cfg"), "type", json_string("Conv2d"), err));
    SPS_TRY(copy(job, section, "layer_nums", "layers", err));
    SPS_TRY(copy(job, section, "layer_strides", "strides", err));
    return copy(job, section, "out_channels", "widths", err);
}

static sps_status read_neck(translation *job, const json_t *section, sps_error *err) {
    SPS_TRY(check_module(
        section, "SECONDFPN",
        "type in_channels out_channels upsample_strides norm_cfg upsample_cfg conv_cfg use_conv_for_no_stride init_cfg",
        err));
    SPS_TRY(require(json_object_get(section, "upsample_cfg"), "type", json_string("deconv"), err));
    SPS_TRY(require(json_object_get(section, "conv_cfg"), "type", json_string("Conv2d"), err));
    set(job, "conv_for_no_stride", json_boolean(json_is_true(json_object_get(section, "use_conv_for_no_stride"))));
    SPS_TRY(copy(job, section, "upsample_strides", "upsample_strides", err));
    return copy(job, section, "out_channels", "upsample_widths", err);
}

static sps_status read_anchors(translation *job, const json_t *section, sps_error *err) {
    json_t *sizes = NULL, *ranges = NULL, *rotations = NULL, *anchors = json_array();
    int on_edges = 0;
    set(job, "anchors", anchors);
    SPS_TRY(SPS_ALLOCATED(!job->builder.failed, err));
    SPS_TRY(sps_json_choice(section, "type", "AlignedAnchor3DRangeGenerator Anchor3DRangeGenerator", &on_edges, err));
    SPS_TRY(sps_json_only_keys(section, "type ranges sizes rotations reshape_out custom_values", err));
    SPS_TRY(require(section, "custom_values", json_pack("[ii]", 0, 0), err));
    SPS_TRY(sps_json_list(section, "sizes", 1, SPS_MAX_ANCHORS_PER_CELL, &sizes, err));
    SPS_TRY(sps_json_list(section, "ranges", 1, SPS_MAX_ANCHORS_PER_CELL, &ranges, err));
    SPS_TRY(sps_json_list(section, "rotations", 1, SPS_MAX_ANCHORS_PER_CELL, &rotations, err));
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        double range[6];
        SPS_TRY(sps_json_numbers(json_array_get(ranges, json_array_size(ranges) > 1 ? i : 0), "ranges", 6, range, err));
        sps_builder_append(&job->builder, anchors,
                           json_pack("{sO sf sO s[ffff]}", "size", json_array_get(sizes, i), "bottom",
                                     on_edges ? range[2] : (range[2] + range[5]) / 2, "rotations", rotations, "area",
                                     range[0], range[1], range[3], range[4]));
    }
    set(job, "anchor_placement", json_string(on_edges ? "edges" : "centers"));
    set(job, "velocity", json_boolean(json_object_get(section, "custom_values")));
    return SPS_OK;
}

static sps_status read_anchor_head(translation *job, const json_t *section, const json_t *test, sps_error *err) {
    double offset = -M_PI_2, limit = 0;
    SPS_TRY(sps_json_only_keys(
        section,
        "type num_classes in_channels feat_channels use_direction_classifier anchor_generator assigner_per_size "
        "assign_per_class diff_rad_by_sin dir_offset dir_limit_offset bbox_coder loss_cls loss_bbox loss_dir init_cfg",
        err));
    SPS_TRY(require(json_object_get(section, "bbox_coder"), "type", json_string("DeltaXYZWLHRBBoxCoder"), err));
    if (json_object_get(section, "loss_cls") &&
        !json_is_true(json_object_get(json_object_get(section, "loss_cls"), "use_sigmoid")))
        return sps_unsupported(err, "loss_cls: scores without use_sigmoid=True are not implemented");
    SPS_TRY(sps_within("anchor_generator", read_anchors(job, json_object_get(section, "anchor_generator"), err), err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, section, "dir_offset", -100, 100, &offset, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, section, "dir_limit_offset", -100, 100, &limit, err));
    sps_builder_merge(
        &job->builder, job->builder.task,
        json_pack("{sf sf ss}", "direction_offset", offset, "limit_offset", limit, "pick", "all_of_best"));
    SPS_TRY(sps_json_only_keys(test, "use_rotate_nms nms_across_levels nms_thr score_thr min_bbox_size nms_pre max_num",
                               err));
    SPS_TRY(require(test, "use_rotate_nms", json_true(), err));
    SPS_TRY(copy(job, test, "nms_pre", "candidates", err));
    SPS_TRY(copy(job, test, "score_thr", "min_score", err));
    SPS_TRY(copy(job, test, "nms_thr", "max_iou", err));
    return copy(job, test, "max_num", "max_boxes", err);
}

/* "min_radius" is compared with squared distances. */
static sps_status read_circles(translation *job, const json_t *test, size_t tasks, sps_error *err) {
    double squares[SPS_MAX_HEADS];
    SPS_TRY(sps_json_numbers(json_object_get(test, "min_radius"), "min_radius", (int)tasks, squares, err));
    json_t *distances = json_array();
    for (size_t i = 0; i < tasks; i++)
        sps_builder_append(&job->builder, distances, json_real(sqrt(fmax(squares[i], 0))));
    set(job, "min_distance", distances);
    return SPS_OK;
}

/* Rotated suppression has a threshold and a range of its own, which stock configs repeat from the coder. */
static sps_status read_rotated(translation *job, const json_t *test, const json_t *coder, sps_error *err) {
    int most = 0;
    SPS_TRY(require(test, "score_threshold", json_incref(json_object_get(coder, "score_threshold")), err));
    SPS_TRY(require(test, "post_center_limit_range", json_incref(json_object_get(coder, "post_center_range")), err));
    SPS_TRY(sps_json_int(test, "pre_max_size", (int)json_integer_value(json_object_get(coder, "max_num")), INT32_MAX,
                         &most, err));
    return copy(job, test, "nms_thr", "max_iou", err);
}

static sps_status read_coder(translation *job, const json_t *coder, sps_error *err) {
    const json_t *settings = job->builder.task;
    SPS_TRY(check_module(coder, "CenterPointBBoxCoder",
                         "type pc_range out_size_factor voxel_size post_center_range max_num score_threshold code_size",
                         err));
    SPS_TRY(check_repeat(job, coder, "voxel_size", "voxel_size", 2, err));
    SPS_TRY(check_repeat(job, coder, "pc_range", "point_cloud_range", 2, err));
    const double stride = json_number_value(json_array_get(json_object_get(settings, "strides"), 0)) /
                          json_number_value(json_array_get(json_object_get(settings, "upsample_strides"), 0));
    SPS_TRY(require(coder, "out_size_factor", json_real(stride), err));
    SPS_TRY(copy(job, coder, "post_center_range", "center_range", err));
    SPS_TRY(copy(job, coder, "score_threshold", "min_score", err));
    return copy(job, coder, "max_num", "candidates", err);
}

static sps_status read_center_head(translation *job, const json_t *section, const json_t *test, sps_error *err) {
    const json_t *branch = json_object_get(section, "separate_head"), *coder = json_object_get(section, "bbox_coder");
    json_t *tasks = NULL;
    int kernel = 1, width = 64, by_circles = 0;
    SPS_TRY(sps_json_only_keys(section,
                               "type in_channels tasks common_heads share_conv_channel num_heatmap_convs bbox_coder "
                               "separate_head loss_cls loss_bbox norm_bbox init_cfg",
                               err));
    SPS_TRY(require(section, "norm_bbox", json_true(), err));
    SPS_TRY(sps_json_only_keys(json_object_get(section, "common_heads"), "reg height dim rot vel", err));
    SPS_TRY(sps_within("separate_head",
                       check_module(branch, "SeparateHead", "type init_bias final_kernel head_conv", err), err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, branch, "final_kernel", 1, 15, &kernel, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, section, "share_conv_channel", 1, SPS_MAX_CHANNELS, &width, err));
    SPS_TRY(sps_within("bbox_coder", read_coder(job, coder, err), err));
    SPS_TRY(sps_json_list(section, "tasks", 1, SPS_MAX_HEADS, &tasks, err));
    json_t *counts = json_array();
    for (size_t i = 0; i < json_array_size(tasks); i++)
        sps_builder_append(
            &job->builder, counts,
            json_integer((json_int_t)json_array_size(json_object_get(json_array_get(tasks, i), "class_names"))));
    sps_builder_merge(&job->builder, job->builder.task,
                      json_pack("{so si si ss sb}", "tasks", counts, "head_kernel", kernel, "head_width", width, "pick",
                                "each", "velocity",
                                json_object_get(json_object_get(section, "common_heads"), "vel") != NULL));
    SPS_TRY(sps_json_choice(test, "nms_type", "rotate circle", &by_circles, err));
    SPS_TRY(by_circles ? read_circles(job, test, json_array_size(tasks), err) : read_rotated(job, test, coder, err));
    return copy(job, test, "post_max_size", "max_boxes", err);
}

static sps_status read_head(translation *job, const json_t *section, sps_error *err) {
    const json_t *test = json_object_get(job->model, "test_cfg");
    int has_centers = 0;
    SPS_TRY(sps_json_choice(section, "type", "Anchor3DHead CenterHead", &has_centers, err));
    return (has_centers ? read_center_head
                        : read_anchor_head)(job, section, job->prefix[0] ? json_object_get(test, "pts") : test, err);
}

static sps_status read_model(translation *job, sps_error *err) {
    static const struct {
        const char *key;
        sps_status (*read)(translation *job, const json_t *section, sps_error *err);
    } PARTS[] = {{"data_preprocessor", read_voxels},
                 {"voxel_encoder", read_encoder},
                 {"middle_encoder", read_scatter},
                 {"backbone", read_backbone},
                 {"neck", read_neck},
                 {"bbox_head", read_head}};
    int type = 0;
    char keys[256] = "type train_cfg test_cfg init_cfg";
    SPS_TRY(sps_json_choice(job->model, "type", "VoxelNet CenterPoint MVXFasterRCNN", &type, err));
    job->prefix = type ? "pts_" : "";
    for (int i = 0; i < SPS_COUNT(PARTS); i++) {
        const sps_name key = sps_name_of("%s%s", i ? job->prefix : "", PARTS[i].key);
        json_t *section = NULL;
        SPS_TRY(sps_json_object(job->model, key.text, &section, err));
        SPS_TRY(sps_within(key.text, PARTS[i].read(job, section, err), err));
        sps_append(keys, sizeof keys, " %s", key.text);
    }
    return sps_json_only_keys(job->model, keys, err);
}

/* "use_dim" is a count or a list of columns. With sweeps, the fifth column holds the age. */
static sps_status read_fields(translation *job, const json_t *step, bool has_age, sps_error *err) {
    static const char *const NAMES[] = {"x", "y", "z", "intensity", "age"};
    const json_t *used = json_object_get(step, "use_dim");
    int columns[] = {0, 1, 2, has_age && !used ? 4 : 3, 4}, count = used ? (int)json_array_size(used) : 3 + has_age;
    if (json_is_array(used) && count >= 3 && count <= 5)
        SPS_TRY(sps_json_ints(step, "use_dim", count, 0, 4, columns, err));
    else
        SPS_TRY(SPS_OPTIONAL(sps_json_int, step, "use_dim", 3, 5, &count, err));
    json_t *fields = json_array();
    for (int i = 0; i < count; i++)
        sps_builder_append(&job->builder, fields,
                           json_string(columns[i] == 4 && !has_age ? "elongation" : NAMES[columns[i]]));
    set(job, "fields", fields);
    return SPS_OK;
}

static sps_status read_step(translation *job, const json_t *step, sps_error *err) {
    enum { LOAD, SWEEPS, FILTER, AUGMENT, MOVE };
    int kind = 0, sweeps = 10;
    SPS_TRY(sps_json_choice(step, "type",
                            "LoadPointsFromFile LoadPointsFromMultiSweeps PointsRangeFilter MultiScaleFlipAug3D "
                            "GlobalRotScaleTrans RandomFlip3D Pack3DDetInputs LoadAnnotations3D",
                            &kind, err));
    switch (kind) {
    case LOAD:
        SPS_TRY(sps_json_only_keys(step, "type coord_type load_dim use_dim backend_args file_client_args", err));
        SPS_TRY(require(step, "coord_type", json_string("LIDAR"), err));
        return read_fields(job, step, false, err);
    case SWEEPS:
        SPS_TRY(SPS_OPTIONAL(sps_json_int, step, "sweeps_num", 0, SPS_MAX_SWEEPS - 1, &sweeps, err));
        set(job, "sweeps", json_integer(sweeps + 1));
        set(job, "sweep_clearance", json_integer(json_is_true(json_object_get(step, "remove_close"))));
        return read_fields(job, step, true, err);
    case FILTER:
        set(job, "open_range", json_true());
        return check_repeat(job, step, "point_cloud_range", "point_cloud_range", 6, err);
    case AUGMENT:
        SPS_TRY(require(step, "pts_scale_ratio", json_integer(1), err));
        for (size_t i = 0; i < json_array_size(json_object_get(step, "transforms")); i++)
            SPS_TRY(read_step(job, json_array_get(json_object_get(step, "transforms"), i), err));
        return sps_refuse_flag(step, "flip", err);
    case MOVE:
        SPS_TRY(require(step, "scale_ratio_range", json_pack("[ii]", 1, 1), err));
        SPS_TRY(require(step, "translation_std", json_pack("[iii]", 0, 0, 0), err));
        return require(step, "rot_range", json_pack("[ii]", 0, 0), err);
    default: return SPS_OK;
    }
}

static sps_status read_dataset(translation *job, const json_t *dataset, sps_error *err) {
    const char *type = NULL;
    json_t *steps = NULL;
    SPS_TRY(sps_json_string(dataset, "type", &type, err));
    sps_builder_merge(&job->builder, job->builder.task, sps_dataset_settings(type));
    SPS_TRY(sps_within("metainfo", copy(job, json_object_get(dataset, "metainfo"), "classes", "classes", err), err));
    SPS_TRY(sps_json_list(dataset, "pipeline", 1, 64, &steps, err));
    for (size_t i = 0; i < json_array_size(steps); i++)
        SPS_TRY(sps_within("pipeline", read_step(job, json_array_get(steps, i), err), err));
    return SPS_OK;
}

sps_status sps_mmdet3d_settings(const json_t *config, json_t **settings, sps_error *err) {
    translation job = {{ *settings = json_object()}, json_object_get(config, "model")};
    if (json_object_get(config, "_base_"))
        return sps_unsupported(
            err, "builds on _base_ files; give the whole config, which training writes into its work folder");
    if (!json_is_object(job.model))
        return sps_json_mismatch("model", job.model, "dict(...)", err);
    SPS_TRY(sps_within("model", read_model(&job, err), err));
    SPS_TRY(sps_within("test_dataloader: dataset",
                       read_dataset(&job, json_object_get(json_object_get(config, "test_dataloader"), "dataset"), err),
                       err));
    return SPS_ALLOCATED(!job.builder.failed, err);
}
