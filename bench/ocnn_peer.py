"""Trees and networks of the ocnn package, for the benchmark and the tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import ocnn
import sparsight
import torch
from numpy.typing import NDArray

Array = NDArray[Any]


def build(samples: Sequence[Mapping[str, Array]], depth: int, full_depth: int = 2) -> Any:
    trees = [ocnn.octree.Octree(depth, full_depth) for _ in samples]
    for tree, sample in zip(trees, samples, strict=True):
        parts = (sample.get(name) for name in ("points", "normals", "features"))
        tree.build_octree(ocnn.octree.Points(*(None if part is None else torch.from_numpy(part) for part in parts)))
    batch = ocnn.octree.merge_octrees(trees)
    batch.construct_all_neigh()
    return batch


def build_ours(samples: Sequence[Mapping[str, Array]], depth: int, full_depth: int = 2) -> sparsight.Octree:
    points, normals, features = ([s[name] for s in samples if name in s] for name in ("points", "normals", "features"))
    return sparsight.Octree.build(points, depth, full_depth, normals or None, features or None)


def settle(module: Any, *example: Any) -> Any:
    """Gives batch norms real statistics. As initialised, most layers of a deep network would not reach its output."""
    with torch.no_grad():
        for layer in module.modules():
            if isinstance(layer, torch.nn.BatchNorm1d):
                layer.weight.uniform_(0.5, 1.5)
                layer.bias.normal_(0, 0.3)
                layer.momentum = 1.0
        module.train()(*example)
    return module.eval()
