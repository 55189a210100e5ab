"""The ground of a scene, and where on it there is something to learn from."""

from typing import cast

import numpy as np

from .dataset import Array, Scene, is_inside

CELL, REACH = 2.0, 80.0
SIDE = int(2 * REACH / CELL)
SLOPE, RISE = 0.06, 0.02  # the steepest that counts as ground, between cells and from the sensor on
CLEARANCE = 0.3  # above it, a point is an obstacle


def cells_of(points: Array) -> Array:
    index = np.clip((points[..., :2] + REACH) // CELL, 0, SIDE - 1).astype(int)
    return np.asarray(index[..., 1] * SIDE + index[..., 0])


def around(grid: Array, outside: float) -> Array:
    return np.lib.stride_tricks.sliding_window_view(np.pad(grid, 1, constant_values=outside), (3, 3))


def ground_heights(points: Array) -> Array:
    """For each cell. Those that show no ground take it from their neighbours."""
    cells, lowest = cells_of(points), np.full(SIDE * SIDE, np.inf)
    order = np.lexsort((points[:, 2], cells))
    seen, first, counts = np.unique(cells[order], return_index=True, return_counts=True)
    lowest[seen] = points[order[first + counts // 12], 2]  # not the very lowest: reflections lie below the road
    heights = cone = lowest.reshape(SIDE, SIDE)
    for _ in range(6):
        cone = np.minimum(cone, around(cone, np.inf).min((2, 3)) + SLOPE * CELL)
    distances = np.hypot(*np.meshgrid(*[(np.arange(SIDE) + 0.5) * CELL - REACH] * 2))
    nearby = np.isfinite(heights) & (distances <= distances[np.isfinite(heights)].min() + 10)
    cone = np.minimum(cone, np.median(heights[nearby]) + 0.3 + RISE * distances)  # far cells often show only walls
    heights = np.where(np.isfinite(heights) & (heights <= cone + 0.1), heights, np.nan)
    while np.isnan(heights).any():
        near = around(heights, np.nan)
        known = np.isfinite(near).sum((2, 3))
        heights = np.where(np.isnan(heights) & (known > 0), np.nansum(near, (2, 3)) / np.maximum(known, 1), heights)
    return np.asarray(heights.ravel(), "f")


class Terrain:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.heights = ground_heights(scene.points)
        cells, ranges = cells_of(scene.points), np.hypot(*scene.points[:, :2].T)
        self.above = scene.points[:, 2] - self.heights[cells]
        self.level = float(np.median(self.heights[np.unique(cells[ranges <= max(16, ranges.min())])]))
        self.is_labelled = np.zeros(len(cells), bool)
        for box in scene.boxes:
            self.is_labelled |= is_inside(scene.points, box, 0.25) & (self.above > 0.1)
        azimuths = np.arctan2(scene.points[:, 1], scene.points[:, 0])
        self.view = float(azimuths.min()), float(azimuths.max())
        # One point of each cell, and one more if it holds an obstacle. Far ones are thinned to match the objects.
        spots = np.unique(2 * cells + ((self.above > CLEARANCE) & (self.above < 2)), return_index=True)[1]
        self.spots = scene.points[np.repeat(spots, np.clip(7 - ranges[spots] // 10, 1, 5).astype(int))]

    def height_at(self, place: Array) -> float:
        return cast(float, self.heights[cells_of(place)])
