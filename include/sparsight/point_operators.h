/* Operators on ragged batches of points and boxes, with Open3D's results. docs/operators.md has the details. */
#ifndef SPARSIGHT_POINT_OPERATORS_H
#define SPARSIGHT_POINT_OPERATORS_H

#include "sparsight/arrays.h"

SPS_BEGIN_DECLS

typedef struct {
    sps_tensor size, min, max;      /* [axes] each */
    int64_t max_points, max_voxels; /* for each voxel and each sample; 0 for no cap */
} sps_voxel_grid;

/* Groups points [n, 1 to 8 axes] by voxel, and drops those outside the range. Gives int32 [voxels, axes] coordinates,
 * the last axis slowest; int32 indices of their points; int64 splits of those by voxel; and of the voxels by sample. */
SPS_API sps_status sps_voxelize(const sps_ragged *points, const sps_voxel_grid *grid, int threads, sps_arrays *results,
                                sps_error *err);

/* SPS_POOL_MAX is for features, and as in Open3D never below zero. SPS_POOL_CENTER is for positions. */
typedef enum { SPS_POOL_AVERAGE, SPS_POOL_NEAREST, SPS_POOL_MAX, SPS_POOL_CENTER } sps_pooling;

/* Gives a position and a row of features [n, channels] for each occupied voxel, and int64 splits by sample. */
SPS_API sps_status sps_voxel_pooling(const sps_ragged *points, const sps_tensor *features, float size,
                                     sps_pooling position_fn, sps_pooling feature_fn, int threads, sps_arrays *results,
                                     sps_error *err);

/* Gives each occupied cell's mean point and mean features, int64 splits by sample, and each cell's commonest int32
 * label [n], the lowest of equals. Features and labels may be absent, and are then empty. */
SPS_API sps_status sps_grid_subsample(const sps_ragged *points, const sps_tensor *features, const sps_tensor *labels,
                                      float size, int threads, sps_arrays *results, sps_error *err);

/* Gives [queries, channels]: the rows of features [n, channels] that indices [queries, k] name, times their weights.
 * The index -1 adds nothing. */
SPS_API sps_status sps_interpolate(const sps_tensor *features, const sps_tensor *indices, const sps_tensor *weights,
                                   int threads, sps_arrays *results, sps_error *err);

/* From each query's points to each point's queries, in rising order. Gives int32 indices, int64 splits, and the rows of
 * `attributes`, which may be absent, in the new order. */
SPS_API sps_status sps_invert_neighbors(int64_t points, const sps_ragged *neighbors, const sps_tensor *attributes,
                                        int threads, sps_arrays *results, sps_error *err);

/* Gives the sum of each item's rows: as float32, float64, int32 or int64 if they are, and else as float32 or int64. */
SPS_API sps_status sps_ragged_sum(const sps_ragged *ragged, int threads, sps_arrays *results, sps_error *err);

/* Gives [items, columns, ...] of the values' type: each item's first rows, and then `filler`, one number or one row. */
SPS_API sps_status sps_ragged_to_dense(const sps_ragged *ragged, int64_t columns, const sps_tensor *filler, int threads,
                                       sps_arrays *results, sps_error *err);

typedef enum { SPS_BALL_TO_CUBE_RADIAL, SPS_BALL_TO_CUBE_VOLUME_PRESERVING, SPS_IDENTITY } sps_filter_mapping;
typedef enum { SPS_LINEAR_FILTER, SPS_LINEAR_BORDER_FILTER, SPS_NEAREST_FILTER } sps_filter_interpolation;

typedef struct {
    sps_tensor filters;                     /* [z, y, x, in, out] */
    sps_tensor in_positions, out_positions; /* [inputs, 3], [outputs, 3] */
    sps_tensor features;                    /* [inputs, in] */
    sps_ragged neighbors;                   /* each output's inputs */
    sps_tensor extents;                     /* [1 or outputs, 1 or 3]; if transposed, [1 or inputs, 1 or 3] */
    sps_tensor offset, in_importance, out_importance, neighbor_importance; /* optional */
    sps_filter_mapping mapping;
    sps_filter_interpolation interpolation;
    bool align_corners, normalize, transposed;
} sps_continuous_layer;

/* Gives [outputs, out]. */
SPS_API sps_status sps_continuous_conv(const sps_continuous_layer *layer, int threads, sps_arrays *results,
                                       sps_error *err);

/* A box in the LiDAR's convention is x, y, z, length, width, height and yaw, as detections are. Open3D's turn
 * clockwise: from above    x, z, size along x, size along z, angle in 3D         x, the largest y, z, sizes along x, y
 * and z, angle to suppress   x0, y0, x1, y1, angle */
typedef enum { SPS_LIDAR_BOXES, SPS_OPEN3D_BOXES } sps_box_convention;

/* Gives [a, b] intersections over unions, of the footprints or of the volumes. */
SPS_API sps_status sps_box_iou(const sps_tensor *a, const sps_tensor *b, sps_box_convention convention, bool in_3d,
                               int threads, sps_arrays *results, sps_error *err);
/* Gives the int32 indices of the boxes that no better, kept one of their sample overlaps from above by more than
 * `max_iou`, by falling score; and int64 splits by sample. */
SPS_API sps_status sps_suppress_boxes(const sps_ragged *boxes, const sps_tensor *scores, sps_box_convention convention,
                                      double max_iou, int threads, sps_arrays *results, sps_error *err);
/* Boxes are in the LiDAR's convention, and include their faces. Gives rising int32 indices of points, and int64 splits
 * by box. */
SPS_API sps_status sps_points_in_boxes(const sps_ragged *points, const sps_ragged *boxes, int threads,
                                       sps_arrays *results, sps_error *err);

SPS_END_DECLS

#endif
