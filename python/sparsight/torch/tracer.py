"""Runs a module once, and records what it does.

ocnn's layers are recognised by their code, under whatever name they are called. All else arrives as torch functions.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, SimpleNamespace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .graph import Derived, Graph, NotTraceableError, Rows, Unknown, Value

Meaning = Value | Derived | Unknown
LOOKS_AT_SHAPE = {
    "__get__",
    "__len__",
    "size",
    "dim",
    "numel",
    "stride",
    "is_contiguous",
    "is_floating_point",
    "__repr__",
}


def version_of(tensor: Any) -> int:
    return -1 if tensor.is_inference() else int(tensor._version)


class Tracer(torch.overrides.TorchFunctionMode):
    def __init__(
        self, tree: Any, layers: dict[Any, Callable[..., Any]], functions: dict[str, Callable[..., Any]]
    ) -> None:
        super().__init__()
        self.layers, self.functions = layers, functions
        self.graph, self.given, self.grown = Graph(), tree, None
        self.meanings: dict[int, tuple[Any, Meaning]] = {}  # holds each tensor, so that no id returns
        self.arguments: dict[str, Value] = {}
        self.queries: tuple[str, Any] | None = None  # the argument's name, and its box unless it is in cells
        self.reads_features = False
        self.inside: tuple[FrameType, SimpleNamespace] | None = None
        for tensor in tree_leaves([value for value in vars(tree).values() if isinstance(value, list | torch.Tensor)]):
            self.mark(tensor, Unknown("the octree's own tensors", is_data=False))

    def mark(self, result: Any, meaning: Any) -> None:
        if isinstance(result, tuple | list):
            for part, own in zip(
                result, meaning if isinstance(meaning, list) else [meaning] * len(result), strict=True
            ):
                self.mark(part, own)
        elif isinstance(result, torch.Tensor):
            self.meanings[id(result)] = result, meaning

    def meaning(self, tensor: Any) -> Meaning | None:
        return self.meanings.get(id(tensor), (None, None))[1]

    def value(self, tensor: Any) -> Value:
        meaning = self.meaning(tensor)
        if isinstance(meaning, Value):
            return meaning
        what = (
            meaning.origin if isinstance(meaning, Unknown) else f"a {meaning.kind}" if meaning else "a constant matrix"
        )
        raise NotTraceableError(what)

    def derived(self, tensor: Any, kind: str) -> list[Value]:
        meaning = self.meaning(tensor)
        if not (isinstance(meaning, Derived) and meaning.kind == kind):
            self.value(tensor)
            raise NotTraceableError(f"a matrix in place of a {kind}")
        return list(meaning.values)

    def on_level(self, call: SimpleNamespace, nempty: bool, needs: int = 0) -> Value:
        """A layer's input. `needs` counts the levels of a growing tree that must be split before it."""
        value = self.value(call.data)
        value.rows.settle((call.depth, bool(nempty)))
        if call.octree is not self.given:
            self.begin_growth(call.octree)
            value = self.graph.on_growing_tree(value)
        elif value.rows.is_grown:
            raise NotTraceableError("rows of a new octree are used on the given one")
        return self.graph.after_splits(value, needs)

    def begin_growth(self, tree: Any) -> None:
        if tree is self.given or (self.grown is not None and tree is not self.grown):
            raise NotTraceableError("changing the given octree, or making more than one new one")
        if self.grown is None and any(level is not None for level in tree.points):
            raise NotTraceableError("an octree that is no argument")
        self.grown, self.graph.first_depth = tree, tree.full_depth

    def layer(
        self,
        op: str,
        inputs: list[Value],
        level: tuple[int, bool] | str,
        channels: int = 0,
        settings: Any = None,
        **weights: Any,
    ) -> Value:
        """`level` is that of its nodes, or the kind of its other rows."""
        is_grown = inputs[0].rows.is_grown
        rows = (
            Rows(level, None, is_grown)
            if isinstance(level, str)
            else Rows("nodes", (level[0], bool(level[1])), is_grown)
        )
        return self.graph.add(op, inputs, channels or inputs[0].channels, rows, settings, **weights)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        known = [] if self.inside else [leaf for leaf in tree_leaves((args, kwargs)) if id(leaf) in self.meanings]
        target = kwargs.get("out", args[0] if args else None)
        version = version_of(target) if known and isinstance(target, torch.Tensor) else None
        result = function(*args, **kwargs)
        if not known:
            return result
        name = function.__name__
        is_data = any(getattr(self.meaning(tensor), "is_data", True) for tensor in known)
        has_changed = version is not None and version_of(target) != version
        if not has_changed and not any(isinstance(leaf, torch.Tensor) for leaf in tree_leaves(result)):
            if is_data and name not in LOOKS_AT_SHAPE:
                raise NotTraceableError(f"{name} takes values out of a tensor, so the graph could depend on them")
            return result
        meaning = self.translate(name, result, args, kwargs) if is_data else Unknown("the octree's own tensors", False)
        if has_changed:
            self.spoil(target, f"{name} on a view of it")
        self.mark(target if has_changed else result, meaning)
        return result

    def translate(self, name: str, result: Any, args: Any, kwargs: Any) -> Any:
        translate = self.functions.get(name.strip("_"))
        try:
            for leaf in tree_leaves((args, kwargs)):
                if isinstance(meaning := self.meaning(leaf), Unknown):
                    return Unknown(meaning.origin)
            return translate(self, result, *args, **kwargs) if translate else Unknown(f"the function {name}")
        except NotTraceableError as error:
            return Unknown(f"the function {name} with {error}")
        except TypeError:
            return Unknown(f"the function {name} with these arguments")

    def spoil(self, changed: Any, origin: str) -> None:
        memory = changed.untyped_storage().data_ptr()
        for tensor, _ in list(self.meanings.values()):
            if tensor.untyped_storage().data_ptr() == memory:
                self.mark(tensor, Unknown(origin))

    def watch(self, frame: FrameType, event: str, result: Any) -> None:
        if event == "call" and not self.inside and frame.f_code in self.layers:
            self.inside = frame, SimpleNamespace(**frame.f_locals)
        elif event == "return" and self.inside and self.inside[0] is frame:
            self.mark(result, self.layers[frame.f_code](self, self.inside[1]))
            self.inside = None

    @contextmanager
    def recording(self) -> Iterator[None]:
        before = sys.getprofile()
        with torch.no_grad(), self:
            sys.setprofile(self.watch)
            try:
                yield
            finally:
                sys.setprofile(before)
