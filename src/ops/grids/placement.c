#include "ops/grids/placement.h"

sps_status sps_read_placement(const json_t *settings, sps_placement *placement, sps_error *err) {
    json_t *list = NULL;
    int dims[SPS_MAX_RANK], axes[2];
    SPS_TRY(sps_json_list(settings, "shape", 1, SPS_MAX_RANK, &list, err));
    const int rank = (int)json_array_size(list);
    SPS_TRY(sps_json_ints(settings, "shape", rank, 1, SPS_MAX_GRID_CELLS, dims, err));
    SPS_TRY(sps_json_ints(settings, "axes", 2, -1, rank - 1, axes, err));
    *placement = (sps_placement){{.rank = rank}, axes[0], axes[1]};
    double count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (double)(placement->shape.dims[axis] = dims[axis]);
    return count <= (double)SPS_MAX_GRID_CELLS * SPS_MAX_CHANNELS
               ? SPS_OK
               : sps_json_mismatch("shape", list, "fewer elements", err);
}

sps_tensor sps_placed_view(const sps_placement *placement, const sps_value *value) {
    const ptrdiff_t row = value->width * (ptrdiff_t)sizeof(float);
    sps_tensor view = {value->rows, SPS_F32, .shape = placement->shape};
    ptrdiff_t channel = sizeof(float);
    for (int axis = view.shape.rank - 1; axis >= 0; axis--) {
        if (axis == placement->x_axis || axis == placement->y_axis) {
            view.strides[axis] = axis == placement->x_axis ? row : row * value->sites.width;
        } else {
            view.strides[axis] = channel;
            channel *= view.shape.dims[axis];
        }
    }
    return view;
}
