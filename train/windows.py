"""Training samples: small squares of a scene, with things pasted in, as some other sensor might see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .clutter import make_clutter
from .dataset import BACKGROUND, Array, Scene, Thing, class_of, is_inside, turned
from .terrain import CLEARANCE, Terrain

SIDE = 19.2
HEIGHTS = -3.0, 4.0  # around the ground
PASTED = {0: 7.5, 1: 1.6, 2: 1.1, BACKGROUND: 5.5}  # attempts in the mean window
MOST_POINTS = 6000
FEWEST_POINTS = 4  # of an object that should be found
BEAM = np.radians(0.42)
UNSURE = -2  # the class of an object that is neither to be found nor to be missed


@dataclass
class Window:
    points: Array  # from the window's middle, and from the ground near the sensor
    boxes: Array
    classes: Array


@dataclass
class Placed:
    points: Array
    box: Array
    kind: int


class Shelf:
    """Things by their distance from the sensor, which decides how they look."""

    def __init__(self, things: Sequence[Thing]) -> None:
        self.things = sorted(things, key=lambda thing: float(np.hypot(*thing.box[:2])))
        self.ranges = np.array([np.hypot(*thing.box[:2]) for thing in self.things])

    def near(self, random: Generator, distance: float) -> Thing:
        first, end = np.searchsorted(self.ranges, [0.75 * distance - 2, 1.2 * distance + 2]).tolist()
        spare = max(len(self.things) // 6 - (end - first), 0)  # or the few at rare distances would be learnt by heart
        return self.things[int(random.integers(max(first - spare - 1, 0), min(end + spare + 1, len(self.things))))]


def place(random: Generator, thing: Thing, spot: Array, ground: float) -> Placed:
    """Turns the thing about the sensor, so that the side that was seen still faces it."""
    points, box = thing.points, thing.box.copy()
    if random.random() < 0.5:
        points = points * np.array([1, -1, 1], "f")
        box[[1, 6]] *= -1
    angle, scale = np.arctan2(spot[1], spot[0]) - np.arctan2(box[1], box[0]), random.uniform(0.95, 1.05)
    box[3:6] *= scale
    box[:3], box[6] = (*spot[:2], ground + box[5] / 2 + random.normal(0, 0.04)), box[6] + angle
    return Placed(turned(points, angle) * np.float32(scale) + box[:3], box, class_of(thing.name))


OUTLINE = np.array([(x, y, 0) for x in np.linspace(-0.5, 0.5, 7) for y in (-0.5, 0, 0.5)], "f")


def outline(box: Array) -> Array:
    return np.asarray(turned(OUTLINE * box[3:6], box[6]) + box[:3])


def directions(points: Array) -> tuple[Array, Array, Array]:
    ranges = np.hypot(points[:, 0], points[:, 1])
    return np.arctan2(points[:, 1], points[:, 0]), np.arctan2(points[:, 2], ranges), ranges


def is_lit(points: Array, first_pasted: int) -> Array:
    """False in the shadows of the pasted points."""
    azimuths, elevations, ranges = directions(points)
    columns, lines = (((a - a.min()) / step).astype(int) for a, step in ((azimuths, BEAM), (elevations, 1.2 * BEAM)))
    pixels = lines * (columns.max() + 1) + columns
    nearest = np.full(pixels.max() + 1, np.inf, "f")
    np.minimum.at(nearest, pixels[first_pasted:], ranges[first_pasted:])
    return np.asarray(ranges < nearest[pixels] + np.where(np.arange(len(points)) < first_pasted, 0.5, 4))


def is_sampled(random: Generator, points: Array) -> Array:
    """Some windows are seen by fewer beams, and with fewer points on each."""
    kept, share = np.ones(len(points), bool), 1.0
    if random.random() < 0.25:
        period = random.uniform(1.7, 4) * BEAM
        kept, share = (directions(points)[1] + random.uniform(0, period)) % period < BEAM, random.uniform(0.4, 1)
    return np.asarray(kept & (random.random(len(points)) < min(share, MOST_POINTS / max(kept.sum(), 1))))


class Windows:
    def __init__(self, scenes: Sequence[Scene], things: Sequence[Thing], seed: int) -> None:
        self.terrains = [Terrain(scene) for scene in scenes]
        things = [*things, *make_clutter(np.random.default_rng(seed), self.terrains, min(len(things) // 3 + 20, 4000))]
        kinds = {kind: [thing for thing in things if class_of(thing.name) == kind] for kind in PASTED}
        self.shelves = {kind: Shelf(chosen) for kind, chosen in kinds.items() if chosen}
        # Neighbouring frames look alike, so a scene counts for less the more it shares its obstacles with others.
        sketches = np.array([self.sketch(terrain) for terrain in self.terrains], "f")
        sketches /= np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-9
        weights = 1 / np.sqrt((sketches @ sketches.T > 0.6).sum(1) + 1e-3)
        self.shares = np.cumsum(weights) / weights.sum()

    @staticmethod
    def sketch(terrain: Terrain) -> Array:
        points = terrain.scene.points[terrain.above > CLEARANCE]
        return np.asarray(np.histogram2d(points[:, 0], points[:, 1], 40, [(-60, 60)] * 2)[0].ravel() > 0)

    def paste(self, random: Generator, terrain: Terrain, middle: Array, obstacles: Array, own: list[Placed]) -> None:
        kinds = [kind for kind in self.shelves for _ in range(random.poisson(PASTED[kind]))]
        for kind in random.permutation(np.array(kinds, int)):
            spot = middle + random.uniform(-0.45, 0.45, 3) * SIDE
            distance = float(np.hypot(*spot[:2]))
            if distance < 3.5 or not terrain.view[0] < np.arctan2(spot[1], spot[0]) < terrain.view[1]:
                continue
            new = place(random, self.shelves[kind].near(random, distance), spot, terrain.height_at(spot))
            column = np.array([*new.box[:5], 100, new.box[6]], "f")
            others = np.concatenate([obstacles[:0], *(outline(other.box) for other in own)])
            if not is_inside(others, column, 0.3).any() and is_inside(obstacles, column, 0.1).sum() <= 3:
                own.append(new)

    def populate(self, random: Generator, terrain: Terrain, middle: Array) -> tuple[Array, list[Placed]]:
        scene, reach = terrain.scene, SIDE / np.sqrt(2)
        chosen = np.hypot(scene.points[:, 0] - middle[0], scene.points[:, 1] - middle[1]) < reach
        labelled = zip(scene.boxes, scene.names, strict=True)
        things = [Placed(scene.points[:0], box, class_of(name)) for box, name in labelled]
        things = [thing for thing in things if np.hypot(*(thing.box[:2] - middle[:2])) < reach + 3]
        stretch = 1.0
        if random.random() < 0.5:  # without its objects, the scene may take other proportions
            chosen, things, stretch = chosen & ~terrain.is_labelled, [], np.exp(random.uniform(-0.6, 0.3))
        points, above = scene.points[chosen], terrain.above[chosen]
        points[:, 2] += np.maximum(above - 0.1, 0) * (stretch - 1)
        self.paste(random, terrain, middle, points[(above > CLEARANCE) & (above * stretch < 2)], things)
        first_pasted, points = len(points), np.concatenate([points, *(thing.points for thing in things)])
        if first_pasted < len(points) and random.random() < 0.85:
            points = points[is_lit(points, first_pasted)]
        return points[is_sampled(random, points)], [thing for thing in things if thing.kind != BACKGROUND]

    def sample(self, random: Generator) -> Window:
        terrain = self.terrains[min(int(np.searchsorted(self.shares, random.random())), len(self.terrains) - 1)]
        middle = terrain.spots[random.integers(len(terrain.spots))] + random.normal(0, 2, 3).astype("f")
        middle[2] = terrain.level + random.normal(0, 0.12 + np.hypot(*middle[:2]) / 200)
        points, things = self.populate(random, terrain, middle)
        boxes = np.array([thing.box for thing in things], "f").reshape(-1, 7)

        mirror, angle, scale = random.choice([-1, 1]), random.uniform(-np.pi, np.pi), random.uniform(0.96, 1.04)
        matrix = turned(np.diag([1, mirror, 1]).astype("f"), angle) * np.float32(scale)
        matrix[:2, 2] = random.normal(0, 0.015, 2)  # a slope
        points = (points - middle) @ matrix
        boxes[:, :3], boxes[:, 3:6] = (boxes[:, :3] - middle) @ matrix, boxes[:, 3:6] * scale
        boxes[:, 6] = mirror * boxes[:, 6] + angle
        x, y, z = points.T
        points = points[(np.maximum(np.abs(x), np.abs(y)) < SIDE / 2 - 1e-3) & (z > HEIGHTS[0]) & (z < HEIGHTS[1])]
        lifted = boxes + np.array([0, 0, 0.15, 0, 0, 0, 0], "f")  # off the ground
        counts = np.array([is_inside(points, box).sum() for box in lifted], int)
        classes = np.where(counts >= FEWEST_POINTS, np.array([thing.kind for thing in things], int), UNSURE)
        return Window(points, boxes[counts > 0], classes[counts > 0])
