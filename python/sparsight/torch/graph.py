"""The graph that a trace builds, and what the traced tensors stand for in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import Array, as_array


class NotTraceableError(ValueError):
    pass


@dataclass(eq=False)
class Rows:
    """What a matrix has a row for. An argument's level is unknown until a layer says it."""

    kind: str = "nodes"  # or voxels, flat voxels, samples or queries
    level: tuple[int, bool] | None = None
    is_grown: bool = False
    same_as: "Rows | None" = None

    def root(self) -> "Rows":
        return self.same_as.root() if self.same_as else self

    def settle(self, level: tuple[int, bool]) -> None:
        own = self.root()
        if own.kind != "nodes" or own.level not in (None, level):
            raise NotTraceableError(f"rows for the {own.kind} {own.level} are used as (depth, nempty) = {level}")
        own.level = level


@dataclass(frozen=True)
class Value:
    name: str
    channels: int
    rows: Rows
    split_levels: int = 0  # of the growing tree, which it comes after


@dataclass(frozen=True)
class Derived:
    """A tensor that only certain layers take: a "stack" of values, a pool's "indices", or a "decision" on logits."""

    kind: str
    values: Sequence[Value]


@dataclass(frozen=True)
class Unknown:
    """A tensor that the graph cannot compute. That is an error only if it is needed."""

    origin: str
    is_data: bool = True  # else it comes from the tree alone, and may be looked at


class Graph:
    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.weights: dict[str, Array] = {}
        self.first_depth: int | None = None  # of the growing tree
        self.splits: dict[int, tuple[Value, dict[str, Any]]] = {}  # by depth: the logits, and the settings
        self.moved: dict[tuple[str, int], Value] = {}

    def add(
        self,
        op: str,
        inputs: Sequence[Value],
        channels: int,
        rows: Rows,
        settings: dict[str, Any] | None = None,
        **weights: Any,
    ) -> Value:
        name = f"{len(self.nodes)}.{op}"
        roles = {role: f"{name}.{role}" for role, value in weights.items() if value is not None}
        self.weights |= {tensor: np.array(as_array(weights[role]), "f") for role, tensor in roles.items()}
        node = {"name": name, "op": op, "inputs": [value.name for value in inputs], "weights": roles}
        self.nodes.append(node | {"settings": {} if settings is None else settings})
        return Value(name, channels, rows, max((value.split_levels for value in inputs), default=0))

    def rowwise(
        self,
        op: str,
        inputs: Sequence[Value],
        channels: int = 0,
        settings: dict[str, Any] | None = None,
        **weights: Any,
    ) -> Value:
        if any(value.rows.is_grown and value.rows.kind == "nodes" for value in inputs):
            inputs = [self.on_growing_tree(value) for value in inputs]
        rows = next((value.rows for value in inputs if value.rows.root().level), inputs[0].rows).root()
        for value in inputs:
            if value.rows.root() is not rows and value.rows.root().level is None and value.rows.kind == "nodes":
                value.rows.root().same_as = rows
        return self.add(op, inputs, channels or inputs[0].channels, rows, settings, **weights)

    def affine(self, value: Value, scale: Any, shift: Any) -> Value:
        ones = np.ones(value.channels)
        norm = {"norm_scale": ones * scale, "norm_shift": ones * shift, "norm_mean": 0 * ones, "norm_variance": ones}
        return self.rowwise("batch_norm", [value], 0, {"epsilon": 0}, **norm)

    def pick(self, value: Value, channels: Any) -> Value:
        chosen = np.eye(value.channels)[channels]
        return self.rowwise("dense", [value], len(chosen), {"channels": len(chosen)}, weight=chosen)

    def on_growing_tree(self, value: Value) -> Value:
        """A decoder starts from rows of a full level, which are the same in both trees."""
        if value.rows.is_grown:
            return value
        level = value.rows.root().level
        if self.first_depth is None or level != (self.first_depth, False):
            raise NotTraceableError("rows of the given octree are used on another one, without octree_align")
        if (value.name, 0) not in self.moved:
            moved = self.add("octree_align", [value], value.channels, Rows("nodes", level, True))
            self.moved[value.name, 0] = replace(moved, split_levels=self.first_depth)
        return self.moved[value.name, 0]

    def after_splits(self, value: Value, levels: int) -> Value:
        """The same rows, from a node that runs when that many levels of the growing tree are split."""
        if not value.rows.is_grown or value.split_levels >= levels:
            return value
        if levels - 1 not in self.splits:
            raise NotTraceableError(f"depth {levels - 1} of a new octree is used before octree_split shapes it")
        if (value.name, levels) not in self.moved:
            logits, settings = self.splits[levels - 1]
            moved = self.add("octree_split", [value, logits], value.channels, value.rows, settings)
            self.moved[value.name, levels] = replace(moved, split_levels=levels)
        return self.moved[value.name, levels]
