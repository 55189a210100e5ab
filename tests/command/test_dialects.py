"""Checkpoints of second.pytorch, MMDetection3D, Open3D-ML and zhulf0804, with presets and Python configs."""

import math

import detector_oracle as reference
import numpy as np
import oracle
import pytest
from detector_cases import BOUNDS, CLASSES, LIMITS, NECK, PILLAR, TASKS, Detector, scatter
from harness import refused

SHRUNK = {"range": BOUNDS, "pillar_size": PILLAR, "max_points": 4, "max_pillars": 500, "encoder_widths": [8]}
SHRUNK |= {"layers": [1, 1], "strides": [2, 2], "widths": [8, 12], "upsample_strides": [1, 2]}
SHRUNK |= {"upsample_widths": [8, 12]}
BOTTOMS = [1, -9, -2.4, 24, 9, 0.2]
KITTI = {"Pedestrian": ([0.8, 0.6, 1.73], -0.6), "Cyclist": ([1.76, 0.6, 1.73], -0.6), "Car": ([3.9, 1.6, 1.56], -1.78)}

UNPADDED = {r"(?<=\.blocks\.\d\.)\d+": lambda index: str(int(index[0]) - 1)}  # no ZeroPad2d opens a block
MMDET3D = UNPADDED | {"vfe": "voxel_encoder", "backbone_2d.b": "backbone.b", "backbone_2d": "neck"}
MMDET3D |= {"dense_head": "bbox_head", "conv_box": "conv_reg"}
ZHULF = MMDET3D | {"voxel_encoder.pfn_layers.0": "pillar_encoder", "linear": "conv", "norm": "bn", "bbox_head": "head"}
ZHULF |= {r"\.blocks": ".multi_blocks", "deblocks": "decoder_blocks"}
SECOND = {r"backbone_2d.blocks.(\d)": lambda block: f"rpn.block{int(block[1]) + 1}", "dense_head": "rpn"}
SECOND |= {r"backbone_2d.deblocks.(\d)": lambda block: f"rpn.deconv{int(block[1]) + 1}"}
SECOND |= {"vfe": "voxel_feature_extractor"}


def kitti_scan():
    """Rounded as KITTI's are, so that points lie on the borders of cells and of the range."""
    return np.r_[np.float32([[0, y, -1, 1] for y in range(-9, 9)]), scatter().round(1)]


def strictly_inside(points):
    return points[((points[:, :3] > np.float32(BOUNDS[:3])) & (points[:, :3] < np.float32(BOUNDS[3:]))).all(1)]


def predict(net, grouped, kinds, area=BOUNDS, centered=True, **encoding):
    """The anchors, their boxes before any direction rule, their scores and their direction bins."""
    canvas = reference.encode(net, *grouped, BOUNDS, PILLAR, [8], 4, **encoding)
    features = oracle.backbone(net, NECK | {"UPSAMPLE_STRIDES": [1, 2]}, canvas)
    anchors = reference.anchors_over(features, area, kinds, centered)
    logits, residuals, bins = (
        net.project(features, f"dense_head.conv_{name}", anchors.shape[2] * count, gain=gain).reshape(-1, count)
        for name, count, gain in [("cls", len(kinds), 2), ("box", 7, 0.5), ("dir_cls", 2, 2)]
    )
    return (
        anchors,
        oracle.decode({}, anchors.reshape(-1, 7), residuals, None),
        reference.sigmoid(logits),
        bins.argmax(1),
    )


def clockwise(kinds):
    return [([width, length, height], bottom) for (length, width, height), bottom in kinds]


def from_clockwise(boxes, angles):
    """From width, length and KITTI's rotation_y."""
    return np.c_[boxes[:, [0, 1, 2, 4, 3, 5]], -angles - math.pi / 2]


def within_bottoms(found):
    bottoms = np.array([np.subtract(box["center"], [0, 0, box["size"][2] / 2]) for box in found])
    inside = reference.within(bottoms, BOTTOMS)
    assert not inside.all()
    return [box for box, is_inside in zip(found, inside, strict=True) if is_inside]


