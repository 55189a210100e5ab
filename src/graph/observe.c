#include "graph/observe.h"

#include <string.h>

#include "geometry/voxels.h"

static sps_status show_grid(sps_value_type type, const sps_value *grid, sps_arena *arena, sps_tensor *shown,
                            sps_error *err) {
    float *row = NULL;
    const sps_shape shape = SPS_SHAPE(1, type.height, type.width, type.channels);
    SPS_TRY(SPS_RESERVE(arena, row, sps_shape_count(shape), err));
    const sps_tensor dense = sps_tensor_view(row, SPS_F32, shape);
    for (int y = 0; y < type.height; y++)
        for (int x = 0; x < type.width; x++, row += type.channels)
            memcpy(row, sps_grid_row(grid, y, x), (size_t)type.channels * sizeof *row);
    SPS_TRY(sps_tensor_transpose(&dense, (const int[]){0, 3, 1, 2}, shown, err));
    shown->layout = SPS_NCHW;
    return SPS_OK;
}

/* Lists are tables of doubles, which hold indices and floats alike without loss. */
static sps_status new_table(int rows, int columns, sps_arena *arena, sps_tensor *shown, double **cells,
                            sps_error *err) {
    SPS_TRY(SPS_RESERVE(arena, *cells, (int64_t)rows * columns, err));
    *shown = sps_tensor_view(*cells, SPS_F64, SPS_SHAPE(rows, columns));
    return SPS_OK;
}

static sps_status show_pillars(const sps_value *pillars, sps_arena *arena, sps_tensor *shown, sps_error *err) {
    const int *starts = pillars->items;
    double *next = NULL;
    SPS_TRY(new_table(starts[pillars->sites.count], 2 + pillars->width, arena, shown, &next, err));
    for (int pillar = 0; pillar < pillars->sites.count; pillar++) {
        sps_cell cell;
        sps_sites_list(&pillars->sites, pillar, 1, &cell);
        for (int row = starts[pillar]; row < starts[pillar + 1]; row++) {
            *next++ = cell.y;
            *next++ = cell.x;
            for (int f = 0; f < pillars->width; f++)
                *next++ = sps_value_row(pillars, row)[f];
        }
    }
    return SPS_OK;
}

static sps_status show_candidates(const sps_value *value, sps_arena *arena, sps_tensor *shown, sps_error *err) {
    double *next = NULL;
    SPS_TRY(new_table(value->item_count, 3, arena, shown, &next, err));
    for (int i = 0; i < value->item_count; i++) {
        const sps_candidate *candidate = (const sps_candidate *)value->items + i;
        *next++ = candidate->anchor;
        *next++ = candidate->score;
        *next++ = candidate->label;
    }
    return SPS_OK;
}

static sps_status show_boxes(const sps_value *value, sps_arena *arena, sps_tensor *shown, sps_error *err) {
    enum { COLUMNS = 9 };

    double *next = NULL;
    SPS_TRY(new_table(value->item_count, COLUMNS, arena, shown, &next, err));
    for (int i = 0; i < value->item_count; i++, next += COLUMNS) {
        const sps_scored_box *box = (const sps_scored_box *)value->items + i;
        const double row[COLUMNS] = {box->center[0], box->center[1], box->center[2], box->size[0], box->size[1],
                                     box->size[2],   box->yaw,       box->score,     box->label};
        memcpy(next, row, sizeof row);
    }
    return SPS_OK;
}

static sps_status show_voxels(sps_value_type type, const sps_value *voxels, sps_arena *arena, sps_tensor *shown,
                              sps_error *err) {
    const sps_value *layout = voxels->layout;
    const sps_column *columns = layout->items;
    double *next = NULL;
    SPS_TRY(new_table(layout->item_count, 3 + type.channels, arena, shown, &next, err));
    for (int column = 0, row = 0; column < layout->sites.count; column++) {
        sps_cell cell;
        sps_sites_list(&layout->sites, column, 1, &cell);
        for (uint64_t bits = columns[column].bits; bits; bits &= bits - 1, row++) {
            *next++ = __builtin_ctzll(bits);
            *next++ = cell.y;
            *next++ = cell.x;
            for (int c = 0; c < type.channels; c++)
                *next++ = sps_value_row(voxels, row)[c];
        }
    }
    return SPS_OK;
}

sps_tensor sps_matrix_view(const sps_node *node, const sps_value *value) {
    const int64_t side = INT64_C(1) << node->type.nodes.depth;
    sps_tensor view =
        sps_tensor_view(value->rows, SPS_F32,
                        node->type.kind == SPS_VALUE_VOXELS
                            ? SPS_SHAPE(value->row_count / (side * side * side), side, side, side, value->width)
                            : SPS_SHAPE(value->row_count, value->width));
    view.shape.dims[view.shape.rank - 1] = node->type.channels;
    return view;
}

sps_status sps_observe(const sps_node *node, const sps_value *value, sps_stage_observer *observer, void *context,
                       sps_error *err) {
    sps_arena arena = {0};
    sps_tensor shown = {0};
    sps_status status = SPS_OK;
    switch (node->type.kind) {
    case SPS_VALUE_PILLARS: status = show_pillars(value, &arena, &shown, err); break;
    case SPS_VALUE_GRID: status = show_grid(node->type, value, &arena, &shown, err); break;
    case SPS_VALUE_CANDIDATES: status = show_candidates(value, &arena, &shown, err); break;
    case SPS_VALUE_BOXES: status = show_boxes(value, &arena, &shown, err); break;
    case SPS_VALUE_SPARSE: status = show_voxels(node->type, value, &arena, &shown, err); break;
    case SPS_VALUE_TENSORS: return SPS_OK;
    case SPS_VALUE_MASK:
        shown =
            sps_tensor_view(value->items, SPS_U8, SPS_SHAPE(node->type.height, node->type.width, node->type.channels));
        break;
    default: shown = sps_matrix_view(node, value); break;
    }
    if (status == SPS_OK)
        status = observer(context, node->name, &shown, err);
    sps_arena_free(&arena);
    return status;
}
