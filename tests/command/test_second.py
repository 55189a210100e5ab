"""Detectors on sparse voxels."""

import functools
import json

import detector_oracle as reference
import numpy as np
import oracle
import pytest
import safetensors.numpy
from detector_cases import BOUNDS, CLASSES, Detector, openpcdet_config, scatter
from harness import anchor_set, refused, run

VOXEL = [0.4, 0.4, 0.1]
KINDS = [([1.9, 0.8, 1.5], -1.5), ([3, 1.2, 2.5], -1), ([0.5, 0.4, 1], -1.2)]
LAYOUTS = {"out_zyx_in": (0, 1, 2, 3, 4), "zyx_in_out": (1, 2, 3, 4, 0), "zyx_out_in": (1, 2, 3, 0, 4)}


def voxels(depth):
    """Both caps are reached."""
    return reference.mean_voxels(*reference.group(scatter(), BOUNDS, VOXEL, 2, 1200), depth)


@functools.cache
def second(backbone):
    config, net = openpcdet_config(), reference.Network({})
    model, step = config["MODEL"], config["DATA_CONFIG"]["DATA_PROCESSOR"][2]
    step |= {"VOXEL_SIZE": VOXEL, "MAX_POINTS_PER_VOXEL": 2, "MAX_NUMBER_OF_VOXELS": {"train": 9, "test": 1200}}
    model |= {"NAME": "SECONDNet", "VFE": {"NAME": "MeanVFE"}, "BACKBONE_3D": {"NAME": backbone}}
    model["MAP_TO_BEV"] = {"NAME": "HeightCompression", "NUM_BEV_FEATURES": 256}
    model["BACKBONE_2D"]["LAYER_STRIDES"] = [1, 2]
    model["DENSE_HEAD"]["ANCHOR_GENERATOR_CONFIG"] = [
        anchor_set(name, size, [bottom]) | {"feature_map_stride": 8}
        for name, (size, bottom) in zip(CLASSES, KINDS, strict=True)
    ]
    above = reference.voxel_backbone(net, *voxels(41), is_residual="Res" in backbone)
    features = oracle.backbone(net, model["BACKBONE_2D"], above)
    logits, residuals, bins = (
        net.project(features, f"dense_head.conv_{name}", 6 * count, gain=0.5).reshape(-1, count)
        for name, count in [("cls", 3), ("box", 7), ("dir_cls", 2)]
    )
    anchors = reference.anchors_over(features, BOUNDS, KINDS, centered=False).reshape(-1, 7)
    boxes, scores = oracle.decode(model["DENSE_HEAD"], anchors, residuals, bins), reference.sigmoid(logits.max(1))
    kept = reference.suppress(boxes, scores, reference.best(scores, 60, 0.3), 0.05)
    kept = kept[reference.best(scores[kept], 20)]
    return (
        config,
        net.weights,
        above,
        [reference.report(CLASSES[logits[i].argmax()], scores[i], boxes[i]) for i in kept],
    )


def assert_stage(path, want):
    np.testing.assert_allclose(np.load(path), want.transpose(2, 0, 1)[None], atol=1e-4 * abs(want).max())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("backbone", ["VoxelBackBone8x", "VoxelResBackBone8x"])
def test_second_in_each_layout_of_spconv(tmp_path, backbone, layout):
    config, weights, above, expected = second(backbone)
    weights = {name: w.transpose(LAYOUTS[layout]).copy() if w.ndim == 5 else w for name, w in weights.items()}
    case = Detector(tmp_path, {"model_state": weights}, config, scatter())
    case.assert_finds(expected, emulates=layout == "out_zyx_in")  # slow
    case.detect("--dump", tmp_path / "stages", case.scan)
    assert_stage(tmp_path / "stages/map_to_bev.npy", above)


def node(name, op, inputs, **settings):
    weights = {"weight": name} if "conv" in op else {}
    return {"name": name, "op": op, "inputs": inputs, "settings": settings, "weights": weights}


@pytest.mark.parametrize(("kernel", "stride", "pad"), [(3, 2, 1), (2, 2, 0), (3, 3, 0)])
def test_an_inverse_convolution_returns_to_the_finer_voxels(tmp_path, kernel, stride, pad):
    shapes = {
        "down": (6, *[kernel] * 3, 4),
        "up": (3, *[kernel] * 3, 6),
        "head": (1, 120, 1, 1),
        "codes": (7, 120, 1, 1),
    }
    random = np.random.default_rng(2)
    weights = {name: random.normal(0, 0.1, shape).astype("f") for name, shape in shapes.items()}
    grid = {"range": BOUNDS, "size": VOXEL, "clip_to_range": True, "features": 4, "max_points": 2, "max_voxels": 1200}
    pointwise, anchors = {"kernel": 1, "stride": 1, "pad": 0}, [[0, -9.6, -1, 0.4, 0.4, 2, 1, 1, 0]]
    nodes = [
        node("voxels", "voxelize", [], **grid),
        node("coarse", "stride_voxels", ["voxels"], kernel=[kernel] * 2, stride=[stride] * 2, pad=[pad] * 2),
        node("down", "sparse_conv", ["voxels", "coarse"], channels=6, layout="out_zyx_in"),
        node("up", "sparse_conv", ["down"], channels=3, layout="out_zyx_in", inverse=True),
        node("above", "flatten_voxels", ["up"]),
        node("head", "conv2d", ["above"], channels=1, **pointwise),
        node("codes", "conv2d", ["above"], channels=7, **pointwise),
        node("best", "select_anchors", ["head"], anchors=1, classes=1, keep=9, min_score=0.1),
        node("decoded", "decode_anchors", ["best", "codes"], anchors=anchors, layers=1, grid=[48, 64]),
        node("boxes", "suppress", ["decoded"], max_iou=0.1, keep=9),
    ]
    task = {"type": "detect", "classes": ["car"], "intensity": "unit", "fields": ["x", "y", "z", "intensity"]}
    model, scan = tmp_path / "net.safetensors", tmp_path / "scan.bin"

    def save():
        description = json.dumps({"version": 1, "task": task, "nodes": nodes})
        safetensors.numpy.save_file(weights, model, {"sparsight": description})

    save()
    scatter().tofile(scan)
    run("detect", "--model", model, "--dump", tmp_path / "stages", scan)
    volume, active = voxels(40)
    rows, coarse = reference.sparse_conv(volume, active, weights["down"], [stride] * 3, [pad] * 3)
    padded = np.zeros((*np.add(active.shape, 2 * pad), 3))
    for tap in np.ndindex(kernel, kernel, kernel):
        padded[tuple((np.argwhere(coarse) * stride + tap).T)] += rows @ weights["up"][:, *tap].T
    want = reference.spread(padded[tuple((np.argwhere(active) + pad).T)], active)
    assert_stage(tmp_path / "stages/above.npy", reference.from_above(want))
    nodes[3]["inputs"] = ["voxels"]
    save()
    refused("detect", "--model", model, scan, naming=["up", "no stride_voxels node"])
