/* DATA_CONFIG: the points' fields and how they become pillars or voxels. */
#include <string.h>

#include "graph/task_settings.h"
#include "import/detectors/openpcdet.h"
#include "sparsight/sweeps.h"

static sps_status read_fields(sps_detector *model, const json_t *section, sps_error *err) {
    json_t *used = NULL;
    SPS_TRY(
        sps_json_only_keys(section, "encoding_type used_feature_list src_feature_list filter_sweeps max_sweeps", err));
    SPS_TRY(sps_json_choice(section, "encoding_type", "absolute_coordinates_encoding", NULL, err));
    SPS_TRY(sps_refuse_flag(section, "filter_sweeps", err));
    SPS_TRY(sps_json_string_list(section, "used_feature_list", 3, SPS_MAX_POINT_FEATURES, &used, err));
    json_t *fields = json_pack("[sss]", "x", "y", "z"); /* first, wherever the list has them */
    model->channels = 3;
    for (size_t i = 0; i < json_array_size(used); i++) {
        if (sps_word_index("x y z", json_string_value(json_array_get(used, i))) < 0) {
            const char *name = json_string_value(json_array_get(used, i));
            const bool is_age = strcmp(name, "timestamp") == 0 && json_object_get(model->builder.task, "sweeps");
            sps_builder_append(&model->builder, fields, json_string(is_age ? "age" : name));
            model->channels++;
        }
    }
    sps_builder_merge(&model->builder, model->builder.task, json_pack("{so}", "fields", fields));
    if ((size_t)model->channels != json_array_size(used))
        return sps_json_mismatch("used_feature_list", used, "each of x, y and z once", err);
    return SPS_OK;
}

static sps_status read_sensor(sps_detector *model, const json_t *section, sps_error *err) {
    const char *dataset = NULL;
    SPS_TRY(sps_json_string(section, "DATASET", &dataset, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, section, "INTENSITY_CONVENTION", SPS_INTENSITY_CONVENTIONS, NULL, err));
    sps_builder_merge(&model->builder, model->builder.task, sps_dataset_settings(dataset));
    sps_builder_merge(&model->builder, model->builder.task,
                      json_pack("{sO* sO*}", "intensity", json_object_get(section, "INTENSITY_CONVENTION"),
                                "sensor_height", json_object_get(section, "SENSOR_HEIGHT")));
    return SPS_OK;
}

/* Settings of the data sets, and of well-known forks, that change the points which the network sees. */
static sps_status refuse_point_changes(const json_t *section, sps_error *err) {
    static const char *const KEYS[] = {"POINTS_TANH_DIM", "POINT_PAINTING", "SHIFT_COOR"};
    for (int i = 0; i < SPS_COUNT(KEYS); i++) {
        const json_t *value = json_object_get(section, KEYS[i]);
        if (value && !json_is_null(value) && !json_is_false(value))
            return sps_unsupported(err, "the setting %s is not implemented", KEYS[i]);
    }
    return sps_within("SEQUENCE_CONFIG", sps_refuse_flag(json_object_get(section, "SEQUENCE_CONFIG"), "ENABLED", err),
                      err);
}

static sps_status read_caps(const json_t *step, int *max_points, int *max_cells, sps_error *err) {
    json_t *caps = NULL;
    SPS_TRY(sps_json_int(step, "MAX_POINTS_PER_VOXEL", 1, SPS_MAX_PILLAR_POINTS, max_points, err));
    SPS_TRY(sps_json_object(step, "MAX_NUMBER_OF_VOXELS", &caps, err));
    return sps_within("MAX_NUMBER_OF_VOXELS", sps_json_int(caps, "test", 1, INT32_MAX, max_cells, err), err);
}

