"""Things that are no objects. Scenes are few, so these teach most of what must not be detected."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from .dataset import Array, Thing, turned
from .terrain import CLEARANCE, Terrain

SENSOR_HEIGHT = 1.73
ELEVATIONS = np.radians(np.r_[np.linspace(2, -8.33, 32), np.linspace(-8.83, -24.33, 32)])  # of an HDL-64E
AZIMUTH_STEP = np.radians(0.18)

# A solid gives the distances at which rays enter and leave it, in a frame in which it spans -1 to 1.
Solid = Callable[[Array, Array], tuple[Array, Array]]


def block(origin: Array, rays: Array) -> tuple[Array, Array]:
    ends = (np.array([[[-1]], [[1]]]) - origin) / rays
    return ends.min(0).max(1), ends.max(0).min(1)


def ball(origin: Array, rays: Array) -> tuple[Array, Array]:
    squares = (rays**2).sum(1)
    middle = -(rays @ origin) / squares
    half = np.sqrt(np.maximum(middle**2 - (origin @ origin - 1) / squares, 0))
    return middle - half, middle + half


def post(origin: Array, rays: Array) -> tuple[Array, Array]:
    (enter, leave), (first, last) = ball(origin[:2], rays[:, :2]), block(origin[2:], rays[:, 2:])
    return np.maximum(enter, first), np.minimum(leave, last)


# The solid, its size, the height of its underside, and how deep beams get into it.
Part = tuple[Solid, Sequence[float], float, float]


def random_parts(random: Generator) -> list[Part]:
    u = random.uniform
    thin, trunk, stem = u(0.06, 0.25), u(0.15, 0.7), u(1.2, 3)
    kinds: list[list[Part]] = [
        [(block, (u(1.5, 9), u(0.1, 0.5), u(0.5, 3.5)), 0, 0)],  # wall
        [(block, (u(2, 9), 0.05, u(0.9, 2.2)), 0, u(0.03, 0.3))],  # fence
        [(block, (u(2, 9), 0.1, u(0.2, 0.5)), u(0.3, 0.8), 0)],  # rail
        [(block, (u(2, 7), u(2, 6), u(2.8, 5)), 0, 0)],  # building
        [(block, (u(0.4, 1.6), u(0.4, 1.1), u(0.6, 1.5)), 0, 0)],  # bin
        [(block, (u(1.5, 7), u(0.6, 2.2), u(0.7, 2.4)), 0, u(0.08, 0.4))],  # hedge
        [(ball, (u(1.5, 5), u(1, 3), u(1, 3)), u(-0.6, 0), u(0.08, 0.5))],  # bush
        [(ball, (u(0.5, 1.8), u(0.5, 1.2), u(0.8, 3)), u(-0.4, 0), u(0.1, 0.4))],  # shrub
        [(ball, (u(3, 8), u(2, 4), height := u(1.2, 3.5)), -height / 2, u(0, 0.1))],  # mound
        [(post, (thin, thin, u(0.7, 5)), 0, 0)],
        [(post, (0.08, 0.08, stem), 0, 0), (block, (u(0.3, 1.2), 0.05, u(0.3, 0.9)), stem, 0)],  # sign
        [(post, (trunk, trunk, stem + 1), 0, 0), (ball, (u(1, 4), u(1, 4), u(1.5, 4)), stem, u(0.2, 0.8))],  # tree
    ]
    return kinds[random.integers(len(kinds))]


def simulated(random: Generator) -> Thing:
    parts, distance, yaw = random_parts(random), random.uniform(7, 65), random.uniform(-np.pi, np.pi)
    length, width, _ = np.max([size for _, size, _, _ in parts], 0)
    half = np.arctan2(np.hypot(length, width) / 2, distance - 2)
    azimuth, elevation = (a.ravel() for a in np.meshgrid(np.arange(-half, half, AZIMUTH_STEP), ELEVATIONS))
    rays, ranges = np.c_[np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], np.full(len(azimuth), np.inf)
    for solid, size, bottom, depth in parts:
        center, radii = np.array([distance, 0, bottom + size[2] / 2 - SENSOR_HEIGHT]), np.array(size) / 2
        enter, leave = solid(turned(-center, -yaw) / radii, turned(rays, -yaw) / radii)
        hit = enter + random.exponential(depth, len(rays))
        ranges = np.where((hit < leave) & (hit > 0), np.minimum(ranges, hit), ranges)
    is_seen = np.isfinite(ranges) & (random.random(len(rays)) < random.uniform(0.6, 1.1))
    points = rays[is_seen] * random.normal(ranges[is_seen], 0.015)[:, None]
    box = np.array([distance, 0, 1 - SENSOR_HEIGHT, length, width, 2, yaw], "f")
    return Thing((points[points[:, 2] > -SENSOR_HEIGHT] - box[:3]).astype("f"), box, "clutter")


def cut_out(random: Generator, terrain: Terrain) -> Thing:
    """A piece of a real scene's obstacles, often cut down to a car's height."""
    points, spot = terrain.scene.points, terrain.spots[random.integers(len(terrain.spots))]
    radius, top = random.uniform(0.6, 2.6), random.uniform(1.2, 4)
    is_obstacle = (terrain.above > CLEARANCE / 2) & (terrain.above < top) & ~terrain.is_labelled
    chosen = is_obstacle & (np.hypot(*(points[:, :2] - spot[:2]).T) < radius)
    piece = np.c_[points[chosen, :2] - spot[:2], terrain.above[chosen] * random.uniform(0.7, 1.3) - 1]
    return Thing(piece.astype("f"), np.array([*spot[:2], 1 - SENSOR_HEIGHT, radius, radius, 2, 0], "f"), "clutter")


def make_clutter(random: Generator, terrains: Sequence[Terrain], count: int) -> list[Thing]:
    things = [simulated(random) for _ in range(count)]
    things += [cut_out(random, terrains[i]) for i in random.integers(len(terrains), size=2 * count)]
    return [thing for thing in things if len(thing.points) >= 8]
