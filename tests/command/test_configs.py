"""Every setting comes from the config, and one that is not implemented is refused by name."""

import numpy as np
import oracle
import pytest
import yaml
from harness import ANCHORS, VOXELS, Case, anchor_set, assert_same_boxes, refused

BACKBONE, HEAD, NMS = "MODEL.BACKBONE_2D", "MODEL.DENSE_HEAD", "MODEL.POST_PROCESSING.NMS_CONFIG"


def head_stride(stride):
    return {f"{ANCHORS}.{index}.feature_map_stride": stride for index in (0, 1)}


VARIANTS = {
    "plain": {},
    "320x560 grid with negative x": {"DATA_CONFIG.POINT_CLOUD_RANGE": [-70, -40, -3, 70, 40, 1]},
    "20 points": {f"{VOXELS}.MAX_POINTS_PER_VOXEL": 20},
    "100 points": {f"{VOXELS}.MAX_POINTS_PER_VOXEL": 100},
    "1 point": {f"{VOXELS}.MAX_POINTS_PER_VOXEL": 1},
    "few pillars": {f"{VOXELS}.MAX_NUMBER_OF_VOXELS.test": 90},
    "1 class": {"CLASS_NAMES": ["Car"], ANCHORS: [anchor_set("Car", [2, 1, 1])]},
    "10 classes": {"CLASS_NAMES": list("abcdefghij"), ANCHORS: [anchor_set(c, [1, 1, 2]) for c in "abcdefghij"]},
    "class agnostic": {f"{HEAD}.CLASS_AGNOSTIC": True},
    "two anchor heights": {f"{ANCHORS}.{i}.anchor_bottom_heights": [-2, -0.5 * i] for i in (0, 1)},
    "two sizes, centred": {f"{ANCHORS}.0.anchor_sizes": [[1, 1, 1], [2, 1, 3]], f"{ANCHORS}.0.align_center": True},
    "no direction": {f"{HEAD}.USE_DIRECTION_CLASSIFIER": ...},
    "direction despite False": {f"{HEAD}.USE_DIRECTION_CLASSIFIER": False},
    "4 directions": {f"{HEAD}.NUM_DIR_BINS": 4, f"{HEAD}.DIR_LIMIT_OFFSET": 0.5},
    "three encoder layers": {"MODEL.VFE.NUM_FILTERS": [14, 40, 12]},
    "relative with distance": {"MODEL.VFE.USE_ABSLOTE_XYZ": False, "MODEL.VFE.WITH_DISTANCE": True},
    "no encoder norm": {"MODEL.VFE.USE_NORM": False},
    "first stride 1": {f"{BACKBONE}.LAYER_STRIDES": [1, 2]} | head_stride(1),
    "downsampling neck": {f"{BACKBONE}.UPSAMPLE_STRIDES": [0.5, 1]} | head_stride(4),
    "conv for no stride": {f"{BACKBONE}.USE_CONV_FOR_NO_STRIDE": True},
    "no neck": {f"{BACKBONE}.UPSAMPLE_STRIDES": ..., f"{BACKBONE}.LAYER_STRIDES": [2, 1]},
    "last upsampler": {f"{BACKBONE}.UPSAMPLE_STRIDES": [1, 2, 2], f"{BACKBONE}.NUM_UPSAMPLE_FILTERS": [10, 10, 0]}
    | head_stride(1),
    "loose suppression": {f"{NMS}.NMS_THRESH": 0.6, f"{NMS}.NMS_POST_MAXSIZE": 500},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_boxes_equal_the_oracles(tmp_path, name):
    Case(tmp_path, VARIANTS[name]).assert_detects()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *((f"{section}.FORKED", 1) for section in ("MODEL", "MODEL.VFE", "MODEL.MAP_TO_BEV", BACKBONE, HEAD, NMS)),
        *((f"{section}.FORKED", 1) for section in (f"{ANCHORS}.1", "MODEL.POST_PROCESSING", VOXELS)),
        (f"{HEAD}.TARGET_ASSIGNER_CONFIG.BOX_CODER", "PreviousResidualDecoder"),
        (f"{HEAD}.NAME", "PointHeadBox"),
        (f"{NMS}.NMS_TYPE", "nms_normal_gpu"),
        (f"{NMS}.MULTI_CLASSES_NMS", True),
        (f"{NMS}.NMS_THRESH", "high"),
        (f"{NMS}.NMS_PRE_MAXSIZE", ...),
        ("MODEL.NAME", "PVRCNN"),
        ("MODEL.POST_PROCESSING.OUTPUT_RAW_SCORE", True),
        ("MODEL.MAP_TO_BEV.NUM_BEV_FEATURES", 64),
        ("DATA_CONFIG.SHIFT_COOR", [0, 0, 1.6]),
        ("DATA_CONFIG.DATA_PROCESSOR.1.NAME", "sample_points"),
        (f"{VOXELS}.VOXEL_SIZE", [0.25, 0.25, 1]),
        (f"{VOXELS}.VOXEL_SIZE", [0, 0.25, 4]),
        (f"{VOXELS}.VOXEL_SIZE", [0.002, 0.002, 4]),
        (f"{BACKBONE}.LAYER_STRIDES", [2]),
        (f"{ANCHORS}.0.feature_map_stride", 4),
        (f"{ANCHORS}.1.feature_map_stride", 4),
    ],
)
def test_settings_are_refused_by_name(case, path, value):
    case.change({path: value})
    case.assert_refused("net.yaml", path.split(".")[-1])


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (f"{HEAD}.TARGET_ASSIGNER_CONFIG.BOX_CODER_CONFIG", {"code_size": 8}, "code_size"),
        (f"{HEAD}.TARGET_ASSIGNER_CONFIG.BOX_CODER_CONFIG", {"encode_angle_by_sincos": True}, "conv_box.weight"),
        ("DATA_CONFIG.POINT_CLOUD_RANGE", [-4, -8, -3, 20.5, 8, 1], "98 cells along x"),
    ],
)
def test_sizes_that_do_not_fit(case, path, value, cause):
    case.change({path: value})
    case.assert_refused("net.yaml", cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"CLASS_NAMES": ["a", "b", "c"]}, "conv_cls.weight: got [8, 20, 1, 1], expected [out(12), in(20)"),
        ({"MODEL.VFE.WITH_DISTANCE": True}, "linear.weight: got [12, 10], expected [out(12), features(11)]"),
        ({f"{BACKBONE}.LAYER_NUMS": [1, 3]}, "backbone_2d.blocks.1.10.weight is missing"),
        ({f"{BACKBONE}.LAYER_NUMS": [1, 1]}, "uses the tensor backbone_2d.blocks.1.7.weight"),
        ({f"{HEAD}.USE_DIRECTION_CLASSIFIER": ...}, "uses the tensor dense_head.conv_dir_cls"),
    ],
)
def test_a_config_that_contradicts_the_weights_is_refused(case, changes, cause):
    case.change(changes)
    case.assert_refused("net.pth", "net.yaml", cause)


