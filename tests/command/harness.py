"""Running the built command on a small seeded model."""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import oracle
import pytest
import torch_files
import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPARSIGHT_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared/data"
# A sanitizer's report must not pass for the status of a refusal.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
ENVIRONMENT["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/command/leaks.txt:print_suppressions=0"
if (ROOT / "build/laszip/lib/liblaszip.so.8").exists():
    ENVIRONMENT["SPARSIGHT_LASZIP"] = str(ROOT / "build/laszip/lib/liblaszip.so.8")


EMULATED = object()  # among the arguments, it puts the run on the emulated CUDA device


def attempt(*args, **options):
    words = [word for arg in args for word in (("--device", "cuda") if arg is EMULATED else [str(arg)])]
    command = [BUILD / ("sparsight_emulated" if EMULATED in args else "sparsight"), *words]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT} | options
    return subprocess.run(command, text=True, errors="replace", timeout=300, **options)


def run(*args):
    done = attempt(*args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def jsonl(*args):
    return [json.loads(line) for line in run(*args, "--format", "jsonl").splitlines()]


def refused(*args, naming, status=1):
    done = attempt(*args)
    assert done.returncode == status, done.stderr
    for text in [naming] if isinstance(naming, str) else naming:
        assert text in done.stderr


def info(path, *options):
    return json.loads(run("info", "--format", "json", *options, path))


def read(path, scratch, *options):
    """A file's fields by name, as the command has read them."""
    run("convert", *options, path, scratch / "read.npy")
    return fields_of(np.load(scratch / "read.npy"))


def fields_of(array):
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    return dict(zip(["x", "y", "z", "intensity"], array.T, strict=False))


def assert_same_fields(got, want):
    assert list(got) == list(want)
    for name, values in want.items():
        np.testing.assert_array_equal(got[name], values, name)


def assert_same_boxes(got, want):
    """Within 2 mm and 0.001 of score. Near-equal scores may swap places."""
    assert want
    assert len(got) == len(want)
    assert [box["score"] for box in got] == sorted((box["score"] for box in got), reverse=True)
    for box in want:
        match = min(got, key=lambda other: math.dist(other["center"] + other["size"], box["center"] + box["size"]))
        assert match["label"] == box["label"]
        assert match["score"] == pytest.approx(box["score"], abs=1e-3)
        assert match["center"] + match["size"] == pytest.approx(box["center"] + box["size"], abs=2e-3)
        assert abs(math.remainder(match["yaw"] - box["yaw"], math.tau)) < 2e-3
        assert -math.pi < match["yaw"] <= math.pi


def anchor_set(name, size, bottoms=(-1.5,)):
    return {
        "class_name": name,
        "anchor_sizes": [size],
        "anchor_rotations": [0, 1.57],
        "anchor_bottom_heights": list(bottoms),
        "feature_map_stride": 2,
        "matched_threshold": 0.6,
    }


CONFIG = """
CLASS_NAMES: [Car, Post]
DATA_CONFIG:
  DATASET: KittiDataset
  FOV_POINTS_ONLY: True
  POINT_CLOUD_RANGE: [-4, -8, -3, 20, 8, 1]
  POINT_FEATURE_ENCODING: {encoding_type: absolute_coordinates_encoding, used_feature_list: [x, y, z, intensity]}
  DATA_PROCESSOR:
  - {NAME: mask_points_and_boxes_outside_range}
  - {NAME: shuffle_points, SHUFFLE_ENABLED: {train: True, test: True}}
  - NAME: transform_points_to_voxels
    VOXEL_SIZE: [0.25, 0.25, 4]
    MAX_POINTS_PER_VOXEL: 5
    MAX_NUMBER_OF_VOXELS: {train: 10, test: 4000}
MODEL:
  NAME: PointPillar
  VFE: {NAME: PillarVFE, WITH_DISTANCE: False, USE_ABSLOTE_XYZ: True, USE_NORM: True, NUM_FILTERS: [12]}
  MAP_TO_BEV: {NAME: PointPillarScatter, NUM_BEV_FEATURES: 12}
  BACKBONE_2D:
    NAME: BaseBEVBackbone
    LAYER_NUMS: [1, 2]
    LAYER_STRIDES: [2, 2]
    NUM_FILTERS: [12, 20]
    UPSAMPLE_STRIDES: [1, 2]
    NUM_UPSAMPLE_FILTERS: [10, 10]
  DENSE_HEAD:
    NAME: AnchorHeadSingle
    CLASS_AGNOSTIC: False
    USE_DIRECTION_CLASSIFIER: True
    DIR_OFFSET: 0.78539
    DIR_LIMIT_OFFSET: 0.0
    NUM_DIR_BINS: 2
    TARGET_ASSIGNER_CONFIG: {NAME: AxisAlignedTargetAssigner, BOX_CODER: ResidualCoder}
    LOSS_CONFIG: {ANYTHING: 1}
  POST_PROCESSING:
    SCORE_THRESH: 0.3
    NMS_CONFIG:
      {MULTI_CLASSES_NMS: False, NMS_TYPE: nms_gpu, NMS_THRESH: 0.05, NMS_PRE_MAXSIZE: 60, NMS_POST_MAXSIZE: 20}
"""
VOXELS = "DATA_CONFIG.DATA_PROCESSOR.2"
ANCHORS = "MODEL.DENSE_HEAD.ANCHOR_GENERATOR_CONFIG"


class Case:
    """A config, weights that fit it, and a scan, in a folder."""

    def __init__(self, folder, changes=None):
        self.folder = folder
        self.model, self.config_path, self.scan = folder / "net.pth", folder / "net.yaml", folder / "scan.bin"
        self.args = ("--model", self.model, "--config", self.config_path)
        self.config = yaml.safe_load(CONFIG)
        self.change({ANCHORS: [anchor_set("Car", [1.9, 0.8, 1.5]), anchor_set("Post", [0.5, 0.4, 2], [-1])]})
        self.change(changes or {})
        random = np.random.default_rng(1)
        bounds = np.reshape(self.config["DATA_CONFIG"]["POINT_CLOUD_RANGE"], (2, 3))
        centers = random.uniform(*bounds, (8, 1, 3))
        xyz = (centers + random.normal(0, 0.3, (8, 150, 3))).reshape(-1, 3)
        self.points = np.c_[xyz, random.random(len(xyz))].astype("<f4")
        self.points.tofile(self.scan)
        self.weights = {}
        self.expected, self.stages = oracle.detect(self.config, self.weights, self.points)
        torch_files.save_zip(self.model, {"model_state": self.weights})

    def change(self, changes):
        """Sets, or with `...` removes, the values at dotted paths. The weights stay as they are."""
        for path, value in changes.items():
            *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
            section = self.config
            for key in parents:
                section = section[key]
            if value is ...:
                del section[last]
            else:
                section[last] = value
        self.config_path.write_text(yaml.safe_dump(self.config))

    def save_scan(self, name, points):
        np.asarray(points, "<f4").tofile(self.folder / name)
        return self.folder / name

    def detect(self, *args):
        return jsonl("detect", *self.args, *(args or [self.scan]))

    def assert_detects(self):
        assert_same_boxes(self.detect()[0]["boxes"], self.expected)

    def assert_refused(self, *naming):
        refused("detect", *self.args, self.scan, naming=naming)


CALIBRATION = """P0: 1 0 0 0 0 1 0 0 0 0 1 0
P2: 700 0 600 40 0 700 170 0.2 0 0 1 0.003
R0_rect: 0.99995 0.01 0 -0.01 0.99995 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27
"""
