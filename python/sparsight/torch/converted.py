"""An ocnn module as a Sparsight model that is called in the same way."""

import inspect
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import ocnn
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from .._arrays import Path, as_array
from ..model import Model, RunOptions
from ..octree import Octree
from .graph import NotTraceableError, Rows, Value
from .ocnn_layers import LAYERS
from .torch_functions import FUNCTIONS
from .tracer import Tracer
from .trees import from_ocnn, shape_of, to_ocnn

TREE_DATA: tuple[str, ...] = "features", "normals", "points"


@dataclass(frozen=True)
class Output:
    index: int
    row_shape: tuple[int, ...]


def is_tree(value: Any) -> bool:
    return isinstance(value, Octree | ocnn.octree.Octree)


def arguments_of(signature: inspect.Signature, args: Any, kwargs: Any) -> tuple[list[Any], Any]:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    leaves, layout = tree_flatten((bound.args, bound.kwargs))
    return leaves, layout


def level_by_count(tree: Any, rows: int) -> tuple[int, bool]:
    """For an argument that no octree layer reads."""
    for nempty, counts in enumerate([tree.nnum.tolist(), tree.nnum_nempty.tolist()]):
        if counts.count(rows) == 1:
            return counts.index(rows), bool(nempty)
    raise NotTraceableError(f"an argument with {rows} rows, which fit no single level of the octree")