static sps_status add_source(sps_detector *model, const json_t *step, const json_t *range, bool clip,
                             sps_openpcdet_encoder encoder, sps_error *err) {
    const bool has_voxels = encoder == SPS_MEAN_VFE;
    int max_points = SPS_MAX_PILLAR_POINTS, max_cells = INT32_MAX;
    json_t *size = json_object_get(step, "VOXEL_SIZE");
    SPS_TRY(sps_json_only_keys(step, "NAME VOXEL_SIZE MAX_POINTS_PER_VOXEL MAX_NUMBER_OF_VOXELS DOUBLE_FLIP", err));
    SPS_TRY(sps_refuse_flag(step, "DOUBLE_FLIP", err));
    SPS_TRY(sps_json_numbers(size, "VOXEL_SIZE", 3, model->size, err));
    if (encoder != SPS_DYNAMIC_VFE)
        SPS_TRY(read_caps(step, &max_points, &max_cells, err));
    SPS_TRY(sps_within(
        "POINT_CLOUD_RANGE and VOXEL_SIZE",
        sps_grid_extents(model->range, model->size, has_voxels ? SPS_MAX_GRID_DEPTH - 1 : 1, model->grid, err), err));
    json_t *settings =
        json_pack("{sO sO sb si si si}", "range", range, "size", size, "clip_to_range", clip, "features",
                  model->channels, "max_points", max_points, has_voxels ? "max_voxels" : "max_pillars", max_cells);
    if (encoder == SPS_DYNAMIC_VFE)
        sps_builder_merge(&model->builder, settings, json_pack("{sb}", "any_height", true));
    if (has_voxels) /* the sparse backbones add a layer on top */
        sps_builder_merge(&model->builder, settings, json_pack("{si}", "depth", ++model->grid[2]));
    model->last = sps_name_of(has_voxels ? "voxels" : "pillars");
    sps_builder_node(&model->builder, model->last.text, has_voxels ? "voxelize" : "pillarize", json_array(), settings,
                     json_object());
    return SPS_OK;
}

static sps_status read_processors(sps_detector *model, const json_t *steps, const json_t *range,
                                  sps_openpcdet_encoder encoder, sps_error *err) {
    enum { CLIP, SHUFFLE, VOXELS };
    bool clip = false;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        int kind = 0;
        SPS_TRY(sps_json_choice(json_array_get(steps, i), "NAME",
                                "mask_points_and_boxes_outside_range shuffle_points transform_points_to_voxels "
                                "transform_points_to_voxels_placeholder",
                                &kind, err));
        clip |= kind == CLIP;
        if (kind >= VOXELS && model->last.text[0])
            return sps_invalid(err, "transform_points_to_voxels occurs twice");
        if (kind >= VOXELS)
            SPS_TRY(add_source(model, json_array_get(steps, i), range, clip, encoder, err));
    }
    return model->last.text[0] ? SPS_OK : sps_invalid(err, "transform_points_to_voxels is missing");
}

/* With sweeps, the field "timestamp" holds a point's age. */
static sps_status read_sweeps(sps_detector *model, const json_t *section, sps_error *err) {
    const json_t *used = json_object_get(json_object_get(section, "POINT_FEATURE_ENCODING"), "used_feature_list");
    int sweeps = 0;
    SPS_TRY(SPS_OPTIONAL(sps_json_int, section, "MAX_SWEEPS", 1, SPS_MAX_SWEEPS, &sweeps, err));
    bool has_time = false;
    for (size_t i = 0; i < json_array_size(used); i++)
        has_time |= json_is_string(json_array_get(used, i)) &&
                    strcmp(json_string_value(json_array_get(used, i)), "timestamp") == 0;
    if (sweeps > 1 || (sweeps && has_time))
        sps_builder_merge(&model->builder, model->builder.task, json_pack("{si}", "sweeps", sweeps));
    return SPS_OK;
}

sps_status sps_openpcdet_data(sps_detector *model, const json_t *section, sps_openpcdet_encoder encoder,
                              sps_error *err) {
    json_t *steps = NULL, *range = json_object_get(section, "POINT_CLOUD_RANGE");
    SPS_TRY(refuse_point_changes(section, err));
    SPS_TRY(read_sensor(model, section, err));
    SPS_TRY(read_sweeps(model, section, err));
    SPS_TRY(sps_json_numbers(range, "POINT_CLOUD_RANGE", 6, model->range, err));
    SPS_TRY(sps_detector_read(model, section, "POINT_FEATURE_ENCODING", read_fields, err));
    SPS_TRY(sps_json_list(section, "DATA_PROCESSOR", 1, 64, &steps, err));
    return sps_within("DATA_PROCESSOR", read_processors(model, steps, range, encoder, err), err);
}
