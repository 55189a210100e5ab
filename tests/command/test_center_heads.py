"""OpenPCDet's detectors with several heads and velocities."""

import csv
import math

import detector_oracle as reference
import numpy as np
import oracle
import pytest
from detector_cases import (
    AGED,
    BOUNDS,
    PILLAR,
    TASKS,
    Detector,
    assert_same_objects,
    centerpoint,
    openpcdet_config,
    scatter,
)
from harness import anchor_set, run


def test_centerpoint_with_the_dynamic_encoder(tmp_path):
    case, _, expected = centerpoint(tmp_path)
    case.assert_finds(expected)


def test_velocities_in_csv(tmp_path):
    case, _, expected = centerpoint(tmp_path)
    rows = list(csv.DictReader(run("detect", *case.args, *AGED, "--format", "csv", case.scan).splitlines()))
    assert list(rows[0])[-2:] == ["vx", "vy"]
    keys = "x", "y", "z", "length", "width", "height", "yaw", "vx", "vy"
    got = [reference.report(row["label"], float(row["score"]), [float(row[key]) for key in keys]) for row in rows]
    assert_same_objects(got, expected)


def test_velocities_turn_with_the_mounting_but_do_not_shift(tmp_path):
    case, _, expected = centerpoint(tmp_path)
    shift, yaw, points = [1, -2, 0.5], 0.7, scatter(aged=True)
    turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    scan = case.save_scan("mounted.bin", np.c_[(points[:, :3] - shift) @ turn, points[:, 3:]])
    for box in expected:
        box["center"], box["yaw"] = list(np.subtract(box["center"], shift) @ turn), box["yaw"] - yaw
        box["velocity"] = list(box["velocity"] @ turn[:2, :2])
    assert_same_objects(case.detect(*AGED, "--transform", f"1,-2,0.5,0,0,{yaw}", scan)[0]["boxes"], expected)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("CLASS_NAMES_EACH_HEAD.0", ["tram"], "tram"),
        ("SEPARATE_HEAD_CFG.HEAD_DICT.iou", {"out_channels": 1, "num_conv": 2}, "iou"),
        ("POST_PROCESSING.NMS_CONFIG.NMS_PRE_MAXSIZE", 10, "NMS_PRE_MAXSIZE"),
    ],
)
def test_center_settings_are_refused_by_name(tmp_path, path, value, cause):
    case = centerpoint(tmp_path)[0]
    case.change({f"MODEL.DENSE_HEAD.{path}": value})
    case.assert_refused(cause)


KINDS = {"car": ([1.9, 0.8, 1.5], -1.5), "bus": ([3, 1.2, 2.5], -1), "cone": ([0.5, 0.4, 1], -1.2)}
CODES = {"reg": 2, "height": 1, "size": 3, "angle": 2, "velo": 2}


def head_boxes(net, shared, head, names):
    anchors = reference.anchors_over(shared, BOUNDS, [KINDS[name] for name in names], centered=False)

    def branch(name, count):
        name = f"dense_head.rpn_heads.{head}.{name}"
        return net.project(net.hidden(shared, name + ".0", name + ".1", 1e-5), name + ".3", anchors.shape[2] * count, 3)

    scores = reference.sigmoid(branch("conv_cls", len(names))).reshape(-1, len(names))
    # The branches are joined before the anchors share them out, so their names say nothing of their channels.
    codes = np.dstack([branch(f"conv_box.conv_{name}", count) for name, count in CODES.items()]).reshape(-1, 10)
    boxes, turns = oracle.decode({}, anchors.reshape(-1, 7), codes, None), anchors[..., 6].ravel()
    boxes = np.c_[boxes[:, :6], np.arctan2(codes[:, 7] + np.sin(turns), codes[:, 6] + np.cos(turns)), codes[:, 8:]]
    for name, column in zip(names, scores.T, strict=True):
        kept = reference.suppress(boxes, column, reference.best(column, 60, 0.3), 0.05)
        yield from (reference.report(name, column[i], boxes[i]) for i in kept[reference.best(column[kept], 20)])


def test_several_anchor_heads_with_branches_and_sincos(tmp_path):
    config, net, points = openpcdet_config(), reference.Network({}), scatter()
    model = config["MODEL"]
    del model["DENSE_HEAD"]["USE_DIRECTION_CLASSIFIER"]
    model["POST_PROCESSING"]["NMS_CONFIG"]["MULTI_CLASSES_NMS"] = True
    model["DENSE_HEAD"]["TARGET_ASSIGNER_CONFIG"]["BOX_CODER_CONFIG"] = {"code_size": 9, "encode_angle_by_sincos": True}
    branches = [f"{name}:{count}" for name, count in CODES.items()]
    model["DENSE_HEAD"] |= {
        "NAME": "AnchorHeadMulti",
        "USE_MULTIHEAD": True,
        "SEPARATE_MULTIHEAD": True,
        "SHARED_CONV_NUM_FILTER": 8,
        "ANCHOR_GENERATOR_CONFIG": [anchor_set(name, size, [bottom]) for name, (size, bottom) in KINDS.items()],
        "RPN_HEAD_CFGS": [{"HEAD_CLS_NAME": names} for names in TASKS],
        "SEPARATE_REG_CONFIG": {"NUM_MIDDLE_CONV": 1, "NUM_MIDDLE_FILTER": 8, "REG_LIST": branches},
    }
    canvas = reference.encode(net, *reference.group(points, BOUNDS, PILLAR, 5), BOUNDS, PILLAR, [12], 5)
    features = oracle.backbone(net, model["BACKBONE_2D"], canvas)
    shared = net.hidden(features, "dense_head.shared_conv.0", "dense_head.shared_conv.1", 1e-3)
    expected = [box for head, names in enumerate(TASKS) for box in head_boxes(net, shared, head, names)]
    case = Detector(tmp_path, {"model_state": net.weights}, config, points)
    case.assert_finds(expected)
    case.change({"MODEL.DENSE_HEAD.SEPARATE_MULTIHEAD": False})
    case.assert_refused("SEPARATE_MULTIHEAD")
