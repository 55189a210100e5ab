"""The built-in detector, the sensor's height, the simulator and the benchmark."""

import json
import math

import numpy as np
import pytest
from harness import ROOT, assert_same_boxes, attempt, info, jsonl, refused, run


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    scan = tmp_path_factory.mktemp("street") / "street.bin"
    run("simulate", "--seed", 3, "--out", scan, "--labels", scan.parent / "labels")
    return scan


def points_of(scan):
    return np.fromfile(scan, "<f4").reshape(-1, 4)


def labels_of(scan):
    lines = [line.split() for line in (scan.parent / "labels" / f"{scan.stem}.txt").read_text().splitlines()]
    return [(words[7], *map(float, words[:7])) for words in lines]


def cars(frame, above):
    return [box for box in frame["boxes"] if box["label"] == "Car" and box["score"] > above]


@pytest.mark.parametrize(("beams", "height", "reach"), [(64, 1.75, 35), (32, 2.4, 25)])
def test_it_finds_the_ground_and_the_near_cars(tmp_path, beams, height, reach):
    scan = tmp_path / "street.pcd"
    run("simulate", "--beams", beams, "--sensor-height", height, "--out", scan, "--labels", tmp_path / "labels")
    done = attempt("detect", "--format", "jsonl", scan)
    assert len(done.stderr.splitlines()) == 1
    assert "KITTI" in done.stderr
    assert "not for commercial use" in done.stderr
    frame = json.loads(done.stdout)
    assert frame["sensor_height"] == pytest.approx(height, abs=0.03)
    truths = [label[1:4] for label in labels_of(scan) if label[0] == "Car"]
    near = [truth for truth in truths if math.hypot(*truth) < reach]
    assert len(near) >= 8
    assert np.mean([any(math.dist(truth, box["center"]) < 0.6 for box in cars(frame, 0.5)) for truth in near]) >= 0.85
    assert all(any(math.dist(truth, box["center"]) < 1 for truth in truths) for box in cars(frame, 0.75))


@pytest.mark.parametrize(("quarters", "lift"), [(1, 0), (2, 0), (0, 1)])
def test_a_turned_or_raised_sweep_gives_the_same_cars(street, tmp_path, quarters, lift):
    points, turn = points_of(street), 1j**quarters
    flat = (points[:, 0] + 1j * points[:, 1]) * turn
    np.c_[flat.real, flat.imag, points[:, 2] + lift, 9999 * points[:, 3]].astype("<f4").tofile(tmp_path / "moved.bin")
    before, after = jsonl("detect", street, tmp_path / "moved.bin")
    assert len(cars(before, 0.5)) > 10
    for box in cars(before, 0.5):
        flat = complex(*box["center"][:2]) * turn
        place = flat.real, flat.imag, box["center"][2] + lift
        match = min(after["boxes"], key=lambda other: math.dist(other["center"], place))
        assert math.dist(match["center"], place) < 0.1
        assert match["score"] == pytest.approx(box["score"], abs=0.02)
        assert abs(math.remainder(match["yaw"] - box["yaw"] - quarters * math.pi / 2, math.tau)) < 0.05


def test_a_given_height_overrides_the_found_one(street):
    (frame,) = jsonl("detect", "--sensor-height", 30, street)
    assert (frame["sensor_height"], frame["boxes"]) == (30, [])
    refused("detect", "--sensor-height", "tall", street, naming="--sensor-height", status=2)


def test_the_height_serves_imported_models(case):
    raised = case.save_scan("raised.bin", case.points + np.float32([0, 0, 2, 0]))
    for box in case.expected:
        box["center"][2] += 2
    assert_same_boxes(case.detect("--sensor-height", 1.73 - 2, raised)[0]["boxes"], case.expected)
    low, high = case.detect("--sensor-height", "auto", case.scan, raised)
    assert low["sensor_height"] - high["sensor_height"] == pytest.approx(2, abs=1e-4)
    assert "sensor_height" not in case.detect()[0]
    case.change({"DATA_CONFIG.DATASET": "CustomDataset"})
    refused("detect", *case.args, "--sensor-height", 1, raised, naming="SENSOR_HEIGHT")
    case.change({"DATA_CONFIG.SENSOR_HEIGHT": 3})
    assert_same_boxes(case.detect("--sensor-height", 1, raised)[0]["boxes"], case.expected)


def test_it_can_be_written_out_and_keeps_its_notice(street, tmp_path):
    assert (ROOT / "models/builtin.safetensors").stat().st_size < 2e6
    run("import", "--out", tmp_path / "copy.safetensors")
    done = attempt("detect", "--model", tmp_path / "copy.safetensors", "--format", "jsonl", street)
    assert "KITTI" in done.stderr
    assert json.loads(done.stdout)["boxes"] == jsonl("detect", street)[0]["boxes"]
    refused("detect", "--preset", "second-car", street, naming="--model", status=2)
    refused("classify", street, naming="--model", status=2)


def test_simulated_points_lie_on_beams_and_in_their_labels(street, tmp_path):
    points = points_of(street)[:, :3].astype(float)
    elevations = np.degrees(np.arctan2(points[:, 2], np.hypot(*points[:, :2].T)))
    assert np.abs((elevations + 25) * 64 / 28 % 1 - 0.5).max() < 1e-3
    assert points[:, 2].min() == pytest.approx(-1.75, abs=0.03)
    assert {label[0] for label in labels_of(street)} == {"Car", "Pedestrian"}
    for _, x, y, z, *size, yaw in labels_of(street):
        flat = (points[:, 0] - x + 1j * (points[:, 1] - y)) * np.exp(-1j * yaw)
        own = np.abs(np.c_[flat.real, flat.imag, points[:, 2] - z])
        assert (own < np.array(size) / 2 + 0.06).all(1).sum() >= 10
    for seed in 3, 4:
        run("simulate", "--seed", seed, "--out", tmp_path / f"{seed}.bin")
    assert (tmp_path / "3.bin").read_bytes() == street.read_bytes() != (tmp_path / "4.bin").read_bytes()
    assert info(street)["points"] == len(points)


def test_bench_times_any_detector(case):
    report = json.loads(run("bench", *case.args, "--runs", 3, "--beams", 4, "--format", "json"))
    assert report["runs"] == 3
    assert 0 < report["median_ms"] <= report["slowest_ms"]
    assert 0 < report["points"] <= 8000
