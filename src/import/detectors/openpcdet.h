/* OpenPCDet's dialect: from its config to a model description. */
#ifndef SPS_IMPORT_DETECTORS_OPENPCDET_H
#define SPS_IMPORT_DETECTORS_OPENPCDET_H

#include "import/detectors/parts.h"

sps_status sps_openpcdet_describe(const json_t *config, const sps_weights *tensors, json_t **description,
                                  sps_error *err);

#define SPS_OPENPCDET_ENCODERS "PillarVFE DynPillarVFE MeanVFE"
typedef enum { SPS_PILLAR_VFE, SPS_DYNAMIC_VFE, SPS_MEAN_VFE } sps_openpcdet_encoder;

sps_status sps_openpcdet_data(sps_detector *model, const json_t *section, sps_openpcdet_encoder encoder,
                              sps_error *err);
sps_detector_section sps_openpcdet_sparse_backbone, sps_openpcdet_center_head;
/* Takes all of MODEL, since the head's nodes also need POST_PROCESSING. */
sps_detector_section sps_openpcdet_anchor_head;

/* NMS_CONFIG */
typedef struct {
    int candidates, boxes;
    double max_iou;
    bool per_class;
} sps_openpcdet_nms;

sps_status sps_openpcdet_read_nms(const json_t *parent, sps_openpcdet_nms *nms, sps_error *err);

#endif
