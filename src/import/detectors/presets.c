/* The stock models of each framework, and the names of their modules. */
#include <string.h>
#include <strings.h>

#include "import/detectors/settings.h"

#define KEYS                                                                                                     \
    SPS_DETECTOR_KEYS                                                                                            \
    " preset range pillar_size max_points max_pillars overflow reciprocal open_range "                           \
    "describe center_origin encoder_widths layers strides widths upsample_strides upsample_widths "              \
    "conv_for_no_stride "                                                                                        \
    "anchors anchor_placement anchor_mask clockwise velocity direction_rule direction_offset limit_offset pick " \
    "tasks head_width head_kernel min_rotation_norm min_distance center_range overlap_exempt "                   \
    "min_score candidates max_iou hull_margin max_boxes bottom_range"

#define KITTI                                                                                                  \
    "'fields': ['x', 'y', 'z', 'intensity'], 'intensity': 'unit', 'range': [0, -39.68, -3, 69.12, 39.68, 1], " \
    "'sensor_height': 1.73, "                                                                                  \
    "'pillar_size': [0.16, 0.16, 4], 'encoder_widths': [64], 'layers': [3, 5, 5], 'strides': [2, 2, 2], "      \
    "'widths': [64, 128, 256], 'upsample_strides': [1, 2, 4], 'upsample_widths': [128, 128, 128], "
#define THREE_CLASSES                                                                                              \
    "'classes': ['Pedestrian', 'Cyclist', 'Car'], 'max_points': 32, 'max_pillars': 40000, 'pick': 'all_of_best', " \
    "'min_score': 0.1, 'candidates': 100, 'max_iou': 0.01, "
#define TURNS "'rotations': [0, 1.57]"
#define RIGHT_ANGLE "'rotations': [0, 1.5707963267948966]"
#define OPEN3D_AREA ", 'area': [0, -39.68, 70.4, 39.68]"
#define CLOCKWISE_ANCHORS(area)                                                                   \
    "'clockwise': true, 'anchors': [{'size': [0.6, 0.8, 1.73], 'bottom': -0.6, " TURNS area "}, " \
    "{'size': [0.6, 1.76, 1.73], 'bottom': -0.6, " TURNS area                                     \
    "}, {'size': [1.6, 3.9, 1.56], 'bottom': -1.78, " TURNS area "}]"
#define MASKED                                                                                                \
    "'describe': ['xyz', 'extra', 'from_mean', 'xy_from_center'], 'overflow': 'end_scan', 'anchor_mask': 1, " \
    "'clockwise': true, 'direction_rule': 'sign', 'max_iou': 0.5, 'hull_margin': 1, "