class Converted:
    """Call it as the module, with either kind of octree. `model` is the Sparsight model."""

    def __init__(self, module: Any, args: Any, kwargs: Any, options: RunOptions) -> None:
        self.signature = inspect.signature(module.forward)
        leaves, self.layout = arguments_of(self.signature, args, kwargs)
        trees = {id(leaf): leaf for leaf in leaves if is_tree(leaf)}
        if len(trees) != 1:
            raise NotTraceableError(f"{len(trees)} octrees among the arguments; there must be one")
        (tree,) = trees.values()
        self.tree_places = [place for place, leaf in enumerate(leaves) if leaf is tree]
        tracer = Tracer(to_ocnn(tree) if isinstance(tree, Octree) else tree, LAYERS, FUNCTIONS)
        copies = self.take_arguments(tracer, leaves)
        with tracer.recording():
            traced_args, traced_kwargs = tree_unflatten(copies, self.layout)
            result = module(*traced_args, **traced_kwargs)
        self.expected, self.result_layout = tree_flatten(result)
        self.outputs: list[Value] = []
        self.take_results(tracer)
        self.reads_features, self.query_box = tracer.reads_features, tracer.queries and tracer.queries[1]
        description = {"version": 1, "nodes": [*self.input_nodes(tracer, leaves), *tracer.graph.nodes]}
        self.model = Model.define(description, tracer.graph.weights, **options)

    def take_arguments(self, tracer: Tracer, leaves: list[Any]) -> list[Any]:
        """Gives copies, since a module may change its arguments."""
        copies, self.constants = list(leaves), {}
        for place, leaf in enumerate(leaves):
            if place in self.tree_places:
                copies[place] = tracer.given
            elif isinstance(leaf, torch.Tensor | np.ndarray) and leaf.ndim == 2:
                copies[place] = torch.tensor(as_array(leaf))
                tracer.arguments[f"argument.{place}"] = value = Value(f"argument.{place}", leaf.shape[1], Rows())
                tracer.mark(copies[place], value)
            else:
                self.constants[place] = leaf
        return copies

    def output_for(self, tracer: Tracer, tensor: Any) -> Output:
        value = tracer.value(tensor)
        if value not in self.outputs:
            self.outputs.append(value)
        return Output(self.outputs.index(value), tuple(tensor.shape[1:]))

    def take_results(self, tracer: Tracer) -> None:
        self.results: list[Any] = []
        for leaf in self.expected:
            if is_tree(leaf) and leaf is not tracer.given and leaf is not tracer.grown:
                raise NotTraceableError("a new octree that no layer uses")
            if isinstance(leaf, torch.Tensor):
                leaf = self.output_for(tracer, leaf)
            self.results.append(Octree if leaf is tracer.given else ocnn.octree.Octree if is_tree(leaf) else leaf)
        self.tree_data: dict[tuple[str, int], Output] = {
            (name, depth): self.output_for(tracer, tensor)
            for name in TREE_DATA
            for depth, tensor in enumerate(getattr(tracer.grown, name, []))
            if tensor is not None
        }
        graph = tracer.graph
        levels = max(graph.splits, default=-1) + 1
        if graph.splits and all(value.split_levels < levels for value in self.outputs):
            self.outputs.append(graph.after_splits(graph.splits[levels - 1][0], levels))
        graph.add("octree_outputs", self.outputs, 0, Rows())

    def input_nodes(self, tracer: Tracer, leaves: list[Any]) -> list[dict[str, Any]]:
        nodes: list[dict[str, Any]] = []
        self.input_places: list[int] = []
        self.query_place: int | None = None
        read = {name for node in tracer.graph.nodes for name in node["inputs"]}
        for name, value in tracer.arguments.items():
            place = int(name.split(".")[1])
            if tracer.queries and tracer.queries[0] == name:
                if name in read:
                    raise NotTraceableError("the points of an interpolation as a layer's input")
                self.query_place = place
            elif name in read:
                depth, occupied = value.rows.root().level or level_by_count(tracer.given, len(leaves[place]))
                settings = {"index": len(nodes), "depth": depth, "occupied": occupied, "channels": value.channels}
                nodes.append({"name": name, "op": "octree_input", "settings": settings})
                self.input_places.append(place)
        return nodes

    def queries_for(self, tree: Octree, points: Any) -> Any:
        """The graph takes them in the tree's box, and the module in its own."""
        if not self.query_box or (tree.boxes == np.reshape(self.query_box, (2, 1))).all():
            return points
        moved, (low, high) = np.array(as_array(points), "f8"), self.query_box
        boxes = tree.boxes[np.clip(moved[:, 3].astype(int), 0, tree.samples - 1) if moved.shape[1] > 3 else [0]]
        moved[:, :3] = boxes[:, 0] + (moved[:, :3] - low) / (high - low) * (boxes[:, 1] - boxes[:, 0]).max(1)[:, None]
        return moved

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        leaves, layout = arguments_of(self.signature, args, kwargs)
        if layout != self.layout:
            raise ValueError("the arguments are not laid out as the example's")
        for place, constant in self.constants.items():
            if not np.array_equal(leaves[place], constant):
                raise ValueError(f"the module was converted with {constant!r} where it now gets {leaves[place]!r}")
        given = leaves[self.tree_places[0]]
        if any(leaves[place] is not given for place in self.tree_places):
            raise ValueError("the module was converted with one octree in all places")
        tree = from_ocnn(given) if self.reads_features and isinstance(given, ocnn.octree.Octree) else shape_of(given)
        queries = None if self.query_place is None else self.queries_for(tree, leaves[self.query_place])
        arrays, grown = self.model.run_octree(tree, [leaves[place] for place in self.input_places], queries)

        def tensor(output: Output) -> Any:
            return torch.from_numpy(arrays[output.index].reshape(-1, *output.row_shape))

        new = grown and to_ocnn(grown, has_points=False)
        for (name, depth), output in self.tree_data.items():
            getattr(new, name)[depth] = tensor(output)
        trees = {id(Octree): given, id(ocnn.octree.Octree): new}
        results = [tensor(leaf) if isinstance(leaf, Output) else trees.get(id(leaf), leaf) for leaf in self.results]
        return tree_unflatten(results, self.result_layout)

    def save(self, path: Path) -> None:
        """For sps_octree_run. Its inputs and outputs are the module's tensors, in order."""
        self.model.save(path)


def convert(module: Any, example_args: Any, example_kwargs: Any = None, **options: Unpack[RunOptions]) -> Converted:
    """Traces a module in eval mode on an example. Arguments that are no tensors or trees stay as in the example."""
    args = tuple(example_args) if isinstance(example_args, tuple | list) else (example_args,)
    try:
        converted = Converted(module, args, example_kwargs or {}, {"threads": torch.get_num_threads(), **options})
    except NotTraceableError as error:
        raise ValueError(f"{type(module).__name__} cannot be converted; not implemented: {error}") from None
    expected, converted.expected = converted.expected, []
    if options.get("precision", "fp32") == "fp32" and not any(leaf is ocnn.octree.Octree for leaf in converted.results):
        for got, want in zip(tree_flatten(converted(*args, **(example_kwargs or {})))[0], expected, strict=True):
            if isinstance(want, torch.Tensor) and (got - want).norm() > 1e-2 * want.norm() + 1e-6:
                raise ValueError(f"{type(module).__name__} does something that the trace missed: its results differ")
    return converted
