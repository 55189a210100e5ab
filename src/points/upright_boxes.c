#include "points/upright_boxes.h"

#include <inttypes.h>

static sps_upright_box read_box(const float *v, sps_box_convention convention, sps_box_use use) {
    if (convention == SPS_LIDAR_BOXES)
        return (sps_upright_box){sps_footprint_of(v[0], v[1], v[3], v[4], v[6]), v[2] - 0.5 * v[5], v[2] + 0.5 * v[5]};
    if (use == SPS_VOLUMES)
        return (sps_upright_box){sps_footprint_of(v[0], v[2], v[3], v[5], -v[6]), (double)v[1] - v[4], v[1]};
    if (use == SPS_FOOTPRINTS)
        return (sps_upright_box){sps_footprint_of(v[0], v[1], v[2], v[3], -v[4])};
    return (sps_upright_box){sps_footprint_of(0.5 * v[0] + 0.5 * v[2], 0.5 * v[1] + 0.5 * v[3], (double)v[2] - v[0],
                                              (double)v[3] - v[1], -v[4])};
}

sps_status sps_take_boxes(sps_call *call, const char *rows, const sps_tensor *given, sps_box_convention convention,
                          sps_box_use use, sps_upright_box **boxes) {
    const int columns = convention == SPS_LIDAR_BOXES || use == SPS_VOLUMES ? 7 : 5;
    const float *values = NULL;
    char pattern[2 * SPS_DIM_NAME_SIZE] = "";
    if ((unsigned)convention > SPS_OPEN3D_BOXES)
        return sps_invalid(call->err, "got an unknown convention");
    sps_append(pattern, sizeof pattern, "%s, %d", rows, columns);
    SPS_TRY(sps_take_coordinates(call, rows, given, pattern, &values));
    SPS_TRY(sps_require_finite(call, rows, values, given->shape.dims[0], columns));
    SPS_TRY(SPS_SCRATCH(call, *boxes, given->shape.dims[0]));
    for (int64_t i = 0; i < given->shape.dims[0]; i++) {
        const sps_upright_box box = (*boxes)[i] = read_box(values + i * columns, convention, use);
        if (box.footprint.half_length < 0 || box.footprint.half_width < 0 || box.top < box.bottom)
            return sps_invalid(call->err, "%s: row %" PRId64 " has a negative size", rows, i);
    }
    return SPS_OK;
}
