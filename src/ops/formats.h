/* The format in which a layer multiplies: choosing it, and narrowing the weights to it. */
#ifndef SPS_OPS_FORMATS_H
#define SPS_OPS_FORMATS_H

#include "ops/linear.h"

/* Whether each input row is read so often that it is narrowed once, before the products. */
bool sps_narrows_once(const sps_node *node);

/* The fastest that the plan's precision allows, for a layer's own taps or for Winograd's. NULL means floats. */
const sps_narrow_kernels *sps_format_for_taps(const sps_node *node, const sps_planner *planner);
const sps_narrow_kernels *sps_format_for_winograd(const sps_linear *linear, const sps_planner *planner);
/* Whether a 3x3 layer's narrow taps beat Winograd's few but wider products. */
bool sps_taps_beat_winograd(const sps_node *node, const sps_planner *planner);

typedef sps_status sps_float_packer(const sps_linear *linear, const sps_planner *planner, sps_packed_linear *packed,
                                    sps_error *err);

/* Packs a layer as floats, and narrows it unless `narrow` is NULL. */
sps_status sps_pack_in_format(const sps_linear *linear, sps_float_packer *pack, const sps_narrow_kernels *narrow,
                              const sps_planner *planner, sps_packed_linear *packed, sps_error *err);

static inline int sps_format_of(const sps_packed_linear *layer) {
    return layer->narrow ? layer->narrow->format : SPS_IN_FP32;
}

#endif
