#include "import/openpcdet.h"

#include "ops/node.h"

sps_status sps_openpcdet_read(sps_openpcdet *model, const json_t *parent, const char *key, sps_openpcdet_section *read,
                              sps_error *err) {
    json_t *section = NULL;
    SPS_TRY(sps_json_object(parent, key, &section, err));
    return sps_within(key, read(model, section, err), err);
}

sps_status sps_openpcdet_flag(const json_t *section, const char *key, bool *value, sps_error *err) {
    const json_t *found = json_object_get(section, key);
    *value = false;
    return !found || json_is_null(found) ? SPS_OK : sps_json_bool(section, key, value, err);
}

sps_status sps_openpcdet_refuse_flag(const json_t *section, const char *key, sps_error *err) {
    bool set = false;
    SPS_TRY(sps_openpcdet_flag(section, key, &set, err));
    return set ? sps_unsupported(err, "%s: True is not implemented", key) : SPS_OK;
}

static sps_status read_network(sps_openpcdet *model, const json_t *section, sps_error *err) {
    SPS_TRY(sps_json_only_keys(section, "NAME VFE MAP_TO_BEV BACKBONE_2D DENSE_HEAD POST_PROCESSING", err));
    SPS_TRY(sps_openpcdet_read(model, section, "VFE", sps_openpcdet_encoder, err));
    SPS_TRY(sps_openpcdet_read(model, section, "MAP_TO_BEV", sps_openpcdet_scatter, err));
    SPS_TRY(sps_openpcdet_read(model, section, "BACKBONE_2D", sps_openpcdet_backbone, err));
    return sps_openpcdet_head(model, section, err);
}

static sps_status check_detector(sps_openpcdet *model, const json_t *section, sps_error *err) {
    (void)model;
    return sps_json_choice(section, "NAME", "PointPillar", NULL, err);
}

static sps_status translate(sps_openpcdet *model, const json_t *config, sps_error *err) {
    SPS_TRY(sps_openpcdet_read(model, config, "MODEL", check_detector, err));
    SPS_TRY(sps_json_string_list(config, "CLASS_NAMES", 1, SPS_MAX_CHANNELS, &model->classes, err));
    SPS_TRY(sps_openpcdet_read(model, config, "DATA_CONFIG", sps_openpcdet_data, err));
    return sps_openpcdet_read(model, config, "MODEL", read_network, err);
}

sps_status sps_openpcdet_describe(const json_t *config, json_t **description, sps_error *err) {
    sps_openpcdet model = {.builder = {.task = json_pack("{ss}", "type", "detect"), .nodes = json_array()}};
    return sps_builder_finish(&model.builder, translate(&model, config, err), description, err);
}
