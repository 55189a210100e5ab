"""Building, merging, reading and drawing O-CNN's files."""

import struct

import numpy as np
import pytest
from harness import assert_same_fields, attempt, info, read, refused, run
from PIL import Image

OFFSETS = 652
KEYS, CHILDREN, NEIGHBOURS, FEATURES, LABELS, SPLITS = range(6)


def offsets(raw):
    return struct.unpack_from("<7i", raw, OFFSETS)


def assert_same_file(got, want):
    """Byte for byte, but for the rounding of features."""
    got, want = got.read_bytes(), want.read_bytes()
    begin, end = offsets(want)[FEATURES : FEATURES + 2]
    assert got[:begin] + got[end:] == want[:begin] + want[end:]
    np.testing.assert_allclose(*(np.frombuffer(raw[begin:end], "<f4") for raw in (got, want)), atol=1e-4)


def build(source, out, *options, depth=4):
    run("octree", "build", "--depth", depth, *options, "--out", out, source)
    return out


@pytest.fixture
def cloud(tmp_path):
    random = np.random.default_rng(0)
    normals = random.normal(size=(500, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    rows = np.c_[normals * [3, 2, 1], normals, normals[:, 0] > 0, random.random(500)].astype("f")
    np.savetxt(tmp_path / "cloud.csv", rows, "%.9g", ",", header="x,y,z,nx,ny,nz,label,heat", comments="")
    return tmp_path / "cloud.csv"


VARIANTS = {
    "": ("", ()),
    "_label_xyz": ("_label", ("--keys", "xyz")),
    "_xyz_key64": ("", ("--keys", "xyz", "--key-bits", 64)),
    "_xyzonly": ("_xyzonly", ("--displacement",)),
    "_adaptive": ("", ("--adaptive", 4, "--displacement", "--splits")),
    "_adaptive_label": ("_label", ("--adaptive", "4,2,0.1", "--displacement", "--splits")),
}


def test_trees_equal_those_of_o_cnns_builder(shared, tmp_path):
    legacy, compared = shared / "octree/legacy", set()
    for want in sorted(legacy.glob("octree/shape[12]_*")):
        shape, depth, variant = want.name[:6], want.name[8], want.stem[9:]
        if variant != "_cli":
            suffix, options = VARIANTS[variant]
            source = legacy / f"points/{shape}{suffix}.points"
            assert_same_file(build(source, tmp_path / "a.octree", "--box=-1,1", *options, depth=depth), want)
            compared.add(variant)
    assert compared == set(VARIANTS)


def test_merges_equal_o_cnns(shared, tmp_path):
    merged = sorted(shared.glob("octree/legacy/merged/*"))
    assert merged
    for want in merged:
        parts = [want.parents[1] / f"octree/shape{digit}{want.name[7:]}" for digit in want.name[5:7]]
        run("octree", "merge", "--out", tmp_path / "a.octree", *parts)
        assert (tmp_path / "a.octree").read_bytes() == want.read_bytes()


def test_files_survive_reading_and_writing(shared, tmp_path):
    files = sorted([*shared.glob("octree/*/*.octree"), *shared.glob("octree/legacy/*/*")])
    assert len(files) > 30
    for path in files:
        run("convert", path, tmp_path / path.name)
        got, want = (tmp_path / path.name).read_bytes(), path.read_bytes()
        if path.parent.name == "ocnn-samples":  # their data starts earlier, and their keys hold the depth
            got, want = (raw[offsets(raw)[CHILDREN] :] for raw in (got, want))
        assert got == want


def test_keys_change_and_change_back(cloud, tmp_path):
    first = build(cloud, tmp_path / "a.octree", "--features", "heat", "--mean-points", "--all-levels")
    run("convert", "--key-bits", 64, "--keys", "xyz", first, tmp_path / "b.octree")
    run("convert", "--key-bits", 32, "--keys", "morton", tmp_path / "b.octree", tmp_path / "c.octree")
    described = info(tmp_path / "b.octree")
    assert (described["kind"], described["key_bits"], described["keys"]) == ("octree", 64, "xyz")
    assert described["holds"] == ["normals", "features", "mean points", "labels"]
    assert (tmp_path / "c.octree").read_bytes() == first.read_bytes()


def test_a_deep_tree_gives_its_points_back(cloud, tmp_path):
    want = read(cloud, tmp_path)
    got = read(build(cloud, tmp_path / "a.octree", "--features", "heat", "--mean-points", depth=13), tmp_path)
    got["heat"] = got.pop("feature_0")
    for name, values in want.items():
        np.testing.assert_allclose(got[name][np.argsort(got["heat"])], values[np.argsort(want["heat"])], atol=1e-5)


def test_survey_coordinates_keep_their_cells(tmp_path):
    points = np.array([500000.0, 5648349.895, 100]) + np.arange(64)[:, None] * 0.01
    np.savetxt(tmp_path / "a.xyz", points, "%.3f")
    got = read(build(tmp_path / "a.xyz", tmp_path / "a.octree", depth=12), tmp_path)
    np.testing.assert_allclose(np.c_[got["x"], got["y"], got["z"]], points, atol=1e-3, rtol=0)


def test_points_files_hold_normals_features_and_labels(cloud, tmp_path):
    done, want = attempt("convert", cloud, tmp_path / "a.points"), read(cloud, tmp_path)
    assert "features without names: heat" in done.stderr
    want = {name: values.astype("f") for name, values in want.items()}
    want["feature_0"], want["label"] = want.pop("heat"), want.pop("label")
    assert_same_fields(read(tmp_path / "a.points", tmp_path), want)
    raw = (tmp_path / "a.points").read_bytes()
    assert struct.unpack_from("<12s4x6i16x5i", raw) == (
        b"_POINTS_1.0_",
        500,
        15,
        3,
        3,
        1,
        1,
        88,
        6088,
        12088,
        14088,
        16088,
    )
    (tmp_path / "a.points").write_bytes(raw[:-1])
    refused("info", tmp_path / "a.points", naming=["a.points", "labels", "cut off"])


def test_what_a_file_cannot_hold_is_refused(cloud, tmp_path):
    out = tmp_path / "out.octree"
    assert info(build(cloud, tmp_path / "a.octree", depth=9))["key_bits"] == 64
    refused("octree", "build", "--depth", 9, "--key-bits", 32, "--out", out, cloud, naming="32-bit keys reach depth 8")
    for depth in (14, 16):
        refused("octree", "build", "--depth", depth, "--out", out, cloud, naming="1 to 13")
    many = [build(cloud, tmp_path / "a.octree", depth=2)] * 257
    refused("octree", "merge", "--out", out, *many, naming=["256 samples", "--key-bits 64"])
    assert not out.exists()
    run("octree", "merge", "--key-bits", 64, "--out", out, *many)
    assert read(out, tmp_path)["sample"].max() == 256


def test_points_outside_the_box_are_refused_and_lost_ones_counted(cloud, tmp_path):
    refused(
        "octree", "build", "--depth", 4, "--box=-1,1", "--out", tmp_path / "a.octree", cloud, naming="outside the box"
    )
    (tmp_path / "b.xyz").write_text("1 1 1\nnan 0 0\n")
    done = attempt("octree", "build", "--depth", 2, "--box=-1,1", "--out", tmp_path / "b.octree", tmp_path / "b.xyz")
    assert "1 points that are not finite" in done.stderr
    assert info(tmp_path / "b.octree")["min"] == [0.75] * 3


def test_a_merge_keeps_empty_samples_and_names_differences(cloud, tmp_path):
    (tmp_path / "none.csv").write_text("x,y,z,nx,ny,nz,label\n")
    empty, full = build(tmp_path / "none.csv", tmp_path / "a.octree"), build(cloud, tmp_path / "b.octree")
    done = attempt("octree", "merge", "--out", tmp_path / "m.octree", empty, full, empty)
    assert "boxes differ" in done.stderr
    assert info(tmp_path / "m.octree")["samples"] == 3
    assert set(read(tmp_path / "m.octree", tmp_path)["sample"]) == {1}
    other = build(cloud, tmp_path / "c.octree", "--splits")
    refused(
        "octree",
        "merge",
        "--out",
        tmp_path / "m.octree",
        full,
        other,
        naming=["c.octree: differs", "b.octree", "splits"],
    )
    refused("octree", "merge", "--out", full, full, other, naming="is an input", status=2)


@pytest.mark.parametrize(
    ("place", "value", "naming"),
    [
        (0, 0, "is no octree"),
        (16, 2, "level 0: nodes"),
        (20, 15, "depth"),
        (48 + 12, 2**31 - 8, "level 3: nodes"),
        (112 + 24, 5, "capacity"),
        (244 + 4 * FEATURES, -1, "features: channels"),
        (OFFSETS + 4 * CHILDREN, 2**31 - 1, "cut off"),
        (OFFSETS + 4 * FEATURES, 720, "offset"),
        ((KEYS, 80), 12345, "level 3: the key of node 7"),
        ((CHILDREN, 80), 2**30, "level 3: node 7 has the child"),
        ((CHILDREN, 3), -1, "level 1: node 3 has the child"),
        ((LABELS, 0), 0x3F000000, "label 0.5"),
        ((FEATURES, 0), 0x7FC00000, "nan"),
    ],
)
def test_damage_is_named(cloud, tmp_path, place, value, naming):
    path = build(cloud, tmp_path / "a.octree")
    raw = bytearray(path.read_bytes())
    struct.pack_into("<i", raw, place if isinstance(place, int) else offsets(raw)[place[0]] + 4 * place[1], value)
    path.write_bytes(raw)
    refused("info", path, naming=["a.octree", naming])


def test_no_damage_to_a_file_is_fatal(cloud, tmp_path):
    raw = build(cloud, tmp_path / "a.octree", "--adaptive", 2, "--displacement", "--mean-points", depth=3).read_bytes()
    random, words = np.random.default_rng(0), [*range(4, 100), *range(163, 171)]
    (tmp_path / "damaged").mkdir()
    for i in range(300):
        damaged = np.frombuffer(raw, "<i4").copy()
        damaged[random.choice(words)] = random.choice([-1, 0, 1, 2, 3, 8, 2**31 - 1, -(2**31)])
        (tmp_path / f"damaged/{i}.octree").write_bytes(damaged.tobytes()[: random.integers(len(raw) * 8)])
    done = attempt("convert", tmp_path / "damaged", tmp_path / "out/{}.octree")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) + len(list((tmp_path / "out").iterdir())) == 300


def test_a_picture_shows_each_label_in_its_colour(cloud, tmp_path):
    build(cloud, tmp_path / "a.octree", "--plot", tmp_path / "a.png")
    run("info", "--plot", tmp_path / "b.png", tmp_path / "a.octree")
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)
    finest = pixels[:, -460:]
    assert (finest[..., 0] > finest[..., 2] + 60).sum() > 3000
    assert (finest[..., 2] > finest[..., 0] + 60).sum() > 3000
    assert (tmp_path / "b.png").read_bytes() == (tmp_path / "a.png").read_bytes()


