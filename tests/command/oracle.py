"""PointPillars as OpenPCDet defines it, densely and in float64. Missing weights are drawn as needed."""

import itertools
import math
import zlib

import numpy as np


class Network:
    def __init__(self, weights):
        self.weights = weights

    def get(self, name, shape, low, high):
        if name not in self.weights:
            self.weights[name] = (
                np.random.default_rng(zlib.crc32(name.encode(), 7)).uniform(low, high, shape).astype("f")
            )
        return self.weights[name].astype(float)

    def matrix(self, name, shape, fan_in, gain=2.0):
        return self.get(name + ".weight", shape, -gain / fan_in**0.5, gain / fan_in**0.5)

    def norm_relu(self, x, name):
        ranges = {"weight": (0.5, 1.5), "bias": (-0.3, 0.3), "running_mean": (-0.3, 0.3), "running_var": (0.5, 2)}
        scale, shift, mean, variance = (self.get(f"{name}.{key}", x.shape[-1], *r) for key, r in ranges.items())
        self.weights.setdefault(name + ".num_batches_tracked", np.array(7))
        return np.maximum((x - mean) / np.sqrt(variance + 1e-3) * scale + shift, 0)

    def conv(self, x, name, out, kernel, stride, pad=0, gain=2.0):
        weight = self.matrix(name, (out, x.shape[2], kernel, kernel), x.shape[2] * kernel**2, gain)
        padded = np.pad(x, ((pad, pad), (pad, pad), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), (0, 1))[::stride, ::stride]
        return np.tensordot(windows, weight, ((2, 3, 4), (1, 2, 3)))

    def deblock(self, x, index, out, scale, as_conv):
        name = f"backbone_2d.deblocks.{index}"
        if as_conv:
            x = self.conv(x, name + ".0", out, round(1 / scale), round(1 / scale))
        else:
            weight = self.matrix(name + ".0", (x.shape[2], out, scale, scale), x.shape[2])
            x = np.einsum("yxi,ioab->yaxbo", x, weight).reshape(len(x) * scale, -1, out)
        return self.norm_relu(x, name + ".1")


def pillars_of(data, points):
    step = data["DATA_PROCESSOR"][-1]
    low, high = np.float32(data["POINT_CLOUD_RANGE"]).reshape(2, 3)
    size = np.float32(step["VOXEL_SIZE"])
    grid = np.round((high - low) / size).astype(int)
    pillars = {}
    for point in points:
        cell = tuple(np.floor((point[:3] - low) / size).astype(int))
        inside = all(0 <= index < extent for index, extent in zip(cell, grid, strict=True))
        if inside and (cell in pillars or len(pillars) < step["MAX_NUMBER_OF_VOXELS"]["test"]):
            pillars.setdefault(cell, []).append(point)
    slots = step["MAX_POINTS_PER_VOXEL"]
    return [(cell, (np.add(cell, 0.5) * size + low), np.array(p[:slots], float)) for cell, p in pillars.items()], grid


def encode(net, settings, data, points):
    pillars, grid = pillars_of(data, points)
    rows = []
    for _, center, kept in pillars:
        xyz = kept[:, :3]
        parts = [kept if settings["USE_ABSLOTE_XYZ"] else kept[:, 3:], xyz - xyz.mean(0), xyz - center]
        parts += [np.linalg.norm(xyz, axis=1, keepdims=True)] * settings["WITH_DISTANCE"]
        rows.append(
            np.pad(np.hstack(parts), ((0, data["DATA_PROCESSOR"][-1]["MAX_POINTS_PER_VOXEL"] - len(kept)), (0, 0)))
        )
    x = np.array(rows)
    for index, width in enumerate(settings["NUM_FILTERS"]):
        name, out = f"vfe.pfn_layers.{index}", width if index == len(settings["NUM_FILTERS"]) - 1 else width // 2
        x = x @ net.matrix(name + ".linear", (out, x.shape[2]), x.shape[2], 0.5).T
        if settings["USE_NORM"]:
            x = net.norm_relu(x, name + ".norm")
        else:
            x = np.maximum(x + net.get(name + ".linear.bias", out, -0.5, 0.5), 0)
        pooled = x.max(1, keepdims=True)
        x = np.concatenate([x, np.broadcast_to(pooled, x.shape)], 2)
    canvas = np.zeros((grid[1], grid[0], out))
    for (cell, _, _), features in zip(pillars, pooled, strict=True):
        canvas[cell[1], cell[0]] = features
    return canvas


def backbone(net, settings, x):
    scales, branches = settings.get("UPSAMPLE_STRIDES", []), []
    for block, width in enumerate(settings["NUM_FILTERS"]):
        for layer in range(settings["LAYER_NUMS"][block] + 1):
            stride = 1 if layer else settings["LAYER_STRIDES"][block]
            x = net.conv(x, f"backbone_2d.blocks.{block}.{1 + 3 * layer}", width, 3, stride, pad=1)
            x = net.norm_relu(x, f"backbone_2d.blocks.{block}.{2 + 3 * layer}")
        branches.append(x)
        if scales:
            as_conv = scales[block] < 1 or (scales[block] == 1 and settings.get("USE_CONV_FOR_NO_STRIDE"))
            branches[-1] = net.deblock(x, block, settings["NUM_UPSAMPLE_FILTERS"][block], scales[block], as_conv)
    x = np.concatenate(branches, 2)
    return net.deblock(x, len(branches), x.shape[2], scales[-1], False) if len(scales) > len(branches) else x


