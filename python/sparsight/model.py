"""Trained models: detectors, classifiers and segmenters of shapes, and bare graphs on octrees."""

import json
import logging
import math
import pathlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, Path, choice, encoded
from .detection import Boxes, Camera, columns_of, rigid_bytes
from .files import Cloud, Fields, Frame, frame_of, frames
from .octree import Octree, handle_of

BUILTIN = pathlib.Path(__file__).with_name("builtin.safetensors")
LOG = logging.getLogger("sparsight")

Example = TypeVar("Example")
Range = tuple[float, float]


class RunOptions(TypedDict, total=False):
    precision: Literal["fp32", "bf16", "int8"]
    device: str
    threads: int


class DetectOptions(TypedDict, total=False):
    score: float | None
    transform: ArrayLike
    camera: Camera | None
    sensor_height: float | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class Prediction:
    """A row for each shape or point. A point that the model did not see has the class -1 and the label ""."""

    labels: Array
    class_ids: Array
    label_ids: Array  # the data set's
    scores: Array
    logits: Array


class Calibration(NamedTuple):
    runs: int
    layers: int
    promoted: int  # layers that keep more bits than int8
    results: int
    changed: int


class Model:
    """Threads may share it."""

    def __init__(self, handle: object, precision: str = "fp32", device: str = "cpu", threads: int = 0) -> None:
        self._handle, self._device, self._threads = handle, device, threads
        self._plan, note, classes = _core.plan_create(handle, device, precision, threads)
        self.classes: tuple[str, ...] = classes
        self._names = np.array([*classes, ""])
        self._idle: list[object] = []
        self._lent = threading.local()
        if note:
            LOG.warning("sparsight: %s", note)

    @staticmethod
    def define(
        description: Mapping[str, Any], weights: Mapping[str, ArrayLike], **options: Unpack[RunOptions]
    ) -> "Model":
        """From a description as the model file has it."""
        return Model(_core.model_define(json.dumps(description), tuple(weights.items())), **options)

    @staticmethod
    def of_operator(
        op: str,
        settings: Mapping[str, Any],
        inputs: Sequence[tuple[int, bool, int]],
        weights: Mapping[str, ArrayLike] | None = None,
        **options: Unpack[RunOptions],
    ) -> "Model":
        """One octree operator. Each input is its depth, whether it is on occupied nodes only, and its channels."""
        named = tuple((weights or {}).items())
        return Model(_core.model_of_operator(op, json.dumps(settings), tuple(map(tuple, inputs)), named), **options)

    @cached_property
    def description(self) -> dict[str, Any]:
        return dict(json.loads(_core.model_description(self._handle)))

    def save(self, path: Path) -> None:
        _core.model_save(self._handle, encoded(path))

    @contextmanager
    def _runner(self) -> Iterator[object]:
        if lent := getattr(self._lent, "runner", None):
            yield lent
            return
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _core.runner_create(self._plan, self._threads)
        try:
            yield runner
        finally:
            self._idle.append(runner)

    def calibrate(self, examples: Sequence[Example], run: Callable[[Example], object]) -> tuple["Model", Calibration]:
        """Gives this model in int8. `run` runs this model once on an example, as `model.detect` does."""

        def feed(runner: object, limit: int) -> None:
            self._lent.runner = runner
            try:
                for example in examples[:limit]:
                    run(example)
            finally:
                self._lent.runner = None

        handle, report = _core.model_calibrate(self._handle, feed, self._threads)
        return Model(handle, "int8", self._device, self._threads), Calibration(*report)

    def _detect(
        self,
        frame: Frame,
        intensity: tuple[float, float, str | None] | None,
        score: float | None = None,
        transform: ArrayLike = None,
        camera: Camera | None = None,
        sensor_height: float | str | None = None,
    ) -> tuple[Boxes, Any, int]:
        """Also gives the intensities' range, and how many points lay beyond it."""
        mounting = None if transform is None else rigid_bytes(transform)
        options = mounting, camera and camera._bytes, score, math.nan if sensor_height == "auto" else sensor_height
        with self._runner() as runner:
            found = _core.detect(runner, tuple(frame.fields.items()), intensity, *options)
        table, dropped, intensity, clamped, ms, moves, height = found
        rest = table[:, 11:] if moves else None, dropped, None if math.isnan(height) else height, ms
        return Boxes(*columns_of(table, self._names), *rest), intensity, clamped

    def detect(
        self,
        points: Cloud,
        *,
        fields: Fields = None,
        intensity_range: Range | None = None,
        **options: Unpack[DetectOptions],
    ) -> Boxes:
        """`points` is [n, 3 or 4], a structured array, a mapping of columns, a frame or a path."""
        return self._detect(frame_of(points, fields), intensity_range and (*intensity_range, None), **options)[0]

    def detect_frames(
        self,
        path: Path,
        *,
        fields: Fields = None,
        topic: str | None = None,
        intensity_range: Range | None = None,
        **options: Unpack[DetectOptions],
    ) -> Iterator[tuple[Frame, Boxes]]:
        """Goes through a recording. Its first frame with any intensity settles their range for all."""
        intensity = intensity_range and (*intensity_range, None)
        for frame in frames(path, fields=fields, topic=topic, threads=self._threads):
            boxes, intensity, clamped = self._detect(frame, intensity, **options)
            if clamped and not intensity_range:
                raise ValueError(f"frame {frame.index} leaves the earlier frames' intensities; give intensity_range")
            yield frame, boxes

    def _predict(
        self, shape: Cloud | Octree, fields: Fields, up: str | None, range: Range | None, segments: bool
    ) -> Prediction:
        frame, tree = (
            (Frame({}), shape._handle)
            if isinstance(shape, Octree) and not segments
            else (frame_of(shape, fields), None)
        )
        if up is not None:
            choice("up", up, ("x", "y", "z"))
        cloud = tuple(frame.fields.items()), range and (*range, None)
        with self._runner() as runner:
            views = _core.predict(runner, *cloud, np.ascontiguousarray(frame.triangles, "i4"), up, tree, segments)
            return Prediction(self._names[views[0]], *map(np.array, views))

    def classify(
        self,
        shape: Cloud | Octree,
        *,
        fields: Fields = None,
        up: str | None = None,
        intensity_range: Range | None = None,
    ) -> Prediction:
        """A cloud or mesh is prepared as in training. An octree is used as it is, and gives a row for each sample."""
        if isinstance(shape, str | pathlib.Path) and str(shape).lower().endswith(".octree"):
            shape = Octree.load(shape)
        return self._predict(shape, fields, up, intensity_range, False)

    def segment(
        self, points: Cloud, *, fields: Fields = None, up: str | None = None, intensity_range: Range | None = None
    ) -> Prediction:
        return self._predict(points, fields, up, intensity_range, True)

    def run_octree(
        self, tree: Octree, inputs: Sequence[ArrayLike] = (), queries: ArrayLike = None
    ) -> tuple[list[Array], Octree | None]:
        """Gives the graph's outputs, and the tree that it grows, if any. Queries are rows of x, y, z and the sample."""
        with self._runner() as runner:
            views, grown = _core.octree_run(runner, handle_of(tree), tuple(inputs), queries)
            return [np.array(view, order="C") for view in views], grown and Octree(grown)


