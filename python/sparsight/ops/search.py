"""Exact searches. L2 distances come squared."""

from typing import Literal, NamedTuple, TypedDict, Unpack

import numpy as np

from .. import _core
from .._arrays import Array, ArrayLike, choice
from .ragged import Ragged


class Neighbors(NamedTuple):
    """A query's come in no particular order."""

    indices: Array
    splits: Array
    distances: Array


class SearchOptions(TypedDict, total=False):
    query_splits: ArrayLike
    metric: Literal["L2", "L1", "Linf"]
    ignore_query_point: bool


class PointIndex:
    """For several searches among the same points. Threads may share it."""

    def __init__(self, points: ArrayLike, splits: ArrayLike = None, *, threads: int = 0) -> None:
        self._handle, self._threads = _core.point_index(points, splits, threads), threads

    def _search(
        self, queries: ArrayLike, query_splits: ArrayLike = None, metric: str = "L2", ignore_query_point: bool = False
    ) -> tuple[object, ...]:
        norm = choice("metric", metric, ("L2", "L1", "Linf"))
        return self._handle, queries, query_splits, norm, ignore_query_point, self._threads

    def knn_search(self, queries: ArrayLike, k: int, **options: Unpack[SearchOptions]) -> tuple[Array, Array]:
        """[queries, k] indices and distances, nearest first. Where there are too few, they are -1 and infinite."""
        indices, distances = _core.knn_search(*self._search(queries, **options), k)
        return indices, distances

    def fixed_radius_search(self, queries: ArrayLike, radius: float, **options: Unpack[SearchOptions]) -> Neighbors:
        """Includes the points at the radius itself."""
        return Neighbors(*_core.fixed_radius_search(*self._search(queries, **options), radius))

    def radius_search(self, queries: ArrayLike, radii: ArrayLike, **options: Unpack[SearchOptions]) -> Neighbors:
        """With a radius for each query. Excludes the points at the radius itself."""
        return Neighbors(*_core.radius_search(*self._search(queries, **options), radii))

    def ball_query(self, queries: ArrayLike, radius: float, k: int, query_splits: ArrayLike = None) -> Array:
        """[queries, k]: the lowest indices within the radius, and then the first again."""
        return np.asarray(_core.ball_query(*self._search(queries, query_splits), radius, k)[0])

    def farthest_point_sampling(self, counts: ArrayLike) -> Ragged:
        """Starts with each sample's first point. `counts` is one number, or one for each sample."""
        return Ragged(*_core.farthest_points(self._handle, counts, self._threads))

    def estimate_normals(self, k: int = 16) -> Array:
        """Unit normals of either sign."""
        return np.asarray(_core.estimate_normals(self._handle, k, self._threads)[0])


def knn_search(
    points: ArrayLike,
    queries: ArrayLike,
    k: int,
    *,
    splits: ArrayLike = None,
    threads: int = 0,
    **options: Unpack[SearchOptions],
) -> tuple[Array, Array]:
    return PointIndex(points, splits, threads=threads).knn_search(queries, k, **options)


def fixed_radius_search(
    points: ArrayLike,
    queries: ArrayLike,
    radius: float,
    *,
    splits: ArrayLike = None,
    threads: int = 0,
    **options: Unpack[SearchOptions],
) -> Neighbors:
    return PointIndex(points, splits, threads=threads).fixed_radius_search(queries, radius, **options)


def radius_search(
    points: ArrayLike,
    queries: ArrayLike,
    radii: ArrayLike,
    *,
    splits: ArrayLike = None,
    threads: int = 0,
    **options: Unpack[SearchOptions],
) -> Neighbors:
    return PointIndex(points, splits, threads=threads).radius_search(queries, radii, **options)


def ball_query(
    points: ArrayLike,
    queries: ArrayLike,
    radius: float,
    k: int,
    *,
    splits: ArrayLike = None,
    query_splits: ArrayLike = None,
    threads: int = 0,
) -> Array:
    return PointIndex(points, splits, threads=threads).ball_query(queries, radius, k, query_splits)


def three_nn(
    points: ArrayLike, queries: ArrayLike, *, splits: ArrayLike = None, query_splits: ArrayLike = None, threads: int = 0
) -> tuple[Array, Array]:
    """Each query's three nearest points, and PointNet++'s weights for `three_interpolate`: by inverse distance."""
    indices, weights = knn_search(points, queries, 3, splits=splits, query_splits=query_splits, threads=threads)
    np.reciprocal(np.sqrt(weights, out=weights) + np.float32(1e-8), out=weights)
    weights /= np.maximum(weights @ np.ones((3, 1), "f"), np.finfo("f").tiny)
    return indices, weights


def farthest_point_sampling(
    points: ArrayLike, counts: ArrayLike, *, splits: ArrayLike = None, threads: int = 0
) -> Ragged:
    return PointIndex(points, splits, threads=threads).farthest_point_sampling(counts)


def estimate_normals(points: ArrayLike, k: int = 16, *, splits: ArrayLike = None, threads: int = 0) -> Array:
    return PointIndex(points, splits, threads=threads).estimate_normals(k)
