"""Points by cell. Cells come by sample, and then with the last axis slowest."""

from typing import Literal, NamedTuple

from .. import _core
from .._arrays import Array, ArrayLike, choice

POOLINGS = "average", "nearest_neighbor", "max", "center"


class Voxels(NamedTuple):
    coordinates: Array
    point_indices: Array
    point_splits: Array
    splits: Array


class Pooled(NamedTuple):
    points: Array
    features: Array
    splits: Array
    labels: Array | None = None


def voxelize(
    points: ArrayLike,
    voxel_size: ArrayLike,
    range_min: ArrayLike,
    range_max: ArrayLike,
    *,
    splits: ArrayLike = None,
    max_points: int = 0,
    max_voxels: int = 0,
    threads: int = 0,
) -> Voxels:
    """Lists each voxel's first points, for each sample's first voxels. A cap of 0 is none."""
    return Voxels(*_core.voxelize(points, splits, voxel_size, range_min, range_max, max_points, max_voxels, threads))


def voxel_pooling(
    points: ArrayLike,
    features: ArrayLike,
    voxel_size: float,
    position_fn: Literal["average", "nearest_neighbor", "center"] = "average",
    feature_fn: Literal["average", "nearest_neighbor", "max"] = "average",
    *,
    splits: ArrayLike = None,
    threads: int = 0,
) -> Pooled:
    """As in Open3D, "max" is never below zero."""
    how = choice("position_fn", position_fn, POOLINGS), choice("feature_fn", feature_fn, POOLINGS)
    return Pooled(*_core.voxel_pooling(points, splits, features, voxel_size, *how, threads))


def grid_subsample(
    points: ArrayLike,
    voxel_size: float,
    *,
    features: ArrayLike = None,
    labels: ArrayLike = None,
    splits: ArrayLike = None,
    threads: int = 0,
) -> Pooled:
    """Each cell's mean point, mean features and commonest label."""
    means, pooled, cell_splits, votes = _core.grid_subsample(points, splits, features, labels, voxel_size, threads)
    return Pooled(means, pooled, cell_splits, None if labels is None else votes)
