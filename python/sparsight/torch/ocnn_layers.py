"""ocnn's layers as nodes. Each translation gets the call's arguments by their names."""

from collections.abc import Callable
from types import SimpleNamespace as Call
from typing import Any

import ocnn
import torch
from ocnn import nn
from ocnn.nn.octree_interp import octree_nearest_upsample

from . import functions
from .graph import Derived, NotTraceableError, Rows, Value
from .tracer import Tracer

LAYERS: dict[Any, Callable[[Tracer, Call], Any]] = {}


def translates(*layers: Any) -> Callable[[Any], Any]:
    def register(translate: Any) -> Any:
        LAYERS.update({getattr(layer, "forward", layer).__code__: translate for layer in layers})
        return translate

    return register


def convolution(
    tracer: Tracer, call: Call, op: str, layer: Any, channels: int, groups: int = 0, **weights: Any
) -> Value:
    kernel, stride = getattr(layer, "kernel_size", [2, 2, 2]), getattr(layer, "stride", 2)
    depth = call.depth + (0 if stride == 1 else 1 if op == "octree_deconv" else -1)
    settings = {"kernel": kernel, "stride": stride} | ({} if op == "octree_depthwise" else {"channels": channels})
    source = tracer.on_level(call, layer.nempty, depth + layer.nempty)
    weights = weights or {"weight": layer.weights, "bias": getattr(layer, "bias", None)}
    return tracer.layer(
        op, [source], (depth, layer.nempty), channels, settings | ({"groups": groups} if groups else {}), **weights
    )


@translates(nn.OctreeConv, nn.OctreeConvK2, functions.OctreeConv)
def conv(tracer: Tracer, call: Call) -> Value:
    return convolution(tracer, call, "octree_conv", call.self, call.self.out_channels)


@translates(nn.OctreeDeconv, nn.OctreeDeconvK2, functions.OctreeDeconv)
def deconv(tracer: Tracer, call: Call) -> Value:
    return convolution(tracer, call, "octree_deconv", call.self, call.self.out_channels)


@translates(nn.OctreeDWConv)
def depthwise(tracer: Tracer, call: Call) -> Value:
    return convolution(tracer, call, "octree_depthwise", call.self, call.self.in_channels)


@translates(nn.OctreeGroupConv)
def grouped(tracer: Tracer, call: Call) -> Value:
    parts = call.self.convs
    weight = torch.stack([part.weights for part in parts]).squeeze(0)
    bias = torch.cat([part.bias for part in parts]) if parts[0].use_bias else None
    return convolution(
        tracer, call, "octree_conv", parts[0], call.self.out_channels, len(parts), weight=weight, bias=bias
    )


@translates(nn.octree_max_pool, functions.octree_max_pool)
def max_pool(tracer: Tracer, call: Call) -> Any:
    source = tracer.on_level(call, call.nempty)
    pooled = tracer.layer("octree_max_pool", [source], (call.depth - 1, call.nempty))
    return [pooled, Derived("pool's indices", [source])] if getattr(call, "return_indices", False) else pooled


@translates(nn.octree_max_unpool)
def unpool(tracer: Tracer, call: Call) -> Value:
    inputs = [tracer.on_level(call, call.nempty), *tracer.derived(call.indices, "pool's indices")]
    return tracer.layer("octree_unpool", inputs, (call.depth + 1, call.nempty))


@translates(nn.octree_avg_pool, functions.octree_avg_pool)
def avg_pool(tracer: Tracer, call: Call) -> Value:
    kernel = list(map(int, call.kernel)) if hasattr(call, "kernel") else functions.sides_of(call.kernel_size)
    level = (call.depth - 1, True) if call.stride == 2 else (call.depth, call.nempty)
    settings = {"kernel": kernel, "stride": call.stride}
    return tracer.layer("octree_avg_pool", [tracer.on_level(call, call.nempty)], level, 0, settings)


@translates(nn.octree_global_pool, functions.octree_global_pool)
def global_pool(tracer: Tracer, call: Call) -> Value:
    return tracer.layer("octree_global_pool", [tracer.on_level(call, call.nempty)], "samples")


@translates(nn.octree2voxel)
def voxels(tracer: Tracer, call: Call) -> Value:
    return tracer.layer("octree_voxels", [tracer.on_level(call, call.nempty)], "voxels")


@translates(nn.octree_pad)
def pad(tracer: Tracer, call: Call) -> Value:
    source = tracer.on_level(call, True, call.depth + 1)
    return tracer.layer("octree_pad", [source], (call.depth, False), 0, {"value": call.val})


@translates(nn.octree_depad)
def depad(tracer: Tracer, call: Call) -> Value:
    return tracer.layer("octree_depad", [tracer.on_level(call, False, call.depth + 1)], (call.depth, True))


