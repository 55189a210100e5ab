"""Scans, configs and checks that the tests of the detectors share."""

import copy
import functools
import math

import detector_oracle as reference
import numpy as np
import oracle
import pytest
import torch_files
import yaml
from harness import CONFIG, EMULATED, Case, assert_same_boxes, jsonl, run

BOUNDS, PILLAR = [0, -9.6, -3, 25.6, 9.6, 1], [0.4, 0.4, 4]
LIMITS = [2, -8, -10, 22, 9, 10]  # of the boxes' centres
NECK = {"LAYER_NUMS": [1, 1], "LAYER_STRIDES": [2, 2], "NUM_FILTERS": [8, 12], "NUM_UPSAMPLE_FILTERS": [8, 12]}
TASKS = [["car"], ["bus", "cone"]]
CLASSES = [name for task in TASKS for name in task]
AGED = ("--fields", "x,y,z,intensity,age")


def scatter(seed=2, aged=False):
    """Clumps and loose points in no order, some outside the range."""
    random = np.random.default_rng(seed)
    low, high = np.reshape(BOUNDS, (2, 3))
    clumps = random.uniform(low, high, (30, 1, 3)) + random.normal(0, 0.4, (30, 50, 3))
    xyz = random.permutation(np.r_[clumps.reshape(-1, 3), random.uniform(low - 1, high + 1, (500, 3))])
    return np.c_[xyz, random.random((len(xyz), 1 + aged))].astype("<f4")


def assert_same_objects(got, want):
    """Label by label, since one anchor can give a box under several, and with velocities."""
    assert len(got) == len(want) >= 15
    assert [box["score"] for box in got] == sorted((box["score"] for box in got), reverse=True)
    for label in {box["label"] for box in want}:
        ours, theirs = ([box for box in boxes if box["label"] == label] for boxes in (got, want))
        assert_same_boxes(ours, theirs)
        for box in theirs:
            match = min(ours, key=lambda other: math.dist(other["center"], box["center"]))
            assert match.get("velocity", []) == pytest.approx(box.get("velocity", []), abs=2e-3)


class Detector(Case):
    """Given weights, a config and a scan, in a folder. A config that is text is written as Python."""

    def __init__(self, folder, weights, config, points):
        self.folder, self.config, self.model = folder, copy.deepcopy(config), folder / "net.pth"
        self.config_path = folder / ("net.py" if isinstance(config, str) else "net.yaml")
        self.config_path.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        self.args, self.scan = ("--model", self.model, "--config", self.config_path), self.save_scan("scan.bin", points)
        self.fields = AGED if points.shape[1] == 5 else ()
        torch_files.save_zip(self.model, weights)

    def assert_finds(self, expected, emulates=True):
        """Also after import, on any number of threads, on CUDA, and around an empty scan."""
        boxes = self.detect(*self.fields, self.scan)[0]["boxes"]
        assert_same_objects(boxes, expected)
        imported, empty = self.folder / "net.safetensors", self.save_scan("empty.bin", [])
        run("import", *self.args, "--out", imported)
        for threads in 1, 3:
            frames = jsonl(
                "detect", "--model", imported, "--threads", threads, *self.fields, self.scan, empty, self.scan
            )
            assert [frame["boxes"] for frame in frames] == [boxes, [], boxes]
        if not emulates:
            return
        nothing, on_cuda = jsonl("detect", EMULATED, "--model", imported, *self.fields, empty, self.scan)
        assert_same_objects(on_cuda["boxes"], expected)
        assert (nothing["boxes"], on_cuda["dropped"]) == ([], frames[0]["dropped"])


def openpcdet_config(sweeps=0):
    config = yaml.safe_load(CONFIG) | {"CLASS_NAMES": CLASSES}
    data, model = config["DATA_CONFIG"], config["MODEL"]
    data["POINT_CLOUD_RANGE"], data["DATA_PROCESSOR"][2]["VOXEL_SIZE"] = BOUNDS, PILLAR
    model["BACKBONE_2D"] |= NECK
    if sweeps:
        data["MAX_SWEEPS"] = sweeps
        data["POINT_FEATURE_ENCODING"]["used_feature_list"].append("timestamp")
    return config


BRANCHES = {"center": 2, "center_z": 1, "dim": 3, "rot": 2, "vel": 2}


def centerpoint_config():
    config = openpcdet_config(sweeps=3)
    config["DATA_CONFIG"]["DATA_PROCESSOR"][2] = {
        "NAME": "transform_points_to_voxels_placeholder",
        "VOXEL_SIZE": PILLAR,
    }
    model, maps = config["MODEL"], {name: {"out_channels": out, "num_conv": 2} for name, out in BRANCHES.items()}
    model["VFE"] |= {"NAME": "DynPillarVFE", "NUM_FILTERS": [12, 12]}
    model["DENSE_HEAD"] = {
        "NAME": "CenterHead",
        "CLASS_NAMES_EACH_HEAD": TASKS,
        "SHARED_CONV_CHANNEL": 8,
        "USE_BIAS_BEFORE_NORM": True,
        "NUM_HM_CONV": 2,
        "SEPARATE_HEAD_CFG": {"HEAD_ORDER": list(maps), "HEAD_DICT": maps},
        "TARGET_ASSIGNER_CONFIG": {"FEATURE_MAP_STRIDE": 2},
        "POST_PROCESSING": {
            "SCORE_THRESH": 0.1,
            "POST_CENTER_LIMIT_RANGE": LIMITS,
            "MAX_OBJ_PER_SAMPLE": 50,
            "NMS_CONFIG": {"NMS_TYPE": "nms_gpu", "NMS_THRESH": 0.1, "NMS_PRE_MAXSIZE": 1000, "NMS_POST_MAXSIZE": 25},
        },
    }
    model |= {"NAME": "CenterPoint", "POST_PROCESSING": {"EVAL_METRIC": "kitti"}}
    return config


def centerpoint_boxes(net, points):
    """The dynamic encoder keeps every point, at any height."""
    canvas = reference.encode(net, *reference.group(points, BOUNDS, PILLAR, axes=2), BOUNDS, PILLAR, [12, 12])
    hidden = functools.partial(net.hidden, epsilon=1e-5, has_bias=True)
    features = oracle.backbone(net, NECK | {"UPSAMPLE_STRIDES": [1, 2]}, canvas)
    shared, found = hidden(features, "dense_head.shared_conv.0", "dense_head.shared_conv.1"), []
    for task, names in enumerate(TASKS):
        maps = []
        for branch, out in ({"hm": len(names)} | BRANCHES).items():
            name = f"dense_head.heads_list.{task}.{branch}"
            maps.append(net.project(hidden(shared, name + ".0.0", name + ".0.1"), name + ".1", out, 3))
        maps[4:5] = maps[4][..., 0], maps[4][..., 1]
        found += reference.center_boxes(maps, names, BOUNDS, 0.8, 50, 0.1, LIMITS, 25, 0.1)
    return found


def centerpoint(folder):
    """The case, its network and the boxes in its scan."""
    net, points = reference.Network({}), scatter(aged=True)
    expected = centerpoint_boxes(net, points)
    return Detector(folder, {"model_state": net.weights}, centerpoint_config(), points), net, expected