@pytest.mark.parametrize(
    ("changes", "converted"),
    [
        ({"DATA_CONFIG.DATASET": "NuScenesDataset"}, lambda unit: unit * 255),
        ({"DATA_CONFIG.DATASET": "WaymoDataset"}, np.tanh),
        ({"DATA_CONFIG.DATASET": "CustomDataset", "DATA_CONFIG.INTENSITY_CONVENTION": "unit"}, lambda unit: unit),
    ],
)
def test_intensity_is_converted_to_the_data_sets(case, changes, converted):
    case.change(changes)
    case.points[:, 3] *= 0.01
    case.points[0] = [99, 0, 0, 1]
    scans = case.save_scan("unit.bin", case.points), case.save_scan("wide.bin", case.points * [1, 1, 1, 4000])
    case.points[:, 3] = converted(case.points[:, 3])
    expected, _ = oracle.detect(case.config, case.weights, case.points)
    assert_same_boxes(case.detect(scans[0])[0]["boxes"], expected)
    assert_same_boxes(case.detect("--intensity-range", 4000, scans[1])[0]["boxes"], expected)


def test_a_custom_data_set_gets_intensities_as_they_are(case):
    case.change({"DATA_CONFIG.DATASET": "CustomDataset"})
    case.points[:, 3] *= 3
    (frame,) = case.detect(case.save_scan("own.bin", case.points))
    assert frame["intensity_range"] is None
    assert_same_boxes(frame["boxes"], oracle.detect(case.config, case.weights, case.points)[0])
    refused("detect", *case.args, "--intensity-range", 3, case.scan, naming="INTENSITY_CONVENTION")


def test_channels_go_by_name(case):
    case.change({"DATA_CONFIG.POINT_FEATURE_ENCODING.used_feature_list": ["x", "y", "z", "elongation"]})
    case.assert_refused("scan.bin", "elongation is needed")


@pytest.mark.parametrize("place", ["cfgs/data/base.yaml", "cfgs/models/base.yaml"])
def test_a_base_config_is_found_and_overridden(case, place):
    base = case.config["DATA_CONFIG"]
    own = {"_BASE_CONFIG_": "cfgs/data/base.yaml", "POINT_CLOUD_RANGE": base["POINT_CLOUD_RANGE"]}
    own["POINT_FEATURE_ENCODING"] = {"encoding_type": "absolute_coordinates_encoding"}
    for folder in ("cfgs/data", "cfgs/models"):
        (case.folder / folder).mkdir(parents=True)
    case.config_path = case.folder / "cfgs/models/net.yaml"
    case.args = ("--model", case.model, "--config", case.config_path)
    case.change({"DATA_CONFIG": own})
    case.assert_refused("_BASE_CONFIG_", "cfgs/data/base.yaml")
    (case.folder / place).write_text(yaml.safe_dump(base | {"POINT_CLOUD_RANGE": [0, 0, 0, 1, 1, 1]}))
    case.assert_detects()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_people_save_it(case, encoding):
    text = case.config_path.read_text().replace("USE_NORM: true", "<<: *norm").replace("0.05", "5e-2")
    case.config_path.write_text("# title\n\n---\nSHARED: &norm {USE_NORM: yes}\n" + text, encoding, newline="\r\n")
    case.assert_detects()


BOMB = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a: 1\nb: [1, 2\nc: 3", "line 3"),
        ("a: *b", "unknown anchor b"),
        ("a: 1\n---\nb: 2", "second document"),
        ("_BASE_CONFIG_: net.yaml", "include each other"),
        pytest.param("a: " + "[" * 100000, "limit", id="deep"),
        pytest.param(BOMB, "limit", id="aliases"),
    ],
)
def test_damaged_yaml(case, text, cause):
    case.config_path.write_text(text)
    case.assert_refused("net.yaml", cause)
