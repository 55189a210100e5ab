"""What oracle.py lacks for the other frameworks, heads and backbones. Missing weights are drawn as needed.

A box is a row of centre, length, width, height, yaw and perhaps a velocity. A choice that float32 could make otherwise
fails here, on every machine alike: change the test's seed or threshold then.
"""

import math
import re

import numpy as np
import oracle

CLOSE = "too close to call"


class Network(oracle.Network):
    def norm(self, x, name, epsilon=1e-3):
        """The variances are small, so that a wrong epsilon shows."""
        ranges = {"weight": (0.06, 0.12), "bias": (-0.1, 0.2), "running_mean": (-0.1, 0.1), "running_var": (2e-3, 8e-3)}
        scale, shift, mean, variance = (self.get(f"{name}.{key}", x.shape[-1], *r) for key, r in ranges.items())
        return (x - mean) / np.sqrt(variance + epsilon) * scale + shift

    def norm_relu(self, x, name, epsilon=1e-3):
        return np.maximum(self.norm(x, name, epsilon), 0)

    def project(self, x, name, out, kernel=1, gain=1.0):
        return self.conv(x, name, out, kernel, 1, kernel // 2, gain) + self.get(name + ".bias", out, -0.1, 0.1)

    def hidden(self, x, conv, norm, epsilon, has_bias=False):
        x = self.project(x, conv, 8, 3, 2) if has_bias else self.conv(x, conv, 8, 3, 1, 1)
        return self.norm_relu(x, norm, epsilon)

    def renamed(self, rules):
        names = "\n".join(self.weights)
        for pattern, replacement in rules.items():
            names = re.sub(pattern, replacement, names)
        return dict(zip(names.split("\n"), self.weights.values(), strict=True))


def group(points, bounds, size, slots=None, cap=None, overflow="skip", reciprocal=False, axes=3):
    """The retained points of each cell (x, y, z), and the grid's extents."""
    (low, high), size = np.float32(bounds).reshape(2, 3), np.float32(size)
    grid = np.round((high - low) / size).astype(int)
    indices = np.floor((points[:, :3] - low) * (1 / size) if reciprocal else (points[:, :3] - low) / size).astype(int)
    indices[:, axes:] = 0
    inside, cells = ((indices >= 0) & (indices < grid)).all(1), {}
    for cell, point in zip(map(tuple, indices[inside]), points[inside], strict=True):
        if cell in cells or len(cells) != cap or overflow == "lowest":
            cells.setdefault(cell, []).append(point)
        elif overflow == "stop":
            break
    kept = sorted(cells, key=lambda cell: cell[::-1])[:cap]
    return {cell: np.array(cells[cell][:slots], float) for cell in kept}, grid


def encode(net, cells, grid, bounds, size, widths, slots=None, center_axes=3, overwrite=False):
    """With `overwrite`, the offsets from the centre also replace the position. Without slots, nothing is padded."""
    pillars = []
    for cell, points in cells.items():
        offsets = (points[:, :3] - bounds[:3] - np.add(cell, 0.5) * size)[:, :center_axes]
        own = np.c_[offsets, points[:, center_axes:]] if overwrite else points
        rows = np.c_[own, points[:, :3] - points[:, :3].mean(0), offsets]
        pillars.append(np.pad(rows, ((0, slots - len(rows) if slots else 0), (0, 0))))
    x, counts = np.vstack(pillars), [len(rows) for rows in pillars]
    for index, width in enumerate(widths):
        name, out = f"vfe.pfn_layers.{index}", width if index == len(widths) - 1 else width // 2
        limit = 2 / np.maximum(abs(x).max(0), 0.5)  # so that no feature drowns the others
        x = net.norm_relu(x @ net.get(name + ".linear.weight", (out, len(limit)), -limit, limit).T, name + ".norm")
        pooled = np.maximum.reduceat(x, np.cumsum(counts) - counts)
        x = np.c_[x, pooled.repeat(counts, 0)]
    canvas = np.zeros((grid[1], grid[0], out))
    columns, lines, _ = np.transpose(list(cells))
    canvas[lines, columns] = pooled
    return canvas


def mean_voxels(cells, grid, depth):
    """A volume of (z, y, x, channel), and which of its voxels are active."""
    volume, active = np.zeros((depth, grid[1], grid[0], 4)), np.zeros((depth, grid[1], grid[0]), bool)
    for cell, points in cells.items():
        volume[cell[::-1]], active[cell[::-1]] = points.mean(0), True
    return volume, active


def sparse_conv(volume, active, weight, stride=None, pad=(1, 1, 1)):
    """The rows of the active outputs, and where they are. The weight is (out, z, y, x, in). No stride: submanifold."""
    margins, kernel = [(p, p) for p in pad], weight.shape[1:4]
    steps = tuple(slice(None, None, step) for step in stride or (1, 1, 1))

    def windows(array):
        padded = np.pad(array, margins + [(0, 0)] * (array.ndim - 3))
        return np.lib.stride_tricks.sliding_window_view(padded, kernel, (0, 1, 2))[steps]

    reached = windows(active).any((3, 4, 5)) if stride else active
    return np.tensordot(windows(volume)[reached], weight, ((1, 2, 3, 4), (4, 1, 2, 3))), reached


def spread(rows, active):
    volume = np.zeros((*active.shape, rows.shape[1]))
    volume[active] = rows
    return volume


def from_above(volume):
    return volume.transpose(1, 2, 3, 0).reshape(*volume.shape[1:3], -1)


def voxel_backbone(net, volume, active, is_residual):
    def layer(conv, norm, out, shortcut=0, has_bias=False, kernel=(3, 3, 3), **window):
        nonlocal volume, active
        fan_in = volume.shape[3] * math.prod(kernel)
        weight = net.matrix("backbone_3d." + conv, (out, *kernel, volume.shape[3]), fan_in)
        rows, active = sparse_conv(volume, active, weight, **window)
        rows += net.get(f"backbone_3d.{conv}.bias", out, -0.2, 0.2) if has_bias else 0
        volume = spread(np.maximum(net.norm(rows, "backbone_3d." + norm) + shortcut, 0), active)

    layer("conv_input.0", "conv_input.1", 16)
    for stage, width in enumerate([16, 32, 64, 128 if is_residual else 64], 1):
        if stage > 1:
            layer(f"conv{stage}.0.0", f"conv{stage}.0.1", width, stride=(2, 2, 2), pad=(int(stage < 4), 1, 1))
        for block in [1, 2] if stage > 1 else [0, 1] if is_residual else [0]:
            name, before = f"conv{stage}.{block}", volume[active]
            if is_residual:
                layer(name + ".conv1", name + ".bn1", width, has_bias=True)
                layer(name + ".conv2", name + ".bn2", width, before, has_bias=True)
            else:
                layer(name + ".0", name + ".1", width)
    layer("conv_out.0", "conv_out.1", 128, kernel=(3, 1, 1), stride=(2, 1, 1), pad=(0, 0, 0))
    return from_above(volume)


def anchors_over(features, bounds, kinds, centered):
    """(y, x, anchor, 7) for kinds of (size, bottom)."""
    common = {"anchor_rotations": [0, 1.57], "align_center": centered}
    sets = [common | {"anchor_sizes": [size], "anchor_bottom_heights": [bottom]} for size, bottom in kinds]
    return oracle.anchors_of(sets, bounds, *features.shape[:2]).reshape(*features.shape[:2], -1, 7)


def anchor_mask(cells, anchors, bounds, size):
    """second.pytorch keeps an anchor over two pillars or more, counted without the first line and column it covers."""
    covered = np.ones((*anchors.shape[:3], len(cells)), bool)
    for axis, places in enumerate(np.transpose(list(cells))[:2]):
        low, cell = np.float32(bounds[axis]), np.float32(size[axis])
        index = np.indices(anchors.shape[:3], np.float32)[1 - axis]
        center = index * (2 * cell) + np.float32(bounds[axis] + size[axis])
        half = np.float32(np.where(anchors[..., 6] > 1, anchors[..., 4 - axis], anchors[..., 3 + axis]) / 2)
        first, last = (np.floor((edge - low) / cell)[..., None] for edge in (center - half, center + half))
        covered &= (places > np.maximum(first, 0)) & (places <= last)
    return covered.sum(3).ravel() > 1


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def best(scores, count, floor=0.0):
    """The indices of the highest scores above the floor, in order."""
    order = np.argsort(-scores, kind="stable")
    assert len(order) <= count or scores[order[count - 1]] - scores[order[count]] > 5e-6, CLOSE
    assert (abs(scores[order[:count]] - floor) > 5e-6).all(), CLOSE
    return order[:count][scores[order[:count]] > floor]


def rotated_iou(a, b):
    if math.dist(a[:2], b[:2]) > (math.hypot(*a[3:5]) + math.hypot(*b[3:5])) / 2:
        return 0
    shared = oracle.overlap(a, b)
    return shared / (a[3] * a[4] + b[3] * b[4] - shared)


def hull_iou(a, b):
    """Of the upright rectangles around the boxes, each side a metre longer, as if they were made of pixels."""

    def sides(box):
        cos, sin = abs(math.cos(box[6])), abs(math.sin(box[6]))
        return np.array([box[3] * cos + box[4] * sin, box[3] * sin + box[4] * cos]) + 1

    p, q = sides(a), sides(b)
    shared = np.clip((p + q) / 2 - abs(a[:2] - b[:2]), 0, np.minimum(p, q)).prod()
    return shared / (p.prod() + q.prod() - shared)


def negative_square_distance(a, b):
    return -(math.dist(a[:2], b[:2]) ** 2)


def suppress(boxes, scores, order, limit, likeness=rotated_iou):
    kept = []
    for i in order:
        excess = np.array([likeness(boxes[i], boxes[j]) for j in kept]) - limit
        if not ((excess > 1e-4) & (scores[kept] - scores[i] > 5e-6)).any():
            assert (excess < -1e-4).all(), CLOSE
            kept.append(i)
    return np.array(kept, int)


def within(positions, bounds):
    margins = np.c_[positions - bounds[:3], bounds[3:] - positions]
    assert (abs(margins) > 1e-4).all(), CLOSE
    return (margins > 0).all(1)


def report(label, score, box):
    found = {"label": label, "score": score, "center": list(box[:3]), "size": list(box[3:6]), "yaw": box[6]}
    return found | ({"velocity": list(box[7:])} if len(box) > 7 else {})


def center_boxes(maps, names, bounds, step, peaks, floor, limits, cap, *overlap):
    """One task. The maps are heat, offset, z, log size, cosine, sine and velocity."""
    heat, offset, z, size, cos, sin, velocity = maps
    xy = (np.dstack(np.indices(z.shape[:2])[::-1]) + offset) * step + bounds[:2]
    boxes = np.dstack([xy, z, np.exp(size), np.arctan2(sin, cos), velocity]).reshape(-1, 9).repeat(len(names), 0)
    scores = sigmoid(heat).ravel()
    order = best(scores, peaks, floor)
    kept = suppress(boxes, scores, order[within(boxes[order, :3], limits)], *overlap)
    return [report(names[i % len(names)], scores[i], boxes[i]) for i in kept[best(scores[kept], cap)]]
