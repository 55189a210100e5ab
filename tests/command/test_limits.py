"""Input past each kind of limit is refused by name, before it has taken much memory."""

import os
import struct
import subprocess
import zipfile

import numpy as np
import pytest
import torch_files
from harness import BUILD, ENVIRONMENT, VOXELS

RANGE = "DATA_CONFIG.POINT_CLOUD_RANGE"


def assert_refused_lightly(*args, naming):
    process = subprocess.Popen(
        [BUILD / "sparsight", *map(str, args)], stderr=subprocess.PIPE, text=True, env=ENVIRONMENT
    )
    with process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (1, 2), message
    assert naming in message
    assert usage.ru_maxrss < 1 << 20


def hollow(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    ("changes", "naming"),
    [
        ({RANGE: [0, 0, -3, 2000, 2000, 1]}, "limit is 16777216"),
        ({RANGE: [0, 0, -3, 1e9, 8, 1]}, "16384"),
        ({f"{VOXELS}.MAX_POINTS_PER_VOXEL": 70000}, "65535"),
        ({"MODEL.BACKBONE_2D.NUM_FILTERS": [12, 10**6]}, "4096"),
        ({"MODEL.BACKBONE_2D.LAYER_NUMS": [1, 10**9]}, "64"),
        ({"MODEL.POST_PROCESSING.NMS_CONFIG.NMS_PRE_MAXSIZE": 10**9}, "100000"),
    ],
)
def test_a_model_too_large(case, changes, naming):
    case.change(changes)
    assert_refused_lightly("detect", *case.args, case.scan, naming=naming)


def test_files_too_large(case):
    assert_refused_lightly("info", hollow(case.folder / "a.bin", 17 << 30), naming="limit")
    weights = hollow(case.folder / "a.safetensors", 5 << 30, struct.pack("<Q", 2) + b"{}")
    assert_refused_lightly("detect", "--model", weights, case.scan, naming="limit")
    config = hollow(case.folder / "a.yaml", 2 << 30, b"MODEL:\n")
    assert_refused_lightly("detect", "--model", case.model, "--config", config, case.scan, naming="limit")


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]\n" for i in range(25))


@pytest.mark.parametrize(
    ("name", "text", "naming"),
    [
        ("a.yaml", "a: " + "[" * 10**5, "32 levels"),
        ("a.yaml", ALIASES, "200000 values"),
        ("a.py", "model = dict(a=" + "[" * 10**5, "64 deep"),
    ],
    ids=["yaml", "aliases", "python"],
)
def test_nesting_too_deep(case, name, text, naming):
    (config := case.folder / name).write_text(text)
    if name == "a.py":  # the weights say whose config to expect
        torch_files.save_zip(case.model, {"bbox_head.conv_reg.weight": np.zeros(1, "f")})
    assert_refused_lightly("detect", "--model", case.model, "--config", config, case.scan, naming=naming)


def test_an_archive_that_unpacks_too_far(case):
    with (
        zipfile.ZipFile(case.model) as given,
        zipfile.ZipFile(case.folder / "b.pth", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in given.namelist():
            bomb.writestr(name, given.read(name) + bytes(30 << 20 if name.endswith("data.pkl") else 0))
    assert_refused_lightly(
        "detect", "--model", bomb.filename, "--config", case.config_path, case.scan, naming="16 times"
    )


def test_a_cloud_that_claims_more_than_it_holds(tmp_path):
    count = 300_000_000
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA binary_compressed\n"
    (tmp_path / "a.pcd").write_bytes(header.encode() + struct.pack("<II", 4, 12 * count) + bytes(4))
    assert_refused_lightly("info", tmp_path / "a.pcd", naming="compressed")


@pytest.mark.parametrize(
    ("options", "naming"), [(("--depth", 17), "16"), (("--depth", 12, "--full-depth", 12), "limit")]
)
def test_an_octree_too_large(tmp_path, options, naming):
    np.savetxt(tmp_path / "a.xyzn", np.random.default_rng(0).normal(size=(9, 6)))
    assert_refused_lightly(
        "octree", "build", *options, "--out", tmp_path / "a.octree", tmp_path / "a.xyzn", naming=naming
    )