def test_points_on_the_faces_of_a_given_box_are_inside(tmp_path):
    (tmp_path / "a.xyz").write_text("0.1 0.1 0.1\n0.7 0.7 0.7\n")
    assert info(build(tmp_path / "a.xyz", tmp_path / "a.octree", "--box=0.1,0.7"))["points"] == 2


def test_features_that_look_like_normals_still_merge(tmp_path):
    for name, colour in (("black", "0 0 0"), ("grey", "9 9 9")):
        (tmp_path / f"{name}.xyzrgb").write_text(f"0 0 0 {colour}\n")
        build(tmp_path / f"{name}.xyzrgb", tmp_path / f"{name}.octree", "--features", "red,green,blue")
    run("octree", "merge", "--out", tmp_path / "m.octree", tmp_path / "black.octree", tmp_path / "grey.octree")
    assert read(tmp_path / "m.octree", tmp_path)["feature_2"].tolist() == [0, 9]


def test_labels_are_whole_numbers_or_missing(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,label\n0,0,0,nan\n1,1,1,2\n")
    assert read(build(tmp_path / "a.csv", tmp_path / "a.octree"), tmp_path)["label"].tolist() == [-1, 2]
    (tmp_path / "a.csv").write_text("x,y,z,label\n0,0,0,2.5\n")
    refused("octree", "build", "--depth", 2, "--out", tmp_path / "a.octree", tmp_path / "a.csv", naming="label 2.5")
