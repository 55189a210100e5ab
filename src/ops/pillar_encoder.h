/* The params of pillar_encoder. */
#ifndef SPS_OPS_PILLAR_ENCODER_H
#define SPS_OPS_PILLAR_ENCODER_H

#include "ops/description.h"
#include "ops/slot_pooling.h"

enum { SPS_MAX_ENCODER_LAYERS = 4 };

typedef struct {
    sps_description description;
    sps_linear layers[SPS_MAX_ENCODER_LAYERS];
    int layer_count;
    sps_slot_pooling slots;
} sps_encoder;

#endif
