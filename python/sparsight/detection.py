"""Boxes, and what describes a sensor."""

from dataclasses import dataclass, field

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, Path, as_array, encoded


@dataclass(frozen=True, eq=False)
class Boxes:
    """By falling score, in the input's frame: x forward, y left, z up."""

    labels: Array
    class_ids: Array
    scores: Array
    centers: Array
    sizes: Array  # length, width, height
    yaws: Array  # counter-clockwise from +x
    tilts: Array  # pitch and roll, which are zero unless the sensor is tilted
    velocities: Array | None
    dropped: dict[str, int] = field(default_factory=dict)
    sensor_height: float | None = None
    ms: float = 0

    def __len__(self) -> int:
        return len(self.scores)

    def to_array(self) -> Array:
        """[boxes, 7], as `ops` takes them in the convention "lidar"."""
        return np.column_stack([self.centers, self.sizes, self.yaws])


def columns_of(table: Array, classes: Array) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    ids = table[:, 0].astype(int)
    return classes[ids], ids, table[:, 1], table[:, 2:5], table[:, 5:8], table[:, 8], table[:, 9:11]


class Camera:
    """The left colour camera of a KITTI calibration file."""

    def __init__(self, path: Path, size: tuple[int, int] = (1242, 375)) -> None:
        self._bytes: bytes = _core.read_calibration(encoded(path), *size)


def rigid_bytes(matrix: ArrayLike) -> bytes:
    rows = as_array(matrix).astype("f8")
    if rows.shape not in ((3, 4), (4, 4)) or (len(rows) == 4 and rows[3].tolist() != [0, 0, 0, 1]):
        raise ValueError(f"got {list(rows.shape)}, expected a [3, 4] matrix, or one with 0, 0, 0, 1 below it")
    return rows[:3].tobytes()


def simulate(seed: int = 0, beams: int = 64, sensor_height: float = 1.75) -> tuple[Array, Boxes]:
    """A sweep of a made-up street as [points, 4], and the cars and people that it hits."""
    points, table = _core.simulate(seed, beams, sensor_height)
    return points, Boxes(*columns_of(table, np.array(["Car", "Pedestrian"])), None)
