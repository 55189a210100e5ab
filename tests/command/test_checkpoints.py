"""Checkpoints in each container, and the model file."""

import argparse
import collections
import json
import os
import random

import numpy as np
import oracle
import pytest
import safetensors.numpy
from harness import assert_same_boxes, attempt, jsonl, refused, run
from torch_files import Parameter, save_legacy, save_zip

CONTAINERS = pytest.mark.parametrize("save", [save_zip, save_legacy])
FIRST = "backbone_2d.blocks.0.1.weight"


def save_safetensors(path, weights):
    safetensors.numpy.save_file(weights, path)


class Command:
    def __init__(self, line):
        self.line = line

    def __reduce__(self):
        return os.system, (self.line,)


@CONTAINERS
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_other_objects_are_passed_over_and_never_run(case, save, protocol):
    cycle = []
    cycle.append(cycle)
    state = collections.OrderedDict(case.weights, global_step=np.array([3]), extra={"not": "a tensor"})
    state._metadata = {"": {"version": 1}}
    content = {
        "hook": Command(f"touch {case.folder}/ran"),
        "optimizer_state": {"state": {0: {"exp_avg": np.ones(9)}}, "groups": [{"lr": 0.1, "betas": (0.9, -(2**70))}]},
        "args": argparse.Namespace(a={1, 2}, b=frozenset("x"), c=b"\xff" * 300, d=np.float64(2), e=cycle),
        "model_state": state,
    }
    save(case.model, content, protocol)
    case.assert_detects()
    assert not (case.folder / "ran").exists()


@CONTAINERS
def test_views_parameters_and_prefixes(case, save):
    weight = case.weights[FIRST]
    wider = np.zeros((3, 3, 12, 14), "d")
    wider[..., 2:] = weight.T
    case.weights[FIRST] = Parameter(wider[..., 2:].T)
    save(case.model, {"module." + name: value for name, value in case.weights.items()})
    case.assert_detects()


@pytest.mark.parametrize("save", [save_zip, save_legacy, save_safetensors])
def test_half_precision(case, save):
    halves = {name: value.astype("e") for name, value in case.weights.items()}
    save(case.model, halves)
    assert_same_boxes(case.detect()[0]["boxes"], oracle.detect(case.config, halves, case.points)[0])


@pytest.mark.parametrize("save", [save_zip, save_legacy, save_safetensors])
def test_cut_off_and_damaged_files(case, save):
    save(case.model, case.weights)
    whole = case.model.read_bytes()
    for length in (100, 3000, len(whole) // 2, len(whole) - 1):
        case.model.write_bytes(whole[:length])
        case.assert_refused("net.pth", "cut off")
    chance = random.Random(0)
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[chance.randrange(3000)] = chance.randrange(256)
        case.model.write_bytes(damaged)
        done = attempt("import", *case.args, "--out", case.folder / "out")
        assert done.returncode == 0 or (done.returncode == 1 and "net.pth" in done.stderr), done.stderr


def test_a_flipped_bit_in_a_zip_is_noticed(case):
    content = bytearray(case.model.read_bytes())
    content[content.index(case.weights[FIRST].tobytes())] ^= 1
    case.model.write_bytes(content)
    case.assert_refused(FIRST, "CRC")


def test_files_that_hold_no_usable_weights(case):
    case.weights[FIRST][3, 0, 0, 0] = np.nan
    save_zip(case.model, case.weights)
    case.assert_refused(FIRST, "NaN")
    save_zip(case.model, argparse.Namespace(weights=case.weights))
    case.assert_refused("no state dict")
    case.model.write_text("version https://git-lfs.github.com/spec/v1\n")
    case.assert_refused("Git LFS")
    case.model.unlink()
    case.assert_refused("net.pth", "No such file")


@pytest.mark.parametrize("save", [save_zip, save_safetensors])
def test_weights_alone_ask_for_their_config(case, save):
    save(case.model, case.weights)
    refused("detect", "--model", case.model, case.scan, naming=["net.pth", "--config"])


def test_an_imported_model_is_self_contained(case):
    path = case.folder / "net.safetensors"
    run("import", *case.args, "--out", path)
    (want,) = case.detect()
    case.model.unlink()
    case.config_path.unlink()
    assert jsonl("detect", "--model", path, case.scan)[0]["boxes"] == want["boxes"]
    np.testing.assert_array_equal(safetensors.numpy.load_file(path)[FIRST], case.weights[FIRST])
    assert sorted(file.name for file in case.folder.iterdir()) == ["net.safetensors", "scan.bin"]


def test_import_overwrites_no_input_and_survives_a_bad_destination(case):
    refused("import", *case.args, "--out", case.model, naming="would be overwritten", status=2)
    refused("import", *case.args, "--out", "/dev/full", naming="No space left")
    refused("import", *case.args, "--out", case.folder / "missing/net", naming="missing/net")
    case.assert_detects()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda model: model.update(version=2), "needs a newer Sparsight"),
        (lambda model: model["nodes"][2].update(op="attention"), "blocks.0.1: the operator attention"),
        (lambda model: model["nodes"][2]["settings"].update(dilation=2), "dilation"),
        (lambda model: model["nodes"][2].update(inputs=["boxes"]), "no earlier node"),
        (lambda model: model["nodes"][2].update(inputs=["pillars"]), "got pillars, expected a grid"),
        (lambda model: model["nodes"][2].update(name="../escape"), "slash"),
        (lambda model: model["task"]["classes"].pop(), "classes: got [1], expected [scored(2)]"),
    ],
)
def test_model_files_are_validated(case, edit, cause):
    path = case.folder / "net.safetensors"
    run("import", *case.args, "--out", path)
    with safetensors.safe_open(path, "np") as file:
        description = json.loads(file.metadata()["sparsight"])
    edit(description)
    safetensors.numpy.save_file(safetensors.numpy.load_file(path), path, {"sparsight": json.dumps(description)})
    refused("detect", "--model", path, case.scan, naming=["net.safetensors", cause])