static const struct {
    const char *name, *base, *settings;
} PRESETS[] = {
    {"second-car", NULL,
     "{" KITTI MASKED "'classes': ['Car'], 'max_points': 100, 'max_pillars': 12000, "
     "'anchors': [{'size': [1.6, 3.9, 1.56], 'bottom': -1.78, " TURNS "}], 'min_score': 0.05, 'candidates': 1000, "
     "'max_boxes': 300, 'bottom_range': [0, -39.68, -5, 69.12, 39.68, 5]}"},
    {"second-ped-cycle", "second-car",
     "{'classes': ['Cyclist', 'Pedestrian'], 'range': [0, -19.84, -2.5, 47.36, 19.84, 0.5], "
     "'pillar_size': [0.16, 0.16, 3], 'strides': [1, 2, 2], 'bottom_range': [0, -19.84, -2.5, 47.36, 19.84, 0.5], "
     "'anchors': [{'size': [0.6, 1.76, 1.73], 'bottom': -1.465, " TURNS
     "}, {'size': [0.6, 0.8, 1.73], 'bottom': -1.465, " TURNS "}]}"},
    {"mmdet3d-kitti", NULL,
     "{" KITTI THREE_CLASSES "'open_range': true, 'describe': ['from_center', 'extra', 'from_mean', 'from_center'], "
     "'direction_offset': -1.5707963267948966, 'max_boxes': 50, 'anchors': [{'size': [0.8, 0.6, 1.73], 'bottom': "
     "-0.6, " TURNS "}, "
     "{'size': [1.76, 0.6, 1.73], 'bottom': -0.6, " TURNS "}, {'size': [3.9, 1.6, 1.56], 'bottom': -1.78, " TURNS
     "}]}"},
    {"mmdet3d-kitti-car", "mmdet3d-kitti",
     "{'classes': ['Car'], 'anchors': [{'size': [3.9, 1.6, 1.56], 'bottom': -1.78, " TURNS "}]}"},
    {"mmdet3d-centerpoint", NULL,
     "{'classes': ['car', 'truck', 'construction_vehicle', 'bus', 'trailer', 'barrier', 'motorcycle', 'bicycle', "
     "'pedestrian', 'traffic_cone'], 'tasks': [1, 2, 2, 1, 2, 2], 'fields': ['x', 'y', 'z', 'intensity', 'age'], "
     "'intensity': 'byte', 'sweeps': 10, 'range': [-51.2, -51.2, -5, 51.2, 51.2, 3], 'pillar_size': [0.2, 0.2, 8], "
     "'sensor_height': 1.84, 'max_points': 20, 'max_pillars': 40000, 'describe': ['xyz', 'extra', 'from_mean', "
     "'from_center'], "
     "'encoder_widths': [64], 'layers': [3, 5, 5], 'strides': [2, 2, 2], 'widths': [64, 128, 256], "
     "'upsample_strides': [0.5, 1, 2], 'upsample_widths': [128, 128, 128], 'conv_for_no_stride': true, "
     "'head_width': 64, 'head_kernel': 3, 'velocity': true, 'pick': 'each', 'min_score': 0.1, 'candidates': 500, "
     "'center_range': [-61.2, -61.2, -10, 61.2, 61.2, 10], 'max_iou': 0.2, 'max_boxes': 83}"},
    {"open3d-kitti", NULL,
     "{" KITTI THREE_CLASSES "'overflow': 'lowest_cells', 'reciprocal': true, 'anchor_placement': 'edges', "
     "'describe': ['xyz', 'extra', 'from_mean', 'xy_from_center'], 'limit_offset': 1, " CLOCKWISE_ANCHORS(
         OPEN3D_AREA) "}"},
    {"zhulf-kitti", NULL,
     "{" KITTI THREE_CLASSES "'open_range': true, 'max_boxes': 50, 'bottom_range': [0, -40, -3, 70.4, 40, 0], "
     "'describe': ['xy_from_center', 'z', 'extra', 'from_mean', 'xy_from_center'], " CLOCKWISE_ANCHORS("") "}"},
    {"autoware-pointpillars", NULL,
     "{" KITTI MASKED "'anchor_placement': 'float_centers', 'classes': ['car'], 'center_origin': [0.1, -39.9], "
     "'min_score': 0.5, 'anchors': [{'size': [1.6, 3.9, 1.56], 'bottom': -1.73, " RIGHT_ANGLE "}]}"},
    {"apollo", NULL,
     "{" MASKED "'classes': ['Car', 'Pedestrian', 'Cyclist'], 'fields': ['x', 'y', 'z', 'intensity', 'age'], "
     "'anchor_placement': 'float_centers', 'intensity': 'unit', 'sweeps': 1, 'sweep_clearance': 0, 'range': [-74.88, "
     "-74.88, -2, 74.88, 74.88, 4], "
     "'pillar_size': [0.32, 0.32, 6], 'sensor_height': 0, "
     "'max_points': 20, 'max_pillars': 32000, 'min_score': 0.5, 'anchors': [{'size': [2.08, 4.73, 1.77], 'bottom': "
     "-0.0345, " RIGHT_ANGLE "}, "
     "{'size': [0.84, 1.81, 1.77], 'bottom': -0.1188, " RIGHT_ANGLE
     "}, {'size': [0.84, 0.91, 1.74], 'bottom': 0, " RIGHT_ANGLE "}]}"},
    {"nvidia-pointpillars", NULL,
     "{" KITTI "'classes': ['Car', 'Pedestrian', 'Cyclist'], "
     "'describe': ['xyz', 'extra', 'from_mean', 'from_center'], 'anchor_placement': 'edges', 'direction_offset': "
     "0.78539, "
     "'min_score': 0.1, 'max_iou': 0.01, 'anchors': [{'size': [3.9, 1.6, 1.56], 'bottom': -1.78, " TURNS "}, "
     "{'size': [0.8, 0.6, 1.73], 'bottom': -0.6, " TURNS "}, {'size': [1.76, 0.6, 1.73], 'bottom': -0.6, " TURNS "}]}"},
    {"autoware-centerpoint", NULL,
     "{'classes': ['CAR', 'TRUCK', 'BUS', 'BICYCLE', 'PEDESTRIAN'], 'tasks': [5], 'fields': ['x', 'y', 'z', 'age'], "
     "'intensity': 'raw', 'sweeps': 2, 'sweep_clearance': 0, 'range': [-76.8, -76.8, -4, 76.8, 76.8, 6], "
     "'pillar_size': [0.32, 0.32, 10], "
     "'max_points': 32, 'max_pillars': 40000, 'describe': ['xyz', 'extra', 'from_mean', 'xy_from_center'], "
     "'clockwise': true, 'velocity': true, 'min_score': 0.35, 'min_rotation_norm': [0.3, 0.3, 0.3, 0.3, 0], "
     "'min_distance': [0.5], 'max_iou': 0.1, 'overlap_exempt': 'PEDESTRIAN'}"},
};

