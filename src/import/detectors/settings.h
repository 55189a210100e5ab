/* Pillar detectors described by Sparsight's own settings, which docs/models.md lists. Presets and MMDetection3D's
 * configs are translated to them. */
#ifndef SPS_IMPORT_DETECTORS_SETTINGS_H
#define SPS_IMPORT_DETECTORS_SETTINGS_H

#include "graph/task_settings.h"
#include "import/detectors/parts.h"

/* What a dialect calls its modules. */
typedef struct {
    const char *presets;  /* those that fit, separated by spaces */
    const char *evidence; /* a tensor that only this dialect has */
    sps_encoder encoder;
    const char *output, *block, *upsampler;
    int first_number, first_conv;
    const char *head, *residuals;
} sps_dialect;

/* NULL for OpenPCDet's names, and for unknown ones. */
const sps_dialect *sps_dialect_of(const sps_weights *tensors);

/* Gives the settings of a preset, changed by those of `config`, which may name the preset itself. Both may be NULL. */
sps_status sps_detector_settings(const char *preset, json_t *config, json_t **settings, sps_error *err);
sps_status sps_mmdet3d_settings(const json_t *config, json_t **settings, sps_error *err);

/* The task, and the node that reads the points. */
sps_status sps_settings_pillars(sps_detector *model, const json_t *settings, sps_error *err);
/* The encoder, backbone and heads of a checkpoint, down to the boxes. */
sps_status sps_settings_network(sps_detector *model, const json_t *settings, const sps_dialect *dialect,
                                sps_error *err);

/* Both lead from a head's maps, which `tail` names and hands over, to its boxes. */
sps_status sps_settings_anchor_boxes(sps_detector *model, const json_t *settings, sps_head_tail tail, sps_error *err);
sps_status sps_settings_center_boxes(sps_detector *model, const json_t *settings, size_t task, sps_head_tail tail,
                                     sps_error *err);

#endif
