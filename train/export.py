"""From the trained network to a Sparsight model file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .dataset import CLASSES, Array
from .layers import Layer
from .network import BOX_PARTS, DESCRIPTION, FEATURE_SCALES, PILLAR, STRIDE, Network
from .windows import HEIGHTS

REACH = 70.4


class Graph:
    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.tensors: dict[str, Array] = {}

    def add(self, name: str, op: str, *inputs: str, weights: dict[str, str] | None = None, **settings: Any) -> str:
        self.nodes.append({"name": name, "op": op, "inputs": inputs, "settings": settings, "weights": weights or {}})
        return name

    def store(self, name: str, weight: Array, bias: Array) -> dict[str, str]:
        self.tensors |= {f"{name}.weight": np.ascontiguousarray(weight), f"{name}.bias": np.ascontiguousarray(bias)}
        return {"weight": f"{name}.weight", "bias": f"{name}.bias"}

    def linear(self, name: str, layer: Layer, source: str, rows: slice = slice(None)) -> str:
        weight, bias = (values[rows] for values in folded(layer))
        if layer.transposed:
            weights = self.store(name, weight.transpose(3, 0, 1, 2), bias)
            return self.add(name, "upconv2d", source, weights=weights, channels=len(bias), stride=layer.stride)
        geometry = {"channels": len(bias), "kernel": layer.kernel, "stride": layer.stride, "pad": layer.pad}
        return self.add(
            name, "conv2d", source, weights=self.store(name, weight.transpose(0, 3, 1, 2), bias), **geometry
        )

    def layer(self, name: str, layer: Layer, source: str) -> str:
        return self.add(name, "relu", self.linear(f"{name}.linear", layer, source))


def folded(layer: Layer) -> tuple[Array, Array]:
    """The weights as [out, y, x, in], and the bias, with the norm in them."""
    weight, bias = layer.taps(layer.weight), layer.bias
    if norm := layer.norm:
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight, bias = weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale
    return weight.detach().cpu().numpy(), bias.detach().cpu().numpy()


def add_pillars(graph: Graph, network: Network) -> str:
    bounds = [-REACH, -REACH, HEIGHTS[0], REACH, REACH, HEIGHTS[1]]
    grid = {"range": bounds, "size": [PILLAR, PILLAR, HEIGHTS[1] - HEIGHTS[0]], "clip_to_range": False}
    graph.add("pillars", "pillarize", weights=None, features=3, max_points=1000, max_pillars=200000, **grid)
    layers = []
    for name, layer, scales in ("point", network.point, FEATURE_SCALES), ("pillar", network.pillar, np.ones(1, "f")):
        weight, bias = folded(layer)
        layers.append({"channels": len(bias), "weights": graph.store(name, weight[:, 0, 0] * scales, bias)})
    return graph.add("encoder", "pillar_encoder", "pillars", describe=DESCRIPTION, layers=layers, padded=False)


def add_backbone(graph: Graph, network: Network, x: str) -> str:
    ends = []
    for number, stage in enumerate(network.stages):
        for index, layer in enumerate(stage):
            x = graph.layer(f"stages.{number}.{index}", layer, x)
        ends.append(x)
    x = graph.add("joined", "add", ends[1], graph.layer("up_coarse", network.up_coarse, x))
    x = graph.layer("up_middle", network.up_middle, graph.layer("blend", network.blend, x))
    return graph.add("neck", "add", ends[0], x)


def add_head(graph: Graph, network: Network, x: str) -> None:
    heat = graph.linear("heat", network.heat, graph.layer("heat_hidden", network.heat_hidden, x))
    inputs = [
        graph.add("candidates", "select_anchors", heat, anchors=1, classes=len(CLASSES), min_score=0.3, keep=4096)
    ]
    for index, layer in enumerate(network.box_hidden):
        x = graph.layer(f"box_hidden.{index}", layer, x)
    first = 0
    for name, turn in BOX_PARTS.items():
        inputs.append(graph.linear(name, network.box, x, slice(first, first + len(turn))))
        first += len(turn)
    cell = PILLAR * STRIDE
    grid = {"grid": [round(2 * REACH / cell)] * 2, "origin": [cell / 2 - REACH] * 2, "step": [cell] * 2}
    graph.add("decoded", "decode_centers", *inputs, weights=None, doubled_angle=True, **grid)
    graph.add("boxes", "suppress", "decoded", max_iou=0.05, keep=500)


def export(network: Network, path: Path, notice: str | None) -> None:
    graph = Graph()
    add_head(graph, network, add_backbone(graph, network, add_pillars(graph, network)))
    task: dict[str, Any] = {"type": "detect", "classes": CLASSES, "fields": ["x", "y", "z"], "intensity": "raw"}
    task |= {"sensor_height": 0, "finds_ground": True}
    description = {"version": 1, "task": task, "nodes": graph.nodes} | ({"notice": notice} if notice else {})
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(safetensors.numpy.save(graph.tensors, {"sparsight": json.dumps(description)}))
    partial.replace(path)
