"""Labelled scenes and cut-out objects, and the two files that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CLASSES = "Car", "Pedestrian", "Cyclist"
CLASS_OF = {"car": 0, "van": 0, "pedestrian": 1, "person_sitting": 1, "cyclist": 2}
BACKGROUND = -1
STEP = 0.005  # metres; points are stored as 16-bit differences


@dataclass
class Scene:
    points: Array  # [n, 3]
    boxes: Array  # [m, 7]: centre, length, width, height, yaw
    names: Array
    drive: str


@dataclass
class Thing:
    """Something to paste into a scene."""

    points: Array  # relative to the box's centre
    box: Array  # where the sensor saw it
    name: str


def class_of(name: str) -> int:
    return CLASS_OF.get(name.lower(), BACKGROUND)


def turned(points: Array, angle: float) -> Array:
    """About the z axis."""
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.asarray(points @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]], "f"))


def is_inside(points: Array, box: Array, margin: float = 0) -> Array:
    within = np.abs(turned(points - box[:3], -box[6])) <= box[3:6] / 2 + margin
    return np.asarray(within[:, 0] & within[:, 1] & within[:, 2])


def read_arrays(path: Path) -> tuple[list[Array], dict[str, Array]]:
    arrays = dict(np.load(path))
    points = np.cumsum(arrays["deltas"][:3], axis=1, dtype="int16").T * np.float32(STEP)
    return np.split(np.ascontiguousarray(points), arrays["splits"][1:-1]), arrays


def read_scenes(folder: Path) -> list[Scene]:
    clouds, arrays = read_arrays(folder / "scenes.npz")
    boxes, names = (np.split(arrays[key], arrays["box_splits"][1:-1]) for key in ("boxes", "labels"))
    return [Scene(*parts) for parts in zip(clouds, boxes, names, arrays["drive"].tolist(), strict=True)]


def read_things(folder: Path) -> list[Thing]:
    clouds, arrays = read_arrays(folder / "objects.npz")
    return [Thing(*parts) for parts in zip(clouds, arrays["boxes"], arrays["labels"].tolist(), strict=True)]


def splits_of(parts: Sequence[Array]) -> Array:
    return np.cumsum([0, *map(len, parts)])


def write_arrays(path: Path, clouds: Sequence[Array], **arrays: Any) -> None:
    steps = np.rint(np.concatenate(clouds) / STEP).astype("int16").T
    with path.with_suffix(".partial").open("wb") as file:
        np.savez_compressed(file, deltas=np.diff(steps, prepend=np.int16(0)), splits=splits_of(clouds), **arrays)
    path.with_suffix(".partial").replace(path)


def write(folder: Path, scenes: Sequence[Scene], things: Sequence[Thing]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_arrays(
        folder / "scenes.npz",
        [scene.points for scene in scenes],
        boxes=np.concatenate([scene.boxes for scene in scenes]),
        labels=np.concatenate([scene.names for scene in scenes]),
        box_splits=splits_of([scene.boxes for scene in scenes]),
        drive=[scene.drive for scene in scenes],
    )
    boxes, names = [thing.box for thing in things], [thing.name for thing in things]
    write_arrays(folder / "objects.npz", [thing.points for thing in things], boxes=boxes, labels=names)
