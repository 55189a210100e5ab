"""Operators on points, boxes and tensors. They take any array, and give NumPy's.

A batch is ragged: the samples' rows follow each other, and `splits` rises from 0 to their number. Without it there is
one sample. Indices count through the whole batch. `threads` is by default all cores, and never changes a result.
"""

from .boxes import anchor_mask, iou_3d, iou_bev, nms, points_in_boxes
from .layers import channel_shuffle, continuous_conv, continuous_conv_transpose, three_interpolate
from .ragged import Ragged, invert_neighbors_list, ragged_to_dense, reduce_subarrays_sum
from .search import (
    Neighbors,
    PointIndex,
    ball_query,
    estimate_normals,
    farthest_point_sampling,
    fixed_radius_search,
    knn_search,
    radius_search,
    three_nn,
)
from .voxels import Pooled, Voxels, grid_subsample, voxel_pooling, voxelize

__all__ = [
    "Neighbors", "PointIndex", "Pooled", "Ragged", "Voxels",
    "anchor_mask", "ball_query", "channel_shuffle", "continuous_conv", "continuous_conv_transpose", "estimate_normals",
    "farthest_point_sampling", "fixed_radius_search", "grid_subsample", "invert_neighbors_list", "iou_3d", "iou_bev",
    "knn_search", "nms", "points_in_boxes", "radius_search", "ragged_to_dense", "reduce_subarrays_sum",
    "three_interpolate", "three_nn", "voxel_pooling", "voxelize",
]  # fmt: skip
