"""bf16, int8 and calibration through the command."""

import math

import numpy as np
import pytest
from harness import ENVIRONMENT, attempt, info, jsonl, refused, run


def share_kept(got, want, above):
    confident = [box for box in want if box["score"] > above]
    assert confident
    return np.mean(
        [
            any(math.dist(a["center"], b["center"]) < 0.2 and abs(a["score"] - b["score"]) < 0.1 for a in got)
            for b in confident
        ]
    )


@pytest.fixture
def calibrated(case):
    path = case.folder / "calibrated.safetensors"
    report = run("import", *case.args, "--out", path, "--calibrate", case.scan, case.scan)
    assert report.startswith("Calibrated on 2 scans.")
    assert "Confident boxes that change in int8: " in report
    return path


def test_a_calibrated_model_keeps_its_fp32_boxes_and_most_in_fewer_bits(case, calibrated, monkeypatch):
    assert jsonl("detect", "--model", calibrated, case.scan)[0]["boxes"] == case.detect()[0]["boxes"]
    assert info(calibrated)["calibration_runs"] == 2
    monkeypatch.setitem(ENVIRONMENT, "SPARSIGHT_ISA", "reference")
    for precision in "bf16", "int8":
        boxes = jsonl("detect", "--model", calibrated, "--precision", precision, case.scan)[0]["boxes"]
        assert boxes != case.detect()[0]["boxes"]
        assert share_kept(boxes, case.expected, 0.35) >= 0.9


def test_int8_without_calibration_names_the_command(case):
    refused("detect", *case.args, "--precision", "int8", case.scan, naming=["sparsight import", "--calibrate"])


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_precision_that_gains_nothing_runs_and_says_so(case, calibrated, precision):
    plain = ENVIRONMENT | {"SPARSIGHT_ISA": "plain"}
    done = attempt("detect", "--model", calibrated, "--precision", precision, case.scan, env=plain)
    assert done.returncode == 0
    assert f"{len(case.expected)} boxes" in done.stdout
    assert f"cannot speed up {precision}" in done.stderr


def test_a_failed_calibration_writes_no_model(case):
    out, empty = case.folder / "out.safetensors", case.save_scan("far.bin", [[500, 0, 0, 0]])
    command = "import", *case.args, "--out", out, "--calibrate"
    refused(*command, case.scan, case.folder / "missing.bin", naming="missing.bin")
    refused(*command, empty, naming="no box")
    refused(*command, naming="scan", status=2)
    assert not out.exists()


def test_a_trained_detector_keeps_its_confident_boxes(shared, tmp_path):
    folder, model = shared / "pointpillars", tmp_path / "model.safetensors"
    source = "--model", folder / "pointpillar.pth", "--config", folder / "cfgs/kitti_models/pointpillar.yaml"
    scans = sorted((shared / "kitti/val/velodyne").glob("*.bin"))
    run("import", *source, "--out", model, "--calibrate", scans[0])
    want = jsonl("detect", "--model", model, scans[5])[0]["boxes"]
    for precision in "bf16", "int8":
        assert (
            share_kept(jsonl("detect", "--model", model, "--precision", precision, scans[5])[0]["boxes"], want, 0.5)
            == 1
        )
