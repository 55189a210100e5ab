"""The command on the emulated CUDA device. Each dialect's own test runs there too."""

import re

import numpy as np
import pytest
from detector_cases import assert_same_objects
from harness import EMULATED, ROOT, assert_same_boxes, attempt, jsonl, refused, run


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_selftest_passes(case, precision):
    lines = run("selftest", EMULATED, *case.args, "--precision", precision, "--runs", 2, "--beams", 3).splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 6
    assert all(int(re.search(r": (\d+) ", line)[1]) >= 10 for line in lines)


def test_the_selftest_holds_every_operator_of_the_back_end():
    implemented = set(re.findall(r"{&sps_op_(\w+)", (ROOT / "src/cuda/operators.c").read_text()))
    tried = set(re.findall(r'{"\w+", "(\w+)"', (ROOT / "cli/selftest/trials.c").read_text()))
    assert len(implemented) > 40
    assert implemented <= tried


def test_the_selftest_fails_where_the_device_does(case):
    done = attempt("selftest", EMULATED, *case.args, "--precision", "int8")
    assert done.returncode == 1
    assert done.stdout.count("FAILED") == done.stdout.count("int8 is implemented only on the cpu") == 6


def test_a_crowded_pillar_keeps_its_first_points(case):
    points = np.fromfile(case.scan, "<f4").reshape(-1, 4)
    crowd = points[0] + np.random.default_rng(0).random((3000, 4)) * [0.01, 0.01, 0.5, 0]
    scan = case.save_scan("crowd.bin", np.r_[crowd, points])
    (want,), (got,) = case.detect(scan), jsonl("detect", EMULATED, *case.args, scan)
    assert got["dropped"] == want["dropped"]
    assert want["dropped"]["over_capacity"] > 1000
    assert_same_boxes(got["boxes"], want["boxes"])


def test_dumps_are_refused(case):
    refused("detect", EMULATED, *case.args, "--dump", case.folder, case.scan, naming="only on the cpu")


def test_more_boxes_than_a_window_are_suppressed_as_on_the_cpu(case):
    nms = {"NMS_THRESH": 0.3, "NMS_PRE_MAXSIZE": 4300, "NMS_POST_MAXSIZE": 4300}
    case.change({f"MODEL.POST_PROCESSING.NMS_CONFIG.{key}": value for key, value in nms.items()})
    case.save_scan("scan.bin", np.random.default_rng(0).uniform([-4, -8, -3, 0], [20, 8, 1, 1], (3000, 4)))
    (want,), (got,) = (jsonl("detect", *device, *case.args, "--score", 0, case.scan) for device in ([], [EMULATED]))
    assert 900 < len(want["boxes"]) < 4000
    assert_same_objects(got["boxes"], want["boxes"])
