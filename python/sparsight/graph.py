"""Bare graphs from tensors to tensors."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, Path
from .model import Model, RunOptions, load


class Graph:
    def __init__(self, model: Model) -> None:
        self.model = model
        sources = [node["settings"] for node in model.description["nodes"] if node["op"] == "grid_input"]
        self._indices = {source.get("name", str(source["index"])): source["index"] for source in sources}
        self.inputs: dict[str, tuple[int, ...]] = {
            name: tuple(source["shape"]) for name, source in zip(self._indices, sources, strict=True)
        }

    @staticmethod
    def from_onnx(path: Path, **options: Unpack[RunOptions]) -> "Graph":
        return Graph(load(path, **options))

    def run(self, inputs: Mapping[str, ArrayLike]) -> list[Array]:
        """Gives the outputs in the graph's order."""
        if set(inputs) != set(self.inputs):
            raise ValueError(f"got the inputs {list(inputs)}, expected {list(self.inputs)}")
        ordered = {self._indices[name]: value for name, value in inputs.items()}
        with self.model._runner() as runner:
            views = _core.graph_run(runner, tuple(map(ordered.get, range(max(ordered, default=-1) + 1))))
            return [np.array(view, order="C") for view in views]
