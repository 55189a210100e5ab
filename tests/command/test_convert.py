"""convert, and info on models."""

import numpy as np
import plyfile
import pytest
from harness import assert_same_fields, attempt, fields_of, info, read, refused, run
from point_files import named


def survey():
    array, random = (
        np.zeros(500, [("x", "f8"), ("y", "f8"), ("z", "f4"), ("intensity", "u2"), ("t", "i4")]),
        np.random.default_rng(0),
    )
    array["x"], array["y"] = (random.uniform(0, 99, 500) + 5648349).round(3), random.normal(0, 1, 500) ** 15
    array["z"], array["intensity"], array["t"] = (
        random.normal(0, 9, 500),
        np.arange(500) * 131,
        -np.arange(500) * 4000001,
    )
    array["z"][3] = np.nan
    return array


@pytest.mark.parametrize("suffix", ["pcd", "ply", "npy", "csv"])
def test_conversion_is_exact_and_silent(tmp_path, suffix):
    np.save(tmp_path / "in.npy", survey())
    out = tmp_path / f"new/out.{suffix}"
    done = attempt("convert", tmp_path / "in.npy", out)
    assert (done.returncode, done.stderr) == (0, "")
    others = {
        "ply": lambda: plyfile.PlyData.read(out)["vertex"].data,
        "csv": lambda: np.loadtxt(out, survey().dtype, delimiter=",", skiprows=1),
    }
    if suffix in others:
        assert_same_fields(fields_of(others[suffix]()), fields_of(survey()))
    back = read(out, tmp_path)
    assert_same_fields(back | {"z": back["z"].astype("f")}, fields_of(survey()))


def test_a_kitti_scan_survives_a_chain_of_formats(case):
    path = case.scan
    for name in ("a.pcd", "b.ply", "c.npy", "d.csv", "e.bin"):
        run("convert", path, case.folder / name)
        path = case.folder / name
    assert path.read_bytes() == case.scan.read_bytes()
    np.testing.assert_array_equal(np.load(case.folder / "c.npy"), case.points)


def test_precision_is_never_lost_silently(tmp_path):
    def convert(array, name):
        np.save(tmp_path / "in.npy", array)
        done = attempt("convert", tmp_path / "in.npy", tmp_path / name)
        assert (tmp_path / name).exists() == (done.returncode == 0)
        return done.returncode, done.stderr

    status, message = convert(survey(), "far.bin")
    assert status == 1
    assert "stores x as F32, which would change it by up to 0.25" in message
    status, message = convert(named([[0.1, 2, 3, 4]], ["x", "y", "z", "ring"]), "near.bin")
    assert status == 0
    assert all(text in message for text in ("intensity is missing", "no room for ring", "rounded by up to 1.5e-09"))
    stamped = np.array([(1, 2, 3, 2**60 + 1)], [("x", "f4"), ("y", "f4"), ("z", "f4"), ("t", "u8")])
    assert convert(stamped, "t.ply")[0] == 1
    assert convert(stamped, "t.csv") == (0, "")
    assert (tmp_path / "t.csv").read_text() == f"x,y,z,t\n1,2,3,{2**60 + 1}\n"


def test_convert_overwrites_no_input(case):
    before = case.scan.read_bytes()
    refused("convert", case.scan, case.scan, naming="would be overwritten", status=2)
    refused("convert", case.folder, case.folder / "{}.bin", naming="would be overwritten")
    refused("convert", case.scan, case.folder / "a.e57", naming="ends in .bin")
    assert case.scan.read_bytes() == before


def test_info_describes_models_and_checkpoints(case):
    parameters = sum(value.size for value in case.weights.values() if value.dtype.kind == "f")
    bare = info(case.model)
    assert (bare["kind"], bare["parameters"]) == ("checkpoint", parameters)
    assert {tensor["name"]: tuple(tensor["shape"]) for tensor in bare["tensors"]} == {
        name: value.shape for name, value in case.weights.items()
    }
    run("import", *case.args, "--out", case.folder / "unnamed")
    for about in (info(case.model, "--config", case.config_path), info(case.folder / "unnamed")):
        assert (about["classes"], about["parameters"], about["intensity"]) == (["Car", "Post"], parameters, "unit")
        assert about["stages"][1] == {"name": "vfe", "op": "pillar_encoder", "shape": [12, 64, 96]}
    assert "Car, Post" in run("info", case.folder / "unnamed")


def test_a_packed_colour_keeps_its_bytes_in_text(tmp_path):
    header = "FIELDS x y z rgb\nVIEWPOINT 0 0 2 1 0 0 0\nPOINTS 1\nDATA ascii\n"
    (tmp_path / "a.pcd").write_text(f"{header}1 2 3 {0xFFC83232}\n")
    assert "the viewpoint" in attempt("convert", tmp_path / "a.pcd", tmp_path / "b.pcd").stderr
    run("convert", tmp_path / "b.pcd", tmp_path / "c.csv")
    assert (tmp_path / "c.csv").read_text() == f"x,y,z,rgb\n1,2,3,{0xFFC83232}\n"
