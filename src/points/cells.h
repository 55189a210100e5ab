/* Grouping a batch's points by the cell that each is in. */
#ifndef SPS_POINTS_CELLS_H
#define SPS_POINTS_CELLS_H

#include "tensor/call.h"

enum { SPS_MAX_AXES = 8, SPS_NO_CELL = INT32_MIN };

/* Cells come by sample and then by their coordinates, the last axis slowest. A cell's points keep their order. */
typedef struct {
    int count;
    int32_t *points;
    int32_t *starts;  /* in `points`, for each cell and then the end */
    int64_t *samples; /* splits of the cells */
} sps_cell_groups;

/* `cells` is [points, axes]. A point whose first coordinate is SPS_NO_CELL is left out. */
sps_status sps_group_by_cell(sps_call *call, const int32_t *cells, int axes, sps_splits samples,
                             sps_cell_groups *groups);

#endif
