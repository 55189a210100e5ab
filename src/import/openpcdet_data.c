/* DATA_CONFIG: the points' fields and how they become pillars. */
#include <strings.h>

#include "graph/task_settings.h"
#include "import/openpcdet.h"

static sps_status read_fields(sps_openpcdet *model, const json_t *section, sps_error *err) {
    json_t *used = NULL;
    SPS_TRY(
        sps_json_only_keys(section, "encoding_type used_feature_list src_feature_list filter_sweeps max_sweeps", err));
    SPS_TRY(sps_json_choice(section, "encoding_type", "absolute_coordinates_encoding", NULL, err));
    SPS_TRY(sps_openpcdet_refuse_flag(section, "filter_sweeps", err));
    SPS_TRY(sps_json_string_list(section, "used_feature_list", 3, SPS_MAX_POINT_FEATURES, &used, err));
    json_t *fields = json_pack("[sss]", "x", "y", "z"); /* first, wherever the list has them */
    model->channels = 3;
    for (size_t i = 0; i < json_array_size(used); i++) {
        if (sps_word_index("x y z", json_string_value(json_array_get(used, i))) < 0) {
            sps_builder_append(&model->builder, fields, json_incref(json_array_get(used, i)));
            model->channels++;
        }
    }
    sps_builder_merge(&model->builder, model->builder.task, json_pack("{so}", "fields", fields));
    if ((size_t)model->channels != json_array_size(used))
        return sps_json_mismatch("used_feature_list", used, "each of x, y and z once", err);
    return SPS_OK;
}

static sps_status read_intensity(sps_openpcdet *model, const json_t *section, sps_error *err) {
    static const struct {
        const char *dataset, *convention;
    } KNOWN[] = {
        {"KittiDataset", "unit"}, {"PandasetDataset", "unit"}, {"NuScenesDataset", "byte"}, {"WaymoDataset", "tanh"}};
    const char *dataset = NULL, *convention = "raw";
    SPS_TRY(sps_json_string(section, "DATASET", &dataset, err));
    for (int i = 0; i < SPS_COUNT(KNOWN); i++)
        if (strcasecmp(dataset, KNOWN[i].dataset) == 0)
            convention = KNOWN[i].convention;
    if (json_object_get(section, "INTENSITY_CONVENTION")) {
        SPS_TRY(sps_json_choice(section, "INTENSITY_CONVENTION", SPS_INTENSITY_CONVENTIONS, NULL, err));
        convention = json_string_value(json_object_get(section, "INTENSITY_CONVENTION"));
    }
    sps_builder_merge(&model->builder, model->builder.task, json_pack("{ss}", "intensity", convention));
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
    return sps_within("SEQUENCE_CONFIG",
                      sps_openpcdet_refuse_flag(json_object_get(section, "SEQUENCE_CONFIG"), "ENABLED", err), err);
}

static sps_status add_pillars(sps_openpcdet *model, const json_t *step, const json_t *range, bool clip,
                              sps_error *err) {
    double size[3];
    int max_points = 0, max_pillars = 0;
    json_t *caps = NULL, *voxel_size = json_object_get(step, "VOXEL_SIZE");
    SPS_TRY(sps_json_only_keys(step, "NAME VOXEL_SIZE MAX_POINTS_PER_VOXEL MAX_NUMBER_OF_VOXELS DOUBLE_FLIP", err));
    SPS_TRY(sps_openpcdet_refuse_flag(step, "DOUBLE_FLIP", err));
    SPS_TRY(sps_json_numbers(voxel_size, "VOXEL_SIZE", 3, size, err));
    SPS_TRY(sps_json_int(step, "MAX_POINTS_PER_VOXEL", 1, SPS_MAX_PILLAR_POINTS, &max_points, err));
    SPS_TRY(sps_json_object(step, "MAX_NUMBER_OF_VOXELS", &caps, err));
    SPS_TRY(sps_within("MAX_NUMBER_OF_VOXELS", sps_json_int(caps, "test", 1, INT32_MAX, &max_pillars, err), err));
    SPS_TRY(
        sps_within("POINT_CLOUD_RANGE and VOXEL_SIZE", sps_pillar_extents(model->range, size, model->grid, err), err));
    model->last = sps_name_of("pillars");
    json_t *settings = json_pack("{sO sO sb si si si}", "range", range, "size", voxel_size, "clip_to_range", clip,
                                 "features", model->channels, "max_points", max_points, "max_pillars", max_pillars);
    sps_builder_node(&model->builder, model->last.text, "pillarize", json_array(), settings, json_object());
    return SPS_OK;
}

static sps_status read_processors(sps_openpcdet *model, const json_t *steps, const json_t *range, sps_error *err) {
    enum { CLIP, SHUFFLE, VOXELS };
    bool clip = false;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        int kind = 0;
        SPS_TRY(sps_json_choice(json_array_get(steps, i), "NAME",
                                "mask_points_and_boxes_outside_range shuffle_points transform_points_to_voxels", &kind,
                                err));
        clip |= kind == CLIP;
        if (kind == VOXELS && model->last.text[0])
            return sps_invalid(err, "transform_points_to_voxels occurs twice");
        if (kind == VOXELS)
            SPS_TRY(add_pillars(model, json_array_get(steps, i), range, clip, err));
    }
    return model->last.text[0] ? SPS_OK : sps_invalid(err, "transform_points_to_voxels is missing");
}

sps_status sps_openpcdet_data(sps_openpcdet *model, const json_t *section, sps_error *err) {
    json_t *steps = NULL, *range = json_object_get(section, "POINT_CLOUD_RANGE");
    SPS_TRY(refuse_point_changes(section, err));
    SPS_TRY(read_intensity(model, section, err));
    SPS_TRY(sps_json_numbers(range, "POINT_CLOUD_RANGE", 6, model->range, err));
    SPS_TRY(sps_openpcdet_read(model, section, "POINT_FEATURE_ENCODING", read_fields, err));
    SPS_TRY(sps_json_list(section, "DATA_PROCESSOR", 1, 64, &steps, err));
    return sps_within("DATA_PROCESSOR", read_processors(model, steps, range, err), err);
}
