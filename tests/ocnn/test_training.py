"""Training, from a data set in KITTI's format to a model file. It is here because it needs PyTorch."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from measure import ROOT, SPARSIGHT

sys.path.insert(0, str(ROOT))
from train import dataset, export, network

CALIBRATION = """P2: 700 0 600 0 0 700 170 0 0 0 1 0\r
R0_rect: 1 0 0 0 1 0 0 0 1\r
\r
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27\r
"""


def sparsight(*args):
    return subprocess.run([SPARSIGHT, *map(str, args)], check=True, capture_output=True, text=True).stdout


def python(*args):
    return subprocess.run([sys.executable, "-m", *map(str, args)], cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kitti")
    for name in "calib", "label_2":
        (folder / name).mkdir()
    for frame in range(2):
        sparsight("simulate", "--seed", frame, "--out", folder / f"velodyne/{frame}.bin", "--labels", folder / "truth")
        lines = ["DontCare -1 -1 -10 0 0 9 9 -1 -1 -1 -1000 -1000 -1000 -10"]
        for *numbers, name in map(str.split, (folder / f"truth/{frame}.txt").read_text().splitlines()):
            x, y, z, length, width, height, yaw = map(float, numbers)
            place = f"{-y} {height / 2 - z - 0.08} {x - 0.27} {-yaw - np.pi / 2}"
            lines.append(f"{name} 0 0 0 0 0 9 9 {height} {width} {length} {place}")
        (folder / f"label_2/{frame}.txt").write_text("\n".join(lines))
        (folder / f"calib/{frame}.txt").write_text(CALIBRATION)
    (folder / "frames.txt").write_text("0 first\n\n1 second\n")
    done = python("train.prepare", folder, "--frames", folder / "frames.txt", "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_prepared_boxes_are_in_the_lidars_frame(data):
    scene, truth = dataset.read_scenes(data)[0], np.loadtxt(data / "truth/0.txt", usecols=range(7))
    np.testing.assert_allclose(scene.boxes[:, :6], truth[:, :6], atol=1e-3)
    np.testing.assert_allclose(np.exp(1j * scene.boxes[:, 6]), np.exp(1j * truth[:, 6]), atol=1e-3)
    assert (scene.points[:, 0] > np.abs(scene.points[:, 1])).all()
    assert all((np.abs(thing.points[:, 2]) <= thing.box[5] / 2 + 0.01).all() for thing in dataset.read_things(data))


def test_a_resumed_run_gives_the_same_file(data, tmp_path):
    def train(name, *more):
        options = "--steps", 4, "--batch", 2, "--fp32", "--workers", 0, "--device", "cpu", "--hold-out", "second"
        return python("train", data, *options, "--out", tmp_path / name, *more)

    assert train("resumed", "--stop-at", 2).stdout.startswith("step 2:")
    halfway = (tmp_path / "resumed").read_bytes()
    assert train("resumed").stdout.startswith("step 4:")
    assert train("whole").returncode == 0
    assert halfway != (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert "is from a run with" in train("resumed", "--seed", 1).stderr


def test_the_exported_model_gives_the_networks_boxes(data, tmp_path):
    torch.manual_seed(0)
    net, side = network.Network(), 704
    points = np.fromfile(data / "velodyne/0.bin", "<f4").reshape(-1, 4)[::7]
    points = points[(np.abs(points[:, :2]) < 30).all(1) & (points[:, 2] < 3.9)]
    points = points[(np.abs(points[:, :2] / 0.2 % 1 - 0.5) < 0.49).all(1)]  # rounding decides on a pillar's edge
    points.tofile(tmp_path / "scan.bin")
    pillars = network.describe([points[:, :3]], side)
    with torch.no_grad():
        net(pillars, 1, side, torch.arange(2), False)  # moves the norms' statistics
        logits, boxes = net.eval()(pillars, 1, side, torch.arange(side * side // 4), False)
    export.export(net, tmp_path / "model", None)
    options = "--sensor-height", 0, "--score", 0, "--format", "jsonl"
    got = json.loads(sparsight("detect", "--model", tmp_path / "model", *options, tmp_path / "scan.bin"))["boxes"][0]
    cell = int(logits.max(1).values.argmax())
    box = boxes[cell].numpy()
    center = (np.array(divmod(cell, side // 2))[::-1] + 0.5 + box[:2]) * 0.4 - 70.4
    assert got["score"] == pytest.approx(float(logits.max().sigmoid()), abs=1e-4)
    assert got["center"] + got["size"] == pytest.approx([*center, box[2], *np.exp(box[3:6])], abs=2e-3)
    assert np.exp(2j * got["yaw"]) == pytest.approx(np.exp(1j * np.arctan2(box[6], box[7])), abs=5e-3)
    assert np.sin(got["yaw"]) * box[8] + np.cos(got["yaw"]) * box[9] > 0
