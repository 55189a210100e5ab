/* The order of MODEL's sections, and those between the points and the head. */
#include "import/detectors/openpcdet.h"

#include <string.h>

#include "ops/anchors.h"

static sps_status read_encoder(sps_detector *model, const json_t *section, sps_error *err) {
    bool distance = false, absolute = false;
    int kind = 0;
    SPS_TRY(sps_json_choice(section, "NAME", SPS_OPENPCDET_ENCODERS, &kind, err));
    if (kind == SPS_MEAN_VFE)
        return sps_json_only_keys(section, "NAME", err);
    sps_encoder encoder = {"vfe", .is_padded = kind == SPS_PILLAR_VFE};
    SPS_TRY(sps_json_only_keys(section, "NAME WITH_DISTANCE USE_ABSLOTE_XYZ USE_NORM NUM_FILTERS", err));
    SPS_TRY(sps_json_bool(section, "WITH_DISTANCE", &distance, err));
    SPS_TRY(sps_json_bool(section, "USE_ABSLOTE_XYZ", &absolute, err));
    SPS_TRY(sps_json_bool(section, "USE_NORM", &encoder.has_norm, err));
    encoder.describe = json_pack("[s* sss s*]", absolute ? "xyz" : NULL, "extra", "from_mean", "from_center",
                                 distance ? "distance" : NULL);
    return sps_add_encoder(model, encoder, section, "NUM_FILTERS", err);
}

static sps_status read_scatter(sps_detector *model, const json_t *section, sps_error *err) {
    const bool has_voxels = strcmp(model->last.text, "vfe") != 0;
    SPS_TRY(sps_json_choice(section, "NAME", has_voxels ? "HeightCompression" : "PointPillarScatter", NULL, err));
    SPS_TRY(sps_json_only_keys(section, "NAME NUM_BEV_FEATURES", err));
    if (has_voxels)
        model->last = sps_add_step(model, sps_name_of("map_to_bev"), "flatten_voxels", model->last, json_object());
    const int channels = model->channels * model->grid[2];
    return sps_json_int(section, "NUM_BEV_FEATURES", channels, channels, &model->channels, err);
}

static sps_status read_backbone(sps_detector *model, const json_t *section, sps_error *err) {
    static const sps_backbone_names NAMES = {"LAYER_NUMS",       "LAYER_STRIDES",        "NUM_FILTERS",
                                             "UPSAMPLE_STRIDES", "NUM_UPSAMPLE_FILTERS", "USE_CONV_FOR_NO_STRIDE",
                                             "backbone_2d",      "backbone_2d.blocks.",  "backbone_2d.deblocks.",
                                             .first_conv = 1};
    SPS_TRY(sps_json_choice(section, "NAME", "BaseBEVBackbone", NULL, err));
    SPS_TRY(sps_json_only_keys(
        section,
        "NAME LAYER_NUMS LAYER_STRIDES NUM_FILTERS UPSAMPLE_STRIDES NUM_UPSAMPLE_FILTERS USE_CONV_FOR_NO_STRIDE", err));
    return sps_add_backbone(model, section, &NAMES, err);
}

static sps_status read_nms(const json_t *section, sps_openpcdet_nms *nms, sps_error *err) {
    SPS_TRY(sps_json_only_keys(section, "MULTI_CLASSES_NMS NMS_TYPE NMS_THRESH NMS_PRE_MAXSIZE NMS_POST_MAXSIZE", err));
    SPS_TRY(sps_read_flag(section, "MULTI_CLASSES_NMS", &nms->per_class, err));
    SPS_TRY(sps_json_choice(section, "NMS_TYPE", "nms_gpu", NULL, err));
    SPS_TRY(sps_json_number(section, "NMS_THRESH", 0, 1, &nms->max_iou, err));
    SPS_TRY(sps_json_int(section, "NMS_PRE_MAXSIZE", 1, SPS_MAX_CANDIDATES, &nms->candidates, err));
    return sps_json_int(section, "NMS_POST_MAXSIZE", 1, INT32_MAX, &nms->boxes, err);
}

sps_status sps_openpcdet_read_nms(const json_t *parent, sps_openpcdet_nms *nms, sps_error *err) {
    json_t *section = NULL;
    *nms = (sps_openpcdet_nms){0};
    SPS_TRY(sps_json_object(parent, "NMS_CONFIG", &section, err));
    return sps_within("NMS_CONFIG", read_nms(section, nms, err), err);
}

static sps_status read_network(sps_detector *model, const json_t *section, sps_error *err) {
    const bool has_voxels = strcmp(model->last.text, "voxels") == 0;
    SPS_TRY(sps_json_only_keys(section,
                               has_voxels ? "NAME VFE BACKBONE_3D MAP_TO_BEV BACKBONE_2D DENSE_HEAD POST_PROCESSING"
                                          : "NAME VFE MAP_TO_BEV BACKBONE_2D DENSE_HEAD POST_PROCESSING",
                               err));
    SPS_TRY(sps_detector_read(model, section, "VFE", read_encoder, err));
    if (has_voxels)
        SPS_TRY(sps_detector_read(model, section, "BACKBONE_3D", sps_openpcdet_sparse_backbone, err));
    SPS_TRY(sps_detector_read(model, section, "MAP_TO_BEV", read_scatter, err));
    SPS_TRY(sps_detector_read(model, section, "BACKBONE_2D", read_backbone, err));
    if (strcmp(json_string_value(json_object_get(section, "NAME")), "CenterPoint") == 0)
        return sps_detector_read(model, section, "DENSE_HEAD", sps_openpcdet_center_head, err);
    return sps_openpcdet_anchor_head(model, section, err);
}

/* The encoder decides how the points are read, so it comes before the data. */
static sps_status find_encoder(const json_t *section, int *encoder, sps_error *err) {
    json_t *vfe = NULL;
    SPS_TRY(sps_json_choice(section, "NAME", "PointPillar SECONDNet CenterPoint", NULL, err));
    SPS_TRY(sps_json_object(section, "VFE", &vfe, err));
    return sps_within("VFE", sps_json_choice(vfe, "NAME", SPS_OPENPCDET_ENCODERS, encoder, err), err);
}

static sps_status translate(sps_detector *model, const json_t *config, sps_error *err) {
    json_t *section = NULL;
    int encoder = 0;
    SPS_TRY(sps_json_object(config, "MODEL", &section, err));
    SPS_TRY(sps_within("MODEL", find_encoder(section, &encoder, err), err));
    SPS_TRY(sps_json_string_list(config, "CLASS_NAMES", 1, SPS_MAX_CLASSES, &model->classes, err));
    sps_builder_merge(&model->builder, model->builder.task, json_pack("{sO}", "classes", model->classes));
    SPS_TRY(sps_json_object(config, "DATA_CONFIG", &section, err));
    SPS_TRY(sps_within("DATA_CONFIG", sps_openpcdet_data(model, section, (sps_openpcdet_encoder)encoder, err), err));
    return sps_detector_read(model, config, "MODEL", read_network, err);
}

sps_status sps_openpcdet_describe(const json_t *config, const sps_weights *tensors, json_t **description,
                                  sps_error *err) {
    sps_detector model = sps_detector_begin(tensors);
    return sps_builder_finish(&model.builder, translate(&model, config, err), description, err);
}
