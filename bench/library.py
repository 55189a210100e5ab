"""Parts of the C API through ctypes, for racing them and comparing them with their peers."""

import ctypes as c
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from measure import BUILD
from numpy.typing import NDArray

Array = NDArray[Any]
LIBRARY = c.CDLL(str(BUILD / "libsparsight.so"))
LIBRARY.sps_octree_children.restype = c.POINTER(c.c_int32)
LIBRARY.sps_octree_to_points.restype = c.c_int64
DTYPES = ["f4", "f2", None, "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
LAYOUTS = [None, "NCHW", "NHWC"]


def struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


INT, FLAG, ADDRESS, TEXT = c.c_int, c.c_bool, c.c_void_p, c.c_char_p
Tensor = struct(data=ADDRESS, dtype=INT, layout=INT, rank=INT, padding=INT, dims=c.c_int64 * 6, strides=c.c_ssize_t * 6)
NamedTensor = struct(name=TEXT, tensor=Tensor)
Nodes = struct(depth=INT, occupied=FLAG)
Points = struct(xyz=Tensor, normals=Tensor, features=Tensor, labels=Tensor)
Options = struct(
    depth=INT, full_depth=INT, box=c.c_float * 6, fit_box=FLAG, convention=INT, contents=FLAG * 4,
    adaptive=struct(depth=INT, distance=c.c_float, normal_error=c.c_float), threads=INT,
)  # fmt: skip
Feed = struct(inputs=ADDRESS, input_count=INT, queries=ADDRESS, observer=ADDRESS, context=ADDRESS)
Operand = struct(nodes=Nodes, channels=INT)
Outputs = struct(count=INT, tensors=Tensor * 8)
PlanOptions = struct(device=TEXT, precision=TEXT, isa=TEXT, threads=INT, keep_stages=FLAG)
Call = struct(op=TEXT, settings=TEXT, inputs=ADDRESS, input_count=INT, weights=ADDRESS, weight_count=INT)


def call(name: str, *args: Any) -> None:
    message = c.create_string_buffer(768)
    if getattr(LIBRARY, name)(*args, message):
        raise ValueError(message.value.decode())


def tensor(array: Array | None, layout: str | None = None) -> Any:
    if array is None:
        return Tensor()
    kind = DTYPES.index(array.dtype.str[1:]), LAYOUTS.index(layout)
    return Tensor(array.ctypes.data, *kind, array.ndim, 0, array.shape, array.strides)


def floats_of(view: Any) -> Array:
    first = np.ctypeslib.as_array(c.cast(view.data, c.POINTER(c.c_float)), (1,))
    return np.lib.stride_tricks.as_strided(first, view.dims[: view.rank], view.strides[: view.rank])


def address(array: Array) -> c.c_void_p:
    return ADDRESS(array.ctypes.data)


def array_of(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


class Octree:
    def __init__(self) -> None:
        self.handle = ADDRESS()

    def __del__(self, free: Any = LIBRARY.sps_octree_free) -> None:
        free(self.handle)

    @staticmethod
    def build(
        samples: Sequence[Mapping[str, Array]], depth: int, full_depth: int = 2, point_nodes: Array | None = None
    ) -> "Octree":
        """Each sample has "points", and may have "normals" and "features"."""
        names = "points", "normals", "features"
        points = array_of(Points, [Points(*(tensor(sample.get(name)) for name in names)) for sample in samples])
        tree, nodes = Octree(), None if point_nodes is None else address(point_nodes)
        call("sps_octree_build", points, len(points), c.byref(Options(depth, full_depth)), nodes, c.byref(tree.handle))
        return tree

    @staticmethod
    def merge(trees: Sequence["Octree"]) -> "Octree":
        batch, handles = Octree(), array_of(ADDRESS, [tree.handle for tree in trees])
        call("sps_octree_merge", handles, None, len(trees), 0, c.byref(batch.handle))
        return batch

    @staticmethod
    def full(samples: int, depth: int) -> "Octree":
        tree = Octree()
        call("sps_octree_create_full", samples, depth, c.byref(tree.handle))
        return tree

    def count(self, depth: int, occupied: bool = False) -> int:
        return int(LIBRARY.sps_octree_count(self.handle, Nodes(depth, occupied)))

    def children(self, depth: int) -> Array:
        return np.array(LIBRARY.sps_octree_children(self.handle, depth)[: self.count(depth)])

    def keys(self, depth: int, occupied: bool = False) -> Array:
        keys = np.empty(self.count(depth, occupied), "i8")
        call("sps_octree_keys", self.handle, Nodes(depth, occupied), address(keys))
        return keys

    def neighbors(self, depth: int, occupied: bool = False) -> Array:
        rows = np.empty((self.count(depth, occupied), 27), "i4")
        call("sps_octree_neighbors", self.handle, Nodes(depth, occupied), address(rows), 0)
        return rows

    def search(self, keys: Array, depth: int, occupied: bool = False) -> Array:
        rows, count = np.empty(len(keys), "i4"), c.c_int64(len(keys))
        call("sps_octree_search", self.handle, Nodes(depth, occupied), address(keys), count, address(rows), 0)
        return rows

    def features(self, letters: str, depth: int, occupied: bool = False, legacy: bool = False) -> Array:
        channels = INT()
        args = self.handle, Nodes(depth, occupied), struct(letters=TEXT, convention=INT)(letters.encode(), legacy)
        call("sps_octree_features", *args, c.byref(channels), None, 0)
        values = np.empty((self.count(depth, occupied), channels.value), "f4")
        call("sps_octree_features", *args, c.byref(channels), address(values), 0)
        return values

    def split(self, depth: int, split: Array) -> None:
        flags = np.ascontiguousarray(split, "i4")
        call("sps_octree_split", self.handle, depth, address(flags))

    def grow(self) -> None:
        call("sps_octree_grow", self.handle, 0)

    def to_points(self) -> Array:
        xyz = np.empty((LIBRARY.sps_octree_to_points(self.handle, None), 3))
        LIBRARY.sps_octree_to_points(self.handle, (ADDRESS * 6)(address(xyz)))
        return xyz


Example = Callable[["Network"], object]


def calibrated(model: c.c_void_p, example: Example, threads: int) -> c.c_void_p:
    def feed(_context: int, runner: int, _limit: int, _error: int) -> int:
        borrowed = Network.__new__(Network)
        borrowed.plan, borrowed.runner = ADDRESS(), ADDRESS(runner)
        example(borrowed)
        borrowed.runner = ADDRESS()
        return 0

    result, callback = ADDRESS(), c.CFUNCTYPE(INT, ADDRESS, ADDRESS, INT, ADDRESS)(feed)
    call("sps_model_calibrate", model, callback, None, threads, c.byref(result), (c.c_int64 * 4)())
    LIBRARY.sps_model_free(model)
    return result


class Network:
    def __init__(
        self, maker: str, argument: Any, threads: int = 0, precision: str = "fp32", example: Example | None = None
    ) -> None:
        """For int8, `example` runs the network that it is given on the data to calibrate on."""
        model, self.plan, self.runner = ADDRESS(), ADDRESS(), ADDRESS()
        call(maker, c.byref(argument), c.byref(model))
        if example and precision == "int8":
            model = calibrated(model, example, threads)
        call("sps_plan_create", model, c.byref(PlanOptions(precision=precision.encode())), c.byref(self.plan))
        LIBRARY.sps_model_free(model)
        call("sps_runner_create", self.plan, threads, c.byref(self.runner))

    def __del__(self, library: Any = LIBRARY) -> None:
        library.sps_runner_free(self.runner)
        library.sps_plan_free(self.plan)

    @staticmethod
    def load(weights: Path, config: Path | None = None, preset: str | None = None, **options: Any) -> "Network":
        files = [None if name is None else str(name).encode() for name in (weights, config, preset, None)]
        return Network("sps_model_import", array_of(TEXT, files), **options)

    @staticmethod
    def of_operator(
        op: str, settings: Mapping[str, Any], inputs: Sequence[tuple[int, bool, int]], weights: Mapping[str, Array]
    ) -> "Network":
        """Each input is its depth, whether it is on occupied nodes only, and its channels."""
        operands = array_of(Operand, [Operand(Nodes(depth, occupied), width) for depth, occupied, width in inputs])
        named = array_of(NamedTensor, [NamedTensor(role.encode(), tensor(value)) for role, value in weights.items()])
        text = json.dumps(settings).encode()
        described = Call(op.encode(), text, c.addressof(operands), len(operands), c.addressof(named), len(named))
        return Network("sps_model_of_operator", described)

    def run(self, tree: Octree, inputs: Sequence[Array] = (), queries: Array | None = None) -> Array:
        tensors, places, out = array_of(Tensor, [tensor(rows) for rows in inputs]), tensor(queries), Tensor()
        feed = Feed(c.addressof(tensors), len(tensors), None if queries is None else c.addressof(places))
        call("sps_octree_run", self.runner, tree.handle, c.byref(feed), c.byref(out))
        return floats_of(out).copy()

    def run_graph(self, value: Array) -> Array:
        """A view of the first output, valid until the next run."""
        outputs = Outputs()
        call("sps_graph_run", self.runner, c.byref(tensor(value)), 1, c.byref(outputs))
        return floats_of(outputs.tensors[0])