def each_class_of_the_best(boxes, scores, cap):
    top, found = reference.best(scores.max(1), 100), []
    for label, column in zip(KITTI, scores.T, strict=True):
        kept = reference.suppress(boxes, column, top[reference.best(column[top], 100, 0.1)], 0.01)
        found += [reference.report(label, column[i], boxes[i]) for i in kept]
    assert len(found) > 50
    return [found[i] for i in reference.best(np.array([box["score"] for box in found]), cap)]


def second_car(net, points):
    grouped = reference.group(points, BOUNDS, PILLAR, 4, 500, "stop")
    anchors, boxes, scores, bins = predict(net, grouped, clockwise([KITTI["Car"]]), center_axes=2)
    boxes = from_clockwise(boxes, boxes[:, 6] + math.pi * ((boxes[:, 6] > 0) != bins))
    live, scores = np.flatnonzero(reference.anchor_mask(grouped[0], anchors, BOUNDS, PILLAR)), scores[:, 0]
    assert len(live) < 0.9 * len(scores)
    kept = reference.suppress(boxes, scores, live[reference.best(scores[live], 200, 0.05)], 0.5, reference.hull_iou)
    found = within_bottoms([reference.report("Car", scores[i], boxes[i]) for i in kept])
    return net.renamed(SECOND) | {"global_step": np.array([9])}, found


def mmdet3d_kitti(net, points):
    grouped = reference.group(strictly_inside(points), BOUNDS, PILLAR, 4, 500)
    _, boxes, scores, bins = predict(net, grouped, KITTI.values(), overwrite=True)
    boxes[:, 6] = (boxes[:, 6] + math.pi / 2) % math.pi - math.pi / 2 + math.pi * bins
    return {"state_dict": net.renamed(MMDET3D)}, each_class_of_the_best(boxes, scores, 50)


def open3d_kitti(net, points):
    grouped = reference.group(points, BOUNDS, PILLAR, 4, 500, "lowest", reciprocal=True)
    area = [0, -39.68, 0, 70.4, 39.68, 0]  # of the anchors, which does not follow the range
    _, boxes, scores, bins = predict(net, grouped, clockwise(KITTI.values()), area, False, center_axes=2)
    boxes = from_clockwise(boxes, boxes[:, 6] % math.pi - math.pi + math.pi * bins)
    return {"model_state_dict": net.renamed(MMDET3D)}, each_class_of_the_best(boxes, scores, 300)


def zhulf_kitti(net, points):
    grouped = reference.group(strictly_inside(points), BOUNDS, PILLAR, 4, 500)
    _, boxes, scores, bins = predict(net, grouped, clockwise(KITTI.values()), center_axes=2, overwrite=True)
    boxes, weights = from_clockwise(boxes, boxes[:, 6] % math.pi - math.pi * bins), net.renamed(ZHULF)
    weights["pillar_encoder.conv.weight"] = weights["pillar_encoder.conv.weight"].reshape(8, 9, 1)
    return weights, within_bottoms(each_class_of_the_best(boxes, scores, 50))


PRESETS = {
    "second-car": (second_car, {"candidates": 200, "bottom_range": BOTTOMS}),
    "mmdet3d-kitti": (mmdet3d_kitti, {}),
    "open3d-kitti": (open3d_kitti, {}),
    "zhulf-kitti": (zhulf_kitti, {"bottom_range": BOTTOMS}),
}


@pytest.mark.parametrize("preset", PRESETS)
def test_presets(tmp_path, preset):
    dialect, changes = PRESETS[preset]
    weights, expected = dialect(reference.Network({}), kitti_scan())
    case = Detector(tmp_path, weights, {"preset": preset} | SHRUNK | changes, kitti_scan())
    case.assert_finds(expected)
    assert case.detect()[0]["dropped"]["over_capacity"] > 0
    refused("detect", "--model", case.model, case.scan, naming=["net.pth", "--preset", preset])
    refused("detect", "--model", case.model, "--preset", "kitti", case.scan, naming=['"kitti"', *PRESETS])
    refused("detect", "--model", case.model, "--preset", "apollo", case.scan, naming=["do not fit", preset])
    case.change({"max_pilars": 9})
    case.assert_refused("net.yaml", "max_pilars")


