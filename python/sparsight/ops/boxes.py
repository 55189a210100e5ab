"""Rotated boxes.

In the convention "lidar", a box is x, y, z, length, width, height and yaw, as `Boxes.to_array` gives it. "open3d" takes
the columns of Open3D's function of the same name. Seven columns fit both, so there is no default.
"""

from typing import Literal

import numpy as np

from .. import _core
from .._arrays import Array, ArrayLike, as_array, choice
from .ragged import Ragged

Convention = Literal["lidar", "open3d"]
CONVENTIONS = "lidar", "open3d"


def iou_bev(a: ArrayLike, b: ArrayLike, *, convention: Convention, threads: int = 0) -> Array:
    """[a, b], of the footprints."""
    return np.asarray(_core.box_iou(a, b, choice("convention", convention, CONVENTIONS), False, threads)[0])


def iou_3d(a: ArrayLike, b: ArrayLike, *, convention: Convention, threads: int = 0) -> Array:
    """[a, b], of the volumes."""
    return np.asarray(_core.box_iou(a, b, choice("convention", convention, CONVENTIONS), True, threads)[0])


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    max_iou: float,
    *,
    convention: Convention,
    splits: ArrayLike = None,
    threads: int = 0,
) -> Ragged:
    """Each sample's boxes that stay, by falling score."""
    kind = choice("convention", convention, CONVENTIONS)
    return Ragged(*_core.suppress_boxes(boxes, splits, scores, max_iou, kind, threads))


def points_in_boxes(
    points: ArrayLike, boxes: ArrayLike, *, splits: ArrayLike = None, box_splits: ArrayLike = None, threads: int = 0
) -> Ragged:
    """Each box's points, in rising order. The convention is "lidar"."""
    return Ragged(*_core.points_in_boxes(points, splits, boxes, box_splits, threads))


def anchor_mask(
    occupied: ArrayLike, rects: ArrayLike, origin: ArrayLike, pillar_size: ArrayLike, threshold: int = 1
) -> Array:
    """Which rectangles (x0, y0, x1, y1) cover more pillars of the [y, x] grid than the threshold."""
    corners = as_array(rects).astype("f", copy=False)
    (x, y), (width, height), mask = as_array(origin), as_array(pillar_size), np.empty(len(corners), bool)
    _core.anchor_mask(mask, as_array(occupied).astype(bool, copy=False), corners, x, y, width, height, threshold)
    return mask
