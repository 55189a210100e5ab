"""Ragged lists."""

from typing import NamedTuple

from .. import _core
from .._arrays import Array, ArrayLike


class Ragged(NamedTuple):
    indices: Array
    splits: Array


def invert_neighbors_list(
    points: int, indices: ArrayLike, splits: ArrayLike, attributes: ArrayLike = None, *, threads: int = 0
) -> tuple[Array, Array, Array | None]:
    """From each query's points to each point's queries: indices, splits, and the attributes in the new order."""
    inverse, inverse_splits, moved = _core.invert_neighbors(points, indices, splits, attributes, threads)
    return inverse, inverse_splits, None if attributes is None else moved


def reduce_subarrays_sum(values: ArrayLike, splits: ArrayLike, *, threads: int = 0) -> Array:
    """The sum of each item's rows."""
    result: Array = _core.ragged_sum(values, splits, threads)[0]
    return result


def ragged_to_dense(
    values: ArrayLike, splits: ArrayLike, columns: int, default: ArrayLike = 0, *, threads: int = 0
) -> Array:
    """[items, columns, ...]: each item's first rows, and then the default, one number or one row."""
    result: Array = _core.ragged_to_dense(values, splits, columns, default, threads)[0]
    return result