def dump(kind, prefix, encoder, neck, head, test, dataset):
    return f"""# As training writes it: literals only.
default_scope = 'mmdet3d'
load_from = None
model = dict(
    type='{kind}',
    data_preprocessor=dict(type='Det3DDataPreprocessor', voxel=True, voxel_layer=dict(
        max_num_points=4, max_voxels=(9, 500, ), point_cloud_range={BOUNDS}, voxel_size={PILLAR})),
    {prefix}voxel_encoder=dict(type='PillarFeatureNet', feat_channels=[8, ], {encoder},
        point_cloud_range={BOUNDS}, voxel_size={tuple(PILLAR)}),
    {prefix}middle_encoder=dict(type='PointPillarsScatter', in_channels=8, output_shape=[48, 64]),
    {prefix}backbone=dict(type='SECOND', layer_nums=[1, 1], layer_strides=[2, 2], out_channels=[8, 12],
        norm_cfg=dict(type='BN', eps=1e-3, momentum=0.01)),
    {prefix}neck=dict(type='SECONDFPN', out_channels=[8, 12], {neck}),
    {prefix}bbox_head=dict({head}),
    test_cfg=dict({test}))
test_dataloader = dict(batch_size=1, dataset=dict({dataset}))
"""


ANCHOR_DUMP = dump(
    "VoxelNet",
    "",
    "in_channels=4, with_distance=False",
    "upsample_strides=[1, 2]",
    f"""type='Anchor3DHead', num_classes=3, bbox_coder=dict(type='DeltaXYZWLHRBBoxCoder'),
        loss_cls=dict(type='mmdet.FocalLoss', use_sigmoid=True),
        anchor_generator=dict(type='AlignedAnchor3DRangeGenerator', rotations=[0, 1.57], reshape_out=False,
            ranges={[[*BOUNDS[:2], bottom, *BOUNDS[3:5], bottom] for _, bottom in KITTI.values()]},
            sizes={[size for size, _ in KITTI.values()]})""",
    "max_num=50, nms_pre=100, nms_thr=0.01, score_thr=0.1, use_rotate_nms=True",
    f"""type='KittiDataset', metainfo={{'classes': {tuple(KITTI)}}}, pipeline=[
        dict(type='LoadPointsFromFile', coord_type='LIDAR', load_dim=4, use_dim=4),
        dict(type='MultiScaleFlipAug3D', flip=False, pts_scale_ratio=1, transforms=[
            dict(type='PointsRangeFilter', point_cloud_range={BOUNDS})])]""",
)


def center_dump(nms):
    return dump(
        "CenterPoint",
        "pts_",
        "in_channels=5, legacy=False",
        "upsample_strides=[0.5, 1], use_conv_for_no_stride=True",
        f"""type='CenterHead', tasks={[{"class_names": names} for names in TASKS]}, share_conv_channel=8,
        common_heads=dict(dim=(3, 2), height=(1, 2), reg=(2, 2), rot=(2, 2), vel=(2, 2)),
        separate_head=dict(type='SeparateHead', final_kernel=3, head_conv=8),
        bbox_coder=dict(type='CenterPointBBoxCoder', max_num=60, out_size_factor=4, pc_range={BOUNDS[:2]},
            post_center_range={LIMITS}, score_threshold=0.1, voxel_size={PILLAR[:2]})""",
        f"pts=dict(nms_type='{nms}', nms_thr=0.02, min_radius=[4, 7], pre_max_size=1000, post_max_size=30)",
        f"""type='NuScenesDataset', metainfo=dict(classes={CLASSES}), pipeline=[
        dict(type='LoadPointsFromFile', coord_type='LIDAR', load_dim=5, use_dim=5),
        dict(type='LoadPointsFromMultiSweeps', sweeps_num=9, use_dim=[0, 1, 2, 3, 4], remove_close=True)]""",
    )


