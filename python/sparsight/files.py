"""Point files, meshes and recordings, and clouds as the models take them."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, Path, as_array, encoded


@dataclass(frozen=True, eq=False)
class Frame:
    """The fields are views of what was read, in the file's own types. Only a recording's frame has a topic."""

    fields: dict[str, Array]
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), "i4"))
    topic: str | None = None
    frame_id: str | None = None
    index: int = 0
    stamp_ns: int = 0

    def __len__(self) -> int:
        return len(next(iter(self.fields.values()), ()))

    def __getitem__(self, name: str) -> Array:
        return self.fields[name]

    @property
    def xyz(self) -> Array:
        lowered = {name.lower(): values for name, values in self.fields.items()}
        return np.stack([lowered[axis] for axis in "xyz"], 1) if lowered else np.empty((0, 3), "f")


Cloud: TypeAlias = Frame | Mapping[str, ArrayLike] | Path | ArrayLike
Fields: TypeAlias = str | Sequence[str] | None


def names_of(fields: Fields) -> list[str]:
    return [name.strip() for name in fields.split(",")] if isinstance(fields, str) else list(fields or ())


def frames(path: Path, *, fields: Fields = None, topic: str | None = None, threads: int = 0) -> Iterator[Frame]:
    """Each frame of a file or a bag folder. `fields` names the columns of a file that does not."""
    reader = _core.reader_open((encoded(path), ",".join(names_of(fields)) or None, topic, threads))
    while parts := _core.reader_next(reader):
        yield Frame({name: column.reshape(-1) for name, column in parts[0].items()}, *parts[1:])


def read(path: Path, *, fields: Fields = None, topic: str | None = None, threads: int = 0) -> Frame:
    """A file with one frame."""
    stream = frames(path, fields=fields, topic=topic, threads=threads)
    first = next(stream, None)
    if first is None or (first.topic is not None and next(stream, None) is not None):
        raise ValueError(f"{os.fspath(path)}: has not exactly one frame; go through sparsight.frames")
    return first


def frame_of(cloud: Cloud, fields: Fields = None) -> Frame:
    if isinstance(cloud, Frame):
        return cloud
    if isinstance(cloud, str | os.PathLike):
        return read(cloud, fields=fields)
    if isinstance(cloud, Mapping):
        return Frame({name: as_array(column) for name, column in cloud.items()})
    if isinstance(cloud, np.ndarray) and cloud.dtype.names:
        return Frame({name: cloud[name].reshape(-1) for name in cloud.dtype.names if cloud[name].ndim == cloud.ndim})
    array, names = as_array(cloud), names_of(fields)
    if array.ndim != 2 or array.shape[1] not in ((len(names),) if names else (3, 4)):
        expected = f"[points, {len(names)}]" if names else "[points, 3|4], or `fields` to name the columns"
        raise ValueError(f"points: got {list(array.shape)}, expected {expected}")
    return Frame(dict(zip(names or ("x", "y", "z", "intensity"), array.T, strict=False)))


def tell_losses(path: Path, losses: str) -> None:
    if losses:
        warnings.warn(f"{os.fspath(path)}: {losses}", stacklevel=3)


def write(path: Path, cloud: Cloud, *, fields: Fields = None) -> None:
    """Writes the points as .bin, .pcd, .ply, .npy, .csv or .points, and warns of what the format cannot hold."""
    frame = frame_of(cloud, fields)
    losses = _core.write_points(encoded(path), tuple(frame.fields.items()))
    tell_losses(path, losses or ("the triangles are not written" if len(frame.triangles) else ""))
