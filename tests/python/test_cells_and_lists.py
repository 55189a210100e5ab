"""Voxels and ragged lists against dictionaries and loops."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from clouds import KINDS, batch, items, lists_of
from numpy.testing import assert_allclose, assert_array_equal
from sparsight import ops

SIZE = np.float32(0.3)


def groups_of(splits, cells_of):
    """For each sample, a list of (cell, its points)."""
    samples = []
    for rows in items(splits):
        groups = defaultdict(list)
        for row, cell in zip(rows, cells_of(rows) if len(rows) else [], strict=True):
            if not np.isnan(cell).any():
                groups[tuple(map(int, cell))].append(row)
        samples.append(sorted(groups.items(), key=lambda group: group[0][::-1]))
    return samples


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("axes", "reach", "max_points", "max_voxels"), [(3, 1.5, 0, 0), (2, 1.5, 2, 20), (3, 1e8, 0, 0)]
)
def test_voxelize(kind, axes, reach, max_points, max_voxels):
    points, splits = batch(kind)
    points, reach = points[:, :axes], np.float32(reach)
    points[5] = np.nan
    got = ops.voxelize(
        points,
        [SIZE] * axes,
        [-reach] * axes,
        [reach] * axes,
        splits=splits,
        max_points=max_points,
        max_voxels=max_voxels,
    )
    cells = np.where(np.abs(points) <= reach, (points + reach) * (1 / SIZE), np.nan)
    want = [groups[: max_voxels or None] for groups in groups_of(splits, lambda rows: cells[rows])]
    assert np.diff(got.splits).tolist() == list(map(len, want))
    assert got.coordinates.tolist() == [list(cell) for groups in want for cell, _ in groups]
    assert lists_of(got.point_indices, got.point_splits) == [
        rows[: max_points or None] for groups in want for _, rows in groups
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("position_fn", "feature_fn"), [("average", "nearest_neighbor"), ("center", "max"), ("nearest_neighbor", "average")]
)
def test_voxel_pooling(kind, position_fn, feature_fn):
    points, splits = batch(kind)
    features = np.random.default_rng(2).normal(size=(len(points), 5)).astype("f")
    got = ops.voxel_pooling(points, features, SIZE, position_fn, feature_fn, splits=splits, threads=3)
    want = groups_of(splits, lambda rows: np.floor(points[rows] * (1 / SIZE)))
    assert np.diff(got.splits).tolist() == list(map(len, want))
    for (cell, rows), point, pooled in zip((group for groups in want for group in groups), *got[:2], strict=True):
        center = np.float32(cell) * SIZE + SIZE / 2
        nearest = rows[((points[rows] - center) ** 2).sum(1).argmin()]
        for values, how, own in (points, position_fn, point), (features, feature_fn, pooled):
            ways = {"average": values[rows].mean(0), "max": values[rows].max(0).clip(0), "center": center}
            assert_allclose(own, ways.get(how, values[nearest]), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_grid_subsample(kind):
    points, splits = batch(kind)
    labels = np.random.default_rng(2).integers(-1, 3, len(points))
    got = ops.grid_subsample(points, SIZE, features=labels[:, None], labels=labels, splits=splits)
    want = groups_of(
        splits, lambda rows: (points[rows] - np.floor(points[rows].min(0) * (1 / SIZE)) * SIZE) / SIZE // 1
    )
    members = [rows for groups in want for _, rows in groups]
    assert np.diff(got.splits).tolist() == list(map(len, want))
    assert_allclose(got.points, [points[rows].mean(0) for rows in members], rtol=1e-5, atol=1e-6)
    assert_allclose(got.features[:, 0], [labels[rows].mean() for rows in members], atol=1e-6)
    assert got.labels.tolist() == [Counter(sorted(labels[rows])).most_common(1)[0][0] for rows in members]
    assert ops.grid_subsample(points[:0], 1).points.shape == (0, 3)


SPLITS = np.array([0, 0, 3, 24, 24, 25, 9000, 9000])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u1", "f2"])
@pytest.mark.parametrize("row", [(), (3,), (2, 5)])
def test_sums_and_padding(dtype, row):
    values = np.random.default_rng(0).integers(0, 200, (SPLITS[-1], *row)).astype(dtype)
    assert_array_equal(ops.reduce_subarrays_sum(values, SPLITS), [values[rows].sum(0, "f8") for rows in items(SPLITS)])
    for default in 7, values[11]:
        dense = ops.ragged_to_dense(values, SPLITS, 4, default)
        assert dense.dtype == dtype
        padding = [np.broadcast_to(default, row)] * 4
        assert_array_equal(dense, [[*values[rows[:4]], *padding][:4] for rows in items(SPLITS)])


def test_inverting_a_neighbour_list():
    indices = np.random.default_rng(0).integers(2, 50, SPLITS[-1])
    queries, order = np.repeat(range(len(SPLITS) - 1), np.diff(SPLITS)), np.argsort(indices, kind="stable")
    inverse, splits, attributes = ops.invert_neighbors_list(60, indices, SPLITS, np.c_[queries, indices] / 2)
    assert_array_equal(inverse, queries[order])
    assert_array_equal(np.diff(splits), np.bincount(indices, minlength=60))
    assert_array_equal(attributes * 2, np.c_[queries, indices][order])
    assert ops.invert_neighbors_list(2, [], [0])[1].tolist() == [0, 0, 0]


@pytest.mark.parametrize("size", [0.05, 30, 1000])
def test_voxelize_with_enough_points_to_sort_in_parallel(size):
    points = np.random.default_rng(0).uniform(0, 100, (300_000, 3)).astype("f")
    cells = (points * (1 / np.float32(size))).astype(int)
    coordinates, indices, splits, _ = ops.voxelize(points, [size] * 3, [0] * 3, [100] * 3, threads=3)
    assert_array_equal(indices, np.lexsort(cells.T))
    assert_array_equal(np.repeat(coordinates, np.diff(splits), 0), cells[indices])
    assert len(np.unique(coordinates, axis=0)) == len(coordinates)


def test_a_sum_takes_nothing_from_the_next_item():
    splits = np.cumsum(np.r_[0, np.random.default_rng(0).integers(0, 50, 200)])
    values = np.arange(splits[-1], dtype="f")
    values[splits[1:-1:7]] = np.nan
    assert_array_equal(ops.reduce_subarrays_sum(values, splits), [values[rows].sum() for rows in items(splits)])