def anchors_of(sets, bounds, height, width):
    def positions(low, high, count, centered):
        return low + (np.arange(count) + 0.5) * (high - low) / count if centered else np.linspace(low, high, count)

    stacked = []
    for entry in sets:
        xs = positions(bounds[0], bounds[3], width, entry.get("align_center"))
        ys = positions(bounds[1], bounds[4], height, entry.get("align_center"))
        axes = entry["anchor_bottom_heights"], ys, xs, entry["anchor_sizes"], entry["anchor_rotations"]
        rows = [(x, y, z + size[2] / 2, *size, yaw) for z, y, x, size, yaw in itertools.product(*axes)]
        stacked.append(np.reshape(rows, (*map(len, axes), 7)))
    return np.concatenate(stacked, 3).reshape(-1, 7)


def overlap(a, b):
    """Clips one footprint with each edge of the other, in complex numbers."""

    def corners(box):
        signs = (1, 1), (-1, 1), (-1, -1), (1, -1)
        return [complex(*box[:2]) + complex(u * box[3], v * box[4]) / 2 * np.exp(1j * box[6]) for u, v in signs]

    def edges(polygon):
        return zip(polygon, polygon[1:] + polygon[:1], strict=True)

    polygon = corners(a)
    for start, end in edges(corners(b)):
        kept = []
        for p, q in edges(polygon):
            p_side, q_side = ((p - start) / (end - start)).imag, ((q - start) / (end - start)).imag
            kept += [p] * int(p_side >= 0)
            if p_side * q_side < 0:
                kept.append(p + (q - p) * p_side / (p_side - q_side))
        polygon = kept
    return sum((p.conjugate() * q).imag for p, q in edges(polygon)) / 2


def decode(head, anchors, residuals, directions):
    diagonal = np.hypot(anchors[:, 3], anchors[:, 4])
    centers = anchors[:, :3] + residuals[:, :3] * np.c_[diagonal, diagonal, anchors[:, 5]]
    yaws = anchors[:, 6] + residuals[:, 6]
    if directions is not None:
        period = math.tau / head["NUM_DIR_BINS"]
        turns = np.floor((yaws - head["DIR_OFFSET"]) / period + head["DIR_LIMIT_OFFSET"])
        yaws += (directions.argmax(1) - turns) * period
    return np.c_[centers, anchors[:, 3:6] * np.exp(residuals[:, 3:6]), yaws]


def suppress(settings, boxes, scores):
    nms, kept = settings["NMS_CONFIG"], []
    for i in np.argsort(-scores.round(12), kind="stable")[: nms["NMS_PRE_MAXSIZE"]]:
        shared = np.array([overlap(boxes[i], boxes[j]) for j in kept])
        ious = shared / (boxes[i, 3] * boxes[i, 4] + boxes[kept, 3] * boxes[kept, 4] - shared)
        if scores[i] >= settings["SCORE_THRESH"] and not any(ious > nms["NMS_THRESH"]):
            kept.append(i)
    return kept[: nms["NMS_POST_MAXSIZE"]]


def detect(config, weights, points):
    """The boxes, and some stages by name."""
    net, model, data = Network(weights), config["MODEL"], config["DATA_CONFIG"]
    head = model["DENSE_HEAD"]
    stages = {"vfe": encode(net, model["VFE"], data, points)}
    features = stages["backbone_2d"] = backbone(net, model["BACKBONE_2D"], stages["vfe"])
    anchors = anchors_of(head["ANCHOR_GENERATOR_CONFIG"], data["POINT_CLOUD_RANGE"], *features.shape[:2])

    def predict(name, count, gain):
        name, out = "dense_head." + name, len(anchors) // (features.shape[0] * features.shape[1]) * count
        stages[name] = net.conv(features, name, out, 1, 1, gain=gain) + net.get(name + ".bias", out, -0.1, 0.1)
        return stages[name].reshape(-1, count)

    logits = predict("conv_cls", 1 if head["CLASS_AGNOSTIC"] else len(config["CLASS_NAMES"]), 2)
    directions = predict("conv_dir_cls", head["NUM_DIR_BINS"], 2) if "USE_DIRECTION_CLASSIFIER" in head else None
    boxes = decode(head, anchors, predict("conv_box", 7, 0.5), directions)
    scores = 1 / (1 + np.exp(-logits.max(1)))
    found = [
        {
            "label": config["CLASS_NAMES"][logits[i].argmax()],
            "score": scores[i],
            "center": list(boxes[i, :3]),
            "size": list(boxes[i, 3:6]),
            "yaw": boxes[i, 6],
        }
        for i in suppress(model["POST_PROCESSING"], boxes, scores)
    ]
    return found, stages