class Sweeps:
    """Joins a sensor's last sweeps, for a model that was trained on several."""

    def __init__(self, model: Model, count: int = 0) -> None:
        self._handle, self._lock = _core.sweeps_create(model._plan, count), threading.Lock()

    def add(self, points: Cloud, pose: ArrayLike, seconds: float, *, fields: Fields = None) -> Frame:
        """`pose` is the sensor's matrix in any fixed frame. The result is for `detect`."""
        cloud = tuple(frame_of(points, fields).fields.items())
        with self._lock:
            joined = _core.sweeps_add(self._handle, cloud, None, rigid_bytes(pose), seconds)
            return Frame({name: column.flatten() for name, column in joined.items()})


def load(
    model: Path | Sequence[Path] | None = None,
    config: Path | None = None,
    preset: str | None = None,
    **options: Unpack[RunOptions],
) -> Model:
    """Opens a model file, a checkpoint, a .caffemodel, or one or two ONNX files; by default the built-in detector."""
    if model is None and (config or preset or not BUILTIN.exists()):
        raise ValueError("a model is needed" + ("" if config or preset else ", since this package has no built-in one"))
    paths = model if isinstance(model, list | tuple) else [BUILTIN if model is None else model]
    if len(paths) not in (1, 2):
        raise ValueError(f"model: got {len(paths)} files, expected one or two")
    first, second, *_ = [*map(encoded, paths), None]
    loaded = Model(_core.model_import(first, config and encoded(config), preset, second), **options)
    if notice := loaded.description.get("notice"):
        LOG.warning("sparsight: %s", "".join(filter(str.isprintable, notice)))
    return loaded