static const sps_dialect DIALECTS[] = {
    {"second-car second-ped-cycle",
     "rpn.conv_box.weight",
     {"voxel_feature_extractor"},
     "rpn",
     "rpn.block",
     "rpn.deconv",
     1,
     1,
     "rpn",
     "conv_box"},
    {"mmdet3d-kitti mmdet3d-kitti-car open3d-kitti",
     "bbox_head.conv_reg.weight",
     {"voxel_encoder"},
     "neck",
     "backbone.blocks.",
     "neck.deblocks.",
     0,
     0,
     "bbox_head",
     "conv_reg"},
    {"mmdet3d-centerpoint",
     "pts_backbone.blocks.0.0.weight",
     {"pts_voxel_encoder"},
     "pts_neck",
     "pts_backbone.blocks.",
     "pts_neck.deblocks.",
     0,
     0,
     "pts_bbox_head",
     "conv_reg"},
    {"zhulf-kitti",
     "backbone.multi_blocks.0.0.weight",
     {"pillar_encoder", "conv", "bn"},
     "neck",
     "backbone.multi_blocks.",
     "neck.decoder_blocks.",
     0,
     0,
     "head",
     "conv_reg"},
};

const sps_dialect *sps_dialect_of(const sps_weights *tensors) {
    for (int i = 0; i < SPS_COUNT(DIALECTS); i++)
        if (sps_weights_find(tensors, DIALECTS[i].evidence))
            return &DIALECTS[i];
    return NULL;
}

static sps_status apply_preset(const char *name, json_t *settings, sps_error *err) {
    char known[SPS_COUNT(PRESETS) * 32] = "";
    for (int i = 0; i < SPS_COUNT(PRESETS); i++) {
        sps_append(known, sizeof known, "%s%s", i ? ", " : "", PRESETS[i].name);
        if (strcasecmp(name, PRESETS[i].name) != 0)
            continue;
        if (PRESETS[i].base)
            SPS_TRY(apply_preset(PRESETS[i].base, settings, err));
        return SPS_ALLOCATED(json_object_update_new(settings, sps_json_quoted(PRESETS[i].settings)) == 0, err);
    }
    return sps_invalid(err, "no detector has the preset \"%s\"; there are %s", name, known);
}

sps_status sps_detector_settings(const char *preset, json_t *config, json_t **settings, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*settings = json_object(), err));
    SPS_TRY(sps_json_only_keys(config, KEYS, err));
    if (preset && json_object_get(config, "preset"))
        return sps_invalid(err, "names a preset, and --preset is given too");
    SPS_TRY(SPS_OPTIONAL(sps_json_string, config, "preset", &preset, err));
    if (preset)
        SPS_TRY(apply_preset(preset, *settings, err));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (config, key, value) {
        if (json_is_null(value))
            json_object_del(*settings, key);
        else
            SPS_TRY(SPS_ALLOCATED(json_object_set(*settings, key, value) == 0, err));
    }
    return SPS_OK;
}
