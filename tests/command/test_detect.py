"""The detect command's options, output and bad input."""

import json
import math
import os
import subprocess

import numpy as np
import pytest
from harness import BUILD, CALIBRATION, assert_same_boxes, attempt, jsonl, refused, run
from torch_files import save_zip


def in_view(points, width=1242, height=375):
    p2, r0, tr = (np.array(line.split()[1:], float).reshape(3, -1) for line in CALIBRATION.splitlines()[1:])
    ones = np.ones((1, len(points)))
    u, v, w = p2 @ np.r_[r0 @ tr @ np.r_[points.T[:3], ones], ones]
    return points[(w > 0) & (u / w >= 0) & (u / w < width) & (v / w >= 0) & (v / w < height)]


def test_table_and_jsonl_agree(case):
    (frame,) = case.detect()
    summary, header, *rows = run("detect", *case.args, case.scan).splitlines()
    assert frame["source"] == str(case.scan)
    assert frame["points"] == len(case.points)
    assert f"{len(frame['boxes'])} boxes" in summary
    assert f"{frame['dropped']['over_capacity']} over capacity; intensity 0 to 1" in summary
    assert header.split() == ["label", "score", "x", "y", "z", "length", "width", "height", "yaw"]
    for row, box in zip(rows, frame["boxes"], strict=True):
        assert row.split()[0] == box["label"]
        numbers = [box["score"], *box["center"], *box["size"], box["yaw"]]
        assert list(map(float, row.split()[1:])) == pytest.approx(numbers, abs=0.0051)


def test_a_bad_scan_does_not_stop_the_others(case):
    cut = case.folder / "cut.bin"
    cut.write_bytes(case.scan.read_bytes()[:-3])
    bright = case.save_scan("bright.bin", [[1, 1, 0, 1724]])
    scans = cut, case.save_scan("empty.bin", []), case.folder / "none.bin", bright, case.scan
    done = attempt("detect", *case.args, "--format", "jsonl", *scans)
    assert done.returncode == 1
    empty, clean = map(json.loads, done.stdout.splitlines())
    assert empty["boxes"] == []
    assert_same_boxes(clean["boxes"], case.expected)
    for text in ("cut.bin: is cut off", "none.bin: cannot open", "bright.bin: intensity reaches 1724"):
        assert text in done.stderr


def test_the_intensity_range_is_settled_for_each_file(case):
    frames = case.detect(case.save_scan("bytes.bin", case.points * [1, 1, 1, 255]), case.scan)
    assert [frame["intensity_range"] for frame in frames] == [[0, 255], [0, 1]]
    assert_same_boxes(frames[0]["boxes"], case.expected)


def test_intensities_beyond_a_given_range_are_counted(case):
    (frame,) = case.detect("--intensity-range", "0.25,0.5", case.scan)
    assert frame["intensity_clamped"] == np.sum(np.abs(case.points[:, 3] - 0.375) > 0.125)


def test_a_pipe_is_refused_without_waiting(case):
    os.mkfifo(case.folder / "pipe.bin")
    refused("detect", *case.args, case.folder / "pipe.bin", naming="pipe.bin: is a pipe")


def test_names_stay_text(case):
    case.change({"CLASS_NAMES": ['Ca"r\\', "\x1b[2JPost"]})
    odd = case.save_scan('a"b\n\udcff.bin', case.points)
    (frame,) = case.detect(odd)
    assert frame["source"].endswith('a"b\n?.bin')
    assert {box["label"] for box in frame["boxes"]} <= set(case.config["CLASS_NAMES"])
    assert "\x1b" not in run("detect", *case.args, odd)


def test_score_replaces_the_models_threshold(case):
    threshold = (case.expected[2]["score"] + case.expected[3]["score"]) / 2
    assert_same_boxes(case.detect("--score", threshold, case.scan)[0]["boxes"], case.expected[:3])


@pytest.mark.parametrize("size", [(1242, 375), (700, 300)])
def test_a_sweep_with_its_calibration_equals_its_cropped_copy(case, size):
    (case.folder / "scan.txt").write_text("\ufeff" + CALIBRATION.replace(" ", "\t"), newline="\r\n")
    kept = in_view(case.points, *size)
    assert 0 < len(kept) < len(case.points)
    (want,) = case.detect(case.save_scan("cropped.bin", kept))
    for calibration in (case.folder, case.folder / "scan.txt"):
        (frame,) = case.detect("--calib", calibration, "--image-size", "{}x{}".format(*size), case.scan)
        assert frame["boxes"] == want["boxes"]
        assert frame["dropped"]["out_of_view"] == len(case.points) - len(kept)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("R0_rect", "R1", "no line for R0_rect"),
        (" 0.003", "", "P2: got [11]"),
        ("600", "six", '"six"'),
        ("0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27\n", "1e-01 " * 11 + "-2.7e-0", "cut off"),
    ],
)
def test_damaged_calibrations(case, old, new, cause):
    (case.folder / "scan.txt").write_text(CALIBRATION.replace(old, new))
    refused("detect", *case.args, "--calib", case.folder, case.scan, naming=["scan.txt", cause])