@pytest.mark.parametrize("saved", [ANCHOR_DUMP, "\ufeff" + ANCHOR_DUMP.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_a_dumped_config_with_anchors(tmp_path, saved):
    weights, expected = mmdet3d_kitti(reference.Network({}), kitti_scan())
    Detector(tmp_path, weights, saved, kitti_scan()).assert_finds(expected)


@pytest.mark.parametrize("nms", ["rotate", "circle"])
def test_a_dumped_config_with_centers(tmp_path, nms):
    net, points, expected = reference.Network({}), scatter(aged=True) * np.float32([1, 1, 1, 255, 1]), []
    canvas = reference.encode(net, *reference.group(points, BOUNDS, PILLAR, 4, 500), BOUNDS, PILLAR, [8], 4)
    features = oracle.backbone(net, NECK | {"UPSAMPLE_STRIDES": [0.5, 1], "USE_CONV_FOR_NO_STRIDE": True}, canvas)
    shared = net.hidden(features, "dense_head.shared_conv.conv", "dense_head.shared_conv.bn", 1e-5)
    for task, names in enumerate(TASKS):
        maps = []
        for branch, out in {"heatmap": len(names), "reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}.items():
            name = f"dense_head.task_heads.{task}.{branch}"
            maps.append(net.project(net.hidden(shared, name + ".0.conv", name + ".0.bn", 1e-5), name + ".1", out, 3))
        maps[4:5] = maps[4][..., 1], maps[4][..., 0]
        overlap = [0.02] if nms == "rotate" else [-[4, 7][task], reference.negative_square_distance]
        expected += reference.center_boxes(maps, names, BOUNDS, 1.6, 60, 0.1, LIMITS, 30, *overlap)
    weights = net.renamed(MMDET3D | {"(?m)^": "pts_"})
    Detector(tmp_path, {"state_dict": weights}, center_dump(nms), points).assert_finds(expected)


def test_python_configs_are_never_run_and_are_refused_by_name(tmp_path):
    case = Detector(tmp_path, mmdet3d_kitti(reference.Network({}), kitti_scan())[0], ANCHOR_DUMP, kitti_scan())
    witness, line = tmp_path / "witness", "load_from = None"
    for old, new, *causes in [
        (line, f"open({str(witness)!r}, 'w')", "line 3", "open(", "only literals"),
        ("None", f"open({str(witness)!r}, 'w')", "line 3", "open(", "only literals"),
        (line, "import os", "line 3", "import os"),
        ("None", "default_scope", "line 3", "default_scope"),
        ("None", "2 * 3", "line 3", "* 3"),
        ("None", "'open", "line 3", "string"),
        ("None", "[" * 100_000, "nested"),
        ("None", "dict(a=" * 100_000, "nested"),
        (line, "_base_ = ['../models/pillars.py']", "_base_"),
        ("'PillarFeatureNet'", "'HardVFE'", "voxel_encoder", "HardVFE"),
        ("in_channels=4", "mode='avg'", "voxel_encoder", "mode"),
        ("with_distance=False", "with_distance=True", "with_distance"),
        ("eps=1e-3", "eps=1e-5", "backbone", "eps"),
        ("num_classes=3", "novelty=3", "bbox_head", "novelty"),
        ("use_sigmoid=True", "use_sigmoid=False", "use_sigmoid"),
        ("use_rotate_nms=True", "use_rotate_nms=False", "use_rotate_nms"),
        ("flip=False", "flip=True", "pipeline", "flip"),
        ("'PointsRangeFilter'", "'PointSample'", "pipeline", "PointSample"),
    ]:
        case.config_path.write_text(ANCHOR_DUMP.replace(old, new))
        case.assert_refused("net.py", *causes)
    assert not witness.exists()
