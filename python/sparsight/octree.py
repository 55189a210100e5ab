"""Batches of octrees, in the layout of O-CNN and ocnn-pytorch."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, Path, as_array, choice, encoded
from .files import tell_losses


class Octree:
    """Immutable. With `occupied`, a method counts only a level's occupied nodes, which ocnn calls nempty."""

    def __init__(self, handle: object, point_nodes: Array | None = None) -> None:
        self._handle = handle
        depth, full_depth, normals, features, (boxes,) = _core.octree_describe(handle)
        self.depth: int = depth
        self.full_depth: int = full_depth
        self.has_normals, self.feature_count = bool(normals), int(features)
        self.boxes: Array = boxes  # [samples, min and max, 3]
        self.samples = len(boxes)
        self.point_nodes = point_nodes  # after `build`, each point's row among the finest occupied nodes

    @staticmethod
    def build(
        points: Sequence[ArrayLike],
        depth: int,
        full_depth: int = 2,
        normals: Sequence[ArrayLike] | None = None,
        features: Sequence[ArrayLike] | None = None,
        box: ArrayLike = (-1, 1),
        *,
        labels: Sequence[ArrayLike] | None = None,
        threads: int = 0,
    ) -> "Octree":
        """From a list with an array for each sample. `box` is two numbers or two corners; None fits each sample."""
        parts = [[None] * len(points) if part is None else part for part in (points, normals, features, labels)]
        if any(len(part) != len(points) for part in parts):
            raise ValueError("points, normals, features and labels must have an array for each sample")
        corners = None if box is None else np.broadcast_to(as_array(box).reshape(2, -1), (2, 3)).astype("f")
        if corners is not None and not (corners[0] < corners[1]).all():
            raise ValueError(f"box: got {corners.tolist()}, expected a lower and then a higher corner")
        bounds = None if corners is None else corners.tobytes()
        handle, (nodes,) = _core.octree_build(tuple(zip(*parts, strict=True)), depth, full_depth, bounds, threads)
        return Octree(handle, nodes)

    @staticmethod
    def merge(trees: Sequence["Octree"], *, threads: int = 0) -> "Octree":
        return Octree(_core.octree_merge(tuple(map(handle_of, trees)), threads))

    @staticmethod
    def from_splits(samples: int, full_depth: int, splits: Sequence[ArrayLike], *, threads: int = 0) -> "Octree":
        """A tree without features. Each array says which nodes of a level are occupied, from `full_depth` on."""
        flags = tuple((as_array(split) != 0).astype("i4") for split in splits)
        return Octree(_core.octree_of_splits(samples, full_depth, flags, threads))

    @staticmethod
    def load(path: Path) -> "Octree":
        return Octree(_core.octree_load(encoded(path)))

    def save(self, path: Path) -> None:
        tell_losses(path, _core.octree_save(self._handle, encoded(path)))

    def __reduce__(self) -> tuple[Any, ...]:
        if (self.boxes != self.boxes[0]).any():
            raise ValueError("a batch whose samples have different boxes cannot be pickled; pickle them one by one")
        return decoded, (_core.octree_encode(self._handle), self.point_nodes)

    def count(self, depth: int, occupied: bool = False) -> int:
        return int(_core.octree_count(self._handle, self._checked(depth), occupied))

    def _checked(self, depth: int) -> int:
        if not 0 <= depth <= self.depth:
            raise ValueError(f"depth: got {depth}, expected 0 to {self.depth}")
        return depth

    def children(self, depth: int) -> Array:
        """For each node, its rank among the occupied ones, or -1."""
        return np.asarray(_core.octree_children(self._handle, self._checked(depth), False)[0])

    def keys(self, depth: int, occupied: bool = False) -> Array:
        """Morton codes, with the sample from bit 48 on."""
        return np.asarray(_core.octree_keys(self._handle, depth, occupied)[0])

    def neighbors(self, depth: int, occupied: bool = False, *, threads: int = 0) -> Array:
        """[nodes, 27] in ocnn's order, with -1 for none."""
        rows = np.empty((self.count(depth, occupied), 27), "i4")
        _core.octree_neighbors(self._handle, depth, occupied, rows, threads)
        return rows

    def search(self, keys: ArrayLike, depth: int, occupied: bool = False, *, threads: int = 0) -> Array:
        """Each key's row, or -1."""
        wanted = as_array(keys).astype("i8", "C", "same_kind", copy=False)
        return np.asarray(_core.octree_search(self._handle, depth, occupied, len(wanted), wanted, threads)[0])

    def features(
        self,
        letters: str,
        occupied: bool = False,
        *,
        convention: Literal["ocnn-pytorch", "o-cnn"] = "ocnn-pytorch",
        threads: int = 0,
    ) -> Array:
        """Of the finest level: any of N, D, L, P and F."""
        legacy = choice("convention", convention, ("ocnn-pytorch", "o-cnn"))
        return np.asarray(_core.octree_features(self._handle, self.depth, occupied, str(letters), legacy, threads)[0])

    def to_points(self) -> Array:
        """One for each leaf."""
        return np.asarray(_core.octree_points(self._handle)[0])


def decoded(data: bytes, point_nodes: Array | None) -> Octree:
    return Octree(_core.octree_decode(data), point_nodes)


def handle_of(tree: Octree) -> object:
    if not isinstance(tree, Octree):
        raise TypeError(f"got {type(tree).__name__}, expected a sparsight.Octree")
    return tree._handle