def test_a_tilted_sensor_gets_boxes_in_its_own_frame(case):
    c, s = math.cos(math.radians(15)), math.sin(math.radians(15))
    rotation, offset = np.array([[0, -1, 0], [c, 0, s], [-s, 0, c]]), np.array([1, 2, 0.5])
    scan = case.save_scan("tilted.bin", np.c_[(case.points[:, :3] - offset) @ rotation, case.points[:, 3]])
    for box in case.expected:
        heading = np.array([math.cos(box["yaw"]), math.sin(box["yaw"]), 0]) @ rotation
        box.update(center=list((box["center"] - offset) @ rotation), yaw=math.atan2(heading[1], heading[0]))
        box["pitch"] = -math.asin(heading[2])
    for pose in ("1, 2, 0.5, 0, 15deg, 1.57079633", " ".join(map(str, np.c_[rotation, offset].flat))):
        boxes = case.detect("--transform", pose, scan)[0]["boxes"]
        assert_same_boxes(boxes, case.expected)
        assert boxes[0]["pitch"] == pytest.approx(case.expected[0]["pitch"], abs=1e-3)


def test_dumps_equal_the_oracles_stages(case):
    folder = case.folder / "new/stages"
    (frame,) = case.detect("--dump", folder, case.scan)
    assert_same_boxes(frame["boxes"], case.expected)
    for name, want in case.stages.items():
        np.testing.assert_allclose(np.load(folder / f"{name}.npy"), want.transpose(2, 0, 1)[None], atol=2e-4)
    pillars = np.load(folder / "pillars.npy")
    assert len(pillars) == len(case.points) - sum(frame["dropped"].values())
    np.testing.assert_array_equal(pillars[:, :2], np.floor((pillars[:, [3, 2]] + [8, 4]) * 4))
    np.testing.assert_allclose(np.load(folder / "boxes.npy")[:, :3], [b["center"] for b in frame["boxes"]], atol=1e-5)


def pass_intensity_through(case, bias):
    """Weights with which the first anchor's first logit is 10 times the intensity of one pillar, plus the bias."""
    for name, value in case.weights.items():
        value[...] = name.endswith("running_var") or (name.endswith("weight") and value.ndim == 1)
    case.weights["vfe.pfn_layers.0.linear.weight"][0, 3] = 10
    for name in ("blocks.0.1", "blocks.0.4"):
        case.weights[f"backbone_2d.{name}.weight"][0, 0, 1, 1] = 1
    for name in ("backbone_2d.deblocks.0.0", "dense_head.conv_cls"):
        case.weights[f"{name}.weight"][0, 0] = 1
    case.weights["dense_head.conv_cls.bias"][:] = bias
    save_zip(case.model, case.weights)


def test_one_hot_cell_off_the_diagonal_decodes_to_its_position(case):
    pass_intensity_through(case, bias=-5)
    ((box,),) = (frame["boxes"] for frame in case.detect(case.save_scan("hot.bin", [[16.1, -5.9, 0, 1]])))
    assert box["center"] == pytest.approx([-4 + 24 * 40 / 47, -8 + 16 * 4 / 31, -0.75], abs=1e-4)


def test_tied_scores_of_the_background_are_ordered_by_anchor(case):
    pass_intensity_through(case, bias=1)
    case.detect("--dump", case.folder, case.save_scan("dark.bin", [[1, 1, 0, 0]]))
    candidates = np.load(case.folder / "candidates.npy")
    assert list(candidates[:, 0]) == list(range(60))
    assert candidates[:, 1] == pytest.approx(1 / (1 + math.exp(-1)))


def test_profile_times_each_stage(case):
    done = attempt("detect", *case.args, "--profile", case.scan, case.scan)
    *stages, total = (line.split() for line in done.stderr.splitlines()[1:])
    assert [stages[0][-1], stages[-1][-1]] == ["pillars", "boxes"]
    assert not {"batch_norm", "relu"} & {stage[4] for stage in stages}
    assert 0 < sum(float(stage[0]) for stage in stages) == pytest.approx(float(total[0]), abs=0.02)


@pytest.mark.parametrize(
    "option",
    [
        "--threads=0",
        "--threads=1.5",
        "--score=2",
        "--score=0,5",
        "--format=xml",
        "--device=tpu",
        "--transform=0,0,0,0,0,90",
        "--transform=1,2,3",
        "--transform=2,0,0,0,0,2,0,0,0,0,2,0",
        "--intensity-range=5,1",
        "--image-size=10x10",
        "--config=again",
        "--unheard-of",
        "--dump=",
        "--plot=x.jpg",
        "--labels=here",
        "--format=kitti",
        "--score=10deg",
    ],
)
def test_bad_usage(case, option):
    refused("detect", *case.args, option, case.scan, naming=option.split("=")[0], status=2)


def test_help_and_missing_arguments(case):
    assert "Example:" in run("detect", "--help")
    refused("detect", *case.args, naming="no scan", status=2)
    refused("frobnicate", naming="unknown command", status=2)


def test_results_that_cannot_be_written_are_a_failure(case):
    with open("/dev/full", "w") as full:
        done = attempt("detect", *case.args, case.scan, stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_the_c_example_prints_the_same_boxes(case):
    run("import", *case.args, "--out", case.folder / "model")
    lines = subprocess.check_output([BUILD / "examples/detect", case.folder / "model", case.scan], text=True)
    assert [line.split()[0] for line in lines.splitlines()] == [box["label"] for box in case.expected]
    assert float(lines.split()[3]) == pytest.approx(case.expected[0]["center"][0], abs=0.006)


def test_real_scans_give_openpcdets_boxes(shared):
    folder = shared / "pointpillars"
    expected = dict(list(json.loads((folder / "expected.json").read_text()).items())[::10])
    model = "--model", folder / "pointpillar.pth", "--config", folder / "cfgs/kitti_models/pointpillar.yaml"
    frames = jsonl("detect", *model, *(shared / name for name in expected))
    for frame, boxes in zip(frames, expected.values(), strict=True):
        assert_same_boxes(frame["boxes"], boxes)