@translates(nn.OctreeGroupNorm)
def group_norm(tracer: Tracer, call: Call) -> Value:
    layer, settings = call.self, {"groups": call.self.group, "epsilon": call.self.eps}
    inputs = [tracer.on_level(call, layer.nempty)]
    return tracer.graph.rowwise("octree_group_norm", inputs, 0, settings, weight=layer.weights[0], bias=layer.bias[0])


def interpolation(tracer: Tracer, call: Call, is_linear: bool, options: Any, box: Any) -> Value:
    queries = tracer.value(call.pts).name, box
    if queries[0] not in tracer.arguments or call.octree is not tracer.given or tracer.queries not in (None, queries):
        raise NotTraceableError("interpolation at anything but one argument's points, in the given octree")
    tracer.queries = queries
    settings = {"method": "linear" if is_linear else "nearest", "wrap": not options.bound_check, "in_cells": not box}
    return tracer.layer("octree_interpolate", [tracer.on_level(call, options.nempty)], "queries", 0, settings)


@translates(nn.OctreeInterp)
def interpolate(tracer: Tracer, call: Call) -> Value:
    if not call.self.rescale_pts:
        return interpolation(tracer, call, call.self.method == "linear", call.self, None)
    if isinstance(call.bbmin, torch.Tensor) or isinstance(call.bbmax, torch.Tensor):
        raise NotTraceableError("OctreeInterp with tensors for its box")
    value = interpolation(tracer, call, call.self.method == "linear", call.self, (call.bbmin, call.bbmax))
    tracer.spoil(call.pts, "points that OctreeInterp has rescaled in place")
    return value


@translates(nn.octree_linear_pts)
def at_points(tracer: Tracer, call: Call) -> Value:
    return interpolation(tracer, call, True, call, None)


@translates(nn.octree_nearest_pts)
def at_nearest(tracer: Tracer, call: Call) -> Value:
    return interpolation(tracer, call, False, call, None)


@translates(nn.OctreeUpsample, octree_nearest_upsample)
def upsample(tracer: Tracer, call: Call) -> Value:
    layer, target = getattr(call, "self", call), getattr(call, "target_depth", None)
    target = call.depth + 1 if target is None else target
    source = tracer.on_level(call, layer.nempty, target + layer.nempty)
    method = "linear" if getattr(layer, "method", None) == "linear" else "nearest"
    settings = {"method": method, "wrap": True, "levels": target - call.depth}
    return (
        tracer.layer("octree_upsample", [source], (target, layer.nempty), 0, settings)
        if target > call.depth
        else source
    )


@translates(ocnn.octree.Octree.get_input_feature)
def features(tracer: Tracer, call: Call) -> Value:
    if call.self is not tracer.given:
        raise NotTraceableError("features of an octree that is no argument")
    tracer.reads_features = True
    depth, channels = call.self.depth, call.self.get_input_feature(call.feature, True).shape[1]
    settings = {"features": call.feature, "convention": "ocnn-pytorch", "depth": depth, "occupied": bool(call.nempty)}
    rows = Rows("nodes", (depth, bool(call.nempty)))
    return tracer.graph.add("octree_features", [], channels, rows, settings | {"channels": channels})


@translates(nn.octree_align)
def align(tracer: Tracer, call: Call) -> Value:
    source = tracer.on_level(Call(data=call.value, octree=call.octree, depth=call.depth), call.nempty)
    if call.octree_query is call.octree:
        return source
    if call.octree is not tracer.given:
        raise NotTraceableError("octree_align from a new octree")
    tracer.begin_growth(call.octree_query)
    graph, levels = tracer.graph, call.depth + call.nempty
    if levels - 1 not in graph.splits:
        return graph.on_growing_tree(source)
    after = graph.after_splits(graph.splits[levels - 1][0], levels)
    return graph.add(
        "octree_align", [source, after], source.channels, Rows("nodes", (call.depth, bool(call.nempty)), True)
    )


@translates(ocnn.octree.Octree.octree_split)
def split(tracer: Tracer, call: Call) -> None:
    tracer.begin_growth(call.self)
    (logits,) = tracer.derived(call.split, "choice between two logits")
    logits.rows.settle((call.depth, False))
    if call.depth in tracer.graph.splits:
        raise NotTraceableError(f"splitting depth {call.depth} twice")
    tracer.graph.splits[call.depth] = tracer.graph.on_growing_tree(logits), {"grow": False}


@translates(ocnn.octree.Octree.octree_grow)
def grow(tracer: Tracer, call: Call) -> None:
    tracer.begin_growth(call.self)
    if call.depth - 1 not in tracer.graph.splits:
        raise NotTraceableError("octree_grow without octree_split before it")
    tracer.graph.splits[call.depth - 1][1]["grow"] = True
