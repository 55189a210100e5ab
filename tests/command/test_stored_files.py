"""Files that an earlier version wrote. They are never made anew: every later version must open them as they are."""

import json

import numpy as np
from harness import ROOT, assert_same_boxes, jsonl, read

FORMAT_1 = ROOT / "tests/fixtures/format-1"


def test_a_model_gives_the_boxes_that_the_oracle_gave():
    (frame,) = jsonl("detect", "--model", FORMAT_1 / "detector.safetensors", FORMAT_1 / "scan.bin")
    assert_same_boxes(frame["boxes"], json.loads((FORMAT_1 / "boxes.json").read_text()))


def test_an_octree_has_the_leaves_of_its_sphere(tmp_path):
    leaves = read(FORMAT_1 / "sphere.octree", tmp_path)
    places, normals = (np.c_[tuple(leaves[prefix + axis] for axis in "xyz")] for prefix in ("", "n"))
    outwards = places - (places.min(0) + places.max(0)) / 2
    assert 45 < len(places) <= 60
    assert np.all(np.sum(outwards * normals, 1) > 0.9 * np.linalg.norm(outwards, axis=1))
