"""Between ocnn's octrees and Sparsight's, and building batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import ocnn
import torch

from ..octree import Octree

SAMPLE_BIT = 48


class Shape:
    """The Sparsight tree of an ocnn tree's children, made on demand. It travels between processes without that."""

    def __init__(self, peer: Any, tree: Octree | None = None) -> None:
        self.children = [level for level in peer.children if level is not None]
        self.versions = self.versions_of(self.children)
        self.samples, self.full_depth, self.made = peer.batch_size, peer.full_depth, tree

    @staticmethod
    def versions_of(levels: Sequence[Any]) -> list[int]:
        return [0 if level.is_inference() else level._version for level in levels]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"made": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"versions": self.versions_of(state["children"])}

    def is_of(self, peer: Any) -> bool:
        levels = [level for level in peer.children if level is not None]
        return list(map(id, levels)) == list(map(id, self.children)) and self.versions_of(levels) == self.versions

    @property
    def tree(self) -> Octree:
        if self.made is None:
            splits = [level >= 0 for level in self.children[self.full_depth :]]
            self.made = Octree.from_splits(self.samples, self.full_depth, splits, threads=torch.get_num_threads())
        return self.made


class Neighbors:
    """Stands in for an ocnn tree's list of neighbour tables, which are large, and makes each when it is first read."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.tables = shape, [None] * len(shape.children)

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, depth: int | slice) -> Any:
        if isinstance(depth, slice):
            return list(self)[depth]
        depth = range(len(self))[depth]
        if self.tables[depth] is None and 0 < depth < len(self.shape.children):
            rows = self.shape.tree.neighbors(depth, threads=torch.get_num_threads())
            self.tables[depth] = torch.from_numpy(rows).long()
        return self.tables[depth]

    def __iter__(self) -> Iterator[Any]:
        return (self[depth] for depth in range(len(self)))

    def __setitem__(self, depth: int, table: Any) -> None:
        self.tables[depth] = table

    def append(self, table: Any) -> None:
        self.tables.append(table)


def shape_of(tree: Any) -> Octree:
    """Either kind of tree as Sparsight's. Of ocnn's it keeps only the shape."""
    if isinstance(tree, Octree):
        return tree
    if not isinstance(tree, ocnn.octree.Octree):
        raise TypeError(f"got {type(tree).__name__}, expected an octree")
    if tree.children[0] is None:
        raise ValueError("the octree lacks its first levels; start_depth is not implemented")
    if not (hasattr(tree, "_sparsight") and tree._sparsight.is_of(tree)):
        tree._sparsight = Shape(tree)
    shape: Shape = tree._sparsight
    return shape.tree


def from_ocnn(peer: Any) -> Octree:
    """With its points, normals and features. Its box is 0 to 2^depth, which keeps ocnn's mean points exact."""
    depth = peer.depth
    cells = torch.stack(peer.xyzb(depth, True)[:3], 1).float()
    means = cells + 0.5 if peer.points[depth] is None else peer.points[depth].clamp(cells, (cells + 1).nextafter(cells))
    counts = torch.bincount(peer.batch_id(depth, True), minlength=peer.batch_size).tolist()
    points, normals, features = (
        None if rows is None else rows.split(counts) for rows in (means, peer.normals[depth], peer.features[depth])
    )
    threads = torch.get_num_threads()
    return Octree.build(points or [], depth, peer.full_depth, normals, features, (0, 2**depth), threads=threads)


def to_ocnn(tree: Octree, has_points: bool = True) -> Any:
    """An ocnn tree with all its neighbours."""
    depth, threads = tree.depth, torch.get_num_threads()
    peer = ocnn.octree.Octree(depth, tree.full_depth, tree.samples)
    firsts = np.arange(tree.samples + 1) << SAMPLE_BIT
    for level in range(depth + 1):
        keys = tree.keys(level)
        peer.keys[level], peer.children[level] = torch.from_numpy(keys), torch.from_numpy(tree.children(level))
        for counts, own in (peer.batch_nnum, keys), (peer.batch_nnum_nempty, tree.keys(level, True)):
            counts[level] = torch.from_numpy(np.diff(np.searchsorted(own, firsts)))
    peer.nnum, peer.nnum_nempty = peer.batch_nnum.sum(1), peer.batch_nnum_nempty.sum(1)
    if has_points:  # O-CNN's P is in cells, as ocnn keeps its points
        peer.points[depth] = torch.from_numpy(tree.features("P", True, convention="o-cnn", threads=threads))
    if tree.has_normals:
        peer.normals[depth] = torch.from_numpy(tree.features("N", True, threads=threads))
    if tree.feature_count:
        peer.features[depth] = torch.from_numpy(tree.features("F", True, threads=threads))
    peer._sparsight = Shape(peer, tree)
    peer.neighs = Neighbors(peer._sparsight)
    return peer


class Collate:
    """Replaces ocnn's CollateBatch, and builds the batch's octree from each sample's "points" in [-1, 1].

    The data set then need not build any: give it a Transform whose `points2octree` returns None.
    """

    def __init__(self, depth: int, full_depth: int = 2, merge_points: bool = False) -> None:
        self.depth, self.full_depth, self.others = depth, full_depth, ocnn.dataset.CollateBatch(merge_points)

    def __call__(self, samples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        clouds = [sample["points"] for sample in samples]
        normals, features = ([getattr(cloud, name) for cloud in clouds] for name in ("normals", "features"))
        given = (None if all(rows is None for rows in part) else part for part in (normals, features))
        xyz = [cloud.points for cloud in clouds]
        tree = Octree.build(xyz, self.depth, self.full_depth, next(given), next(given), threads=torch.get_num_threads())
        rest = [{key: value for key, value in sample.items() if key != "octree"} for sample in samples]
        return {**self.others(rest), "octree": to_ocnn(tree)}
