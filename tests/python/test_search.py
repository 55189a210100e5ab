"""Searches against all pairs."""

import numpy as np
import pytest
from clouds import KINDS, batch, items, lists_of
from numpy.testing import assert_allclose, assert_array_equal
from sparsight import ops


@pytest.fixture(params=KINDS)
def case(request):
    return *batch(request.param), *batch(request.param, (300, 2, 5, 600), seed=1)


def all_distances(case, metric="L2"):
    """NaN between samples."""
    points, splits, queries, query_splits = case
    x, y, z = np.abs(queries[:, None] - points).transpose(2, 0, 1)
    distances = {"L2": x * x + y * y + z * z, "L1": x + y + z, "Linf": np.maximum(np.maximum(x, y), z)}[metric]
    own, others = (np.repeat(range(4), np.diff(ends)) for ends in (query_splits, splits))
    return np.where(own[:, None] == others, distances, np.nan)


@pytest.mark.parametrize(("k", "metric"), [(1, "L2"), (16, "L2"), (200, "L2"), (5, "L1"), (40, "Linf")])
def test_nearest(case, k, metric):
    want = np.argsort(distances := all_distances(case, metric), axis=1, kind="stable")[:, :k]
    nearest = np.take_along_axis(distances, want, 1)
    for threads in 1, 3:
        got = ops.knn_search(case[0], case[2], k, splits=case[1], query_splits=case[3], metric=metric, threads=threads)
        assert_array_equal(got[0], np.where(np.isnan(nearest), -1, want))
        assert_array_equal(got[1], np.where(np.isnan(nearest), np.inf, nearest))


@pytest.mark.parametrize("metric", ["L2", "L1", "Linf"])
@pytest.mark.parametrize("ignores", [False, True])
def test_within_radii(case, metric, ignores):
    index, distances = ops.PointIndex(*case[:2], threads=3), all_distances(case, metric)
    options = {"query_splits": case[3], "metric": metric, "ignore_query_point": ignores}
    radii, power = np.arange(len(case[2]), dtype="f") % 4 / 2, 2 if metric == "L2" else 1
    for found, want in [
        (index.fixed_radius_search(case[2], 0.5, **options), distances <= 0.5**power),
        (index.radius_search(case[2], radii, **options), distances < radii[:, None] ** power),
    ]:
        want &= (distances > 0) | (not ignores)
        assert list(map(sorted, lists_of(*found[:2]))) == [np.flatnonzero(row).tolist() for row in want]
        assert_array_equal(found.distances, distances[np.repeat(range(len(want)), want.sum(1)), found.indices])


@pytest.mark.parametrize(("radius", "k"), [(0.5, 4), (2, 32), (0, 2)])
def test_ball_query(case, radius, k):
    got = ops.ball_query(case[0], case[2], radius, k, splits=case[1], query_splits=case[3])
    for row, distances in zip(got.tolist(), all_distances(case), strict=True):
        want = np.flatnonzero(distances < radius**2).tolist() or np.flatnonzero(distances >= 0).tolist()[:1] or [-1]
        assert row == (want + want[:1] * k)[:k]


@pytest.mark.parametrize("count", [2048, 2049, 5000])
def test_ball_query_where_small_samples_end(count):
    points = np.random.default_rng(0).random((count, 3), "f")
    queries = points[-50:]
    for radius, k in (0.1, 64), (0.4, 16), (9, 300):
        within = np.square(points - queries[:, None]).sum(2) < np.float32(radius) ** 2
        want = [(rows + rows[:1] * k)[:k] for rows in (np.flatnonzero(row).tolist() for row in within)]
        assert ops.ball_query(points, queries, radius, k).tolist() == want


def test_farthest_points(case):
    counts = [200, 0, 5, 30]
    got = lists_of(*ops.farthest_point_sampling(case[0], counts, splits=case[1]))
    for rows, picked, count in zip(items(case[1]), got, counts, strict=True):
        gaps, want = np.full(len(rows), np.inf), []
        for _ in range(count):
            want.append(rows[gaps.argmax()])
            x, y, z = (case[0][rows] - case[0][want[-1]]).T
            gaps = np.minimum(gaps, x * x + y * y + z * z)
        assert picked == want


def test_three_nearest_interpolation(case):
    features, distances = np.random.default_rng(0).random((len(case[0]), 5)), all_distances(case)
    got = ops.three_interpolate(features, *ops.three_nn(case[0], case[2], splits=case[1], query_splits=case[3]))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :3]
    weights = np.nan_to_num(1 / (np.sqrt(np.take_along_axis(distances, nearest, 1)) + 1e-8))
    want = np.einsum("qk,qkc->qc", weights, features[nearest]) / np.maximum(weights.sum(1), 1e-30)[:, None]
    assert_allclose(got, want, atol=1e-5)


def test_many_copies_lost_queries_and_the_query_itself():
    copies = np.zeros((200_000, 3), "f")
    assert (ops.knn_search(copies, copies, 3)[0] == [0, 1, 2]).all()
    points = [[0, 0, 0], [0, 0, 1], [3e38, 0, 0], [-3e38, 0, 0]]
    indices, squared = ops.knn_search(
        np.float32(points), np.float32([[np.nan, 0, 0], *points[::3]]), 4, ignore_query_point=True
    )
    assert indices.tolist() == [[-1] * 4, [1, 2, 3, -1], [0, 1, 2, -1]]
    assert squared[1].tolist() == [1, np.inf, np.inf, np.inf]
    assert ops.fixed_radius_search(copies[:0], copies[:2], 1).splits.tolist() == [0, 0, 0]


def test_normals_of_two_planes():
    points, splits = batch("scattered", (100, 100))
    points[:100, 0] = points[100:, 2] = 0
    assert_allclose(np.abs(ops.estimate_normals(points, splits=splits)), np.repeat(np.eye(3)[::2], 100, 0), atol=1e-5)
