/* A caller's boxes, in any of their conventions. */
#ifndef SPS_POINTS_UPRIGHT_BOXES_H
#define SPS_POINTS_UPRIGHT_BOXES_H

#include "geometry/boxes.h"
#include "sparsight/point_operators.h"
#include "tensor/call.h"

typedef struct {
    sps_footprint footprint;
    double bottom, top;
} sps_upright_box;

typedef enum { SPS_FOOTPRINTS, SPS_VOLUMES, SPS_CORNERS } sps_box_use;

/* `rows` names their number among the call's dimensions. */
sps_status sps_take_boxes(sps_call *call, const char *rows, const sps_tensor *given, sps_box_convention convention,
                          sps_box_use use, sps_upright_box **boxes);

#endif
