"""Binary point files and meshes, against the packages that write them."""

import ctypes.util
import json
import random
import struct

import bags
import laspy
import numpy as np
import plyfile
import pytest
from harness import ENVIRONMENT, assert_same_fields, attempt, fields_of, info, read, refused, run
from point_files import lines_of, make_las, named, save_pcd, save_ply

HAS_LASZIP = "SPARSIGHT_LASZIP" in ENVIRONMENT or ctypes.util.find_library("laszip")
LAZ = pytest.param("laz", marks=pytest.mark.skipif(not HAS_LASZIP, reason="needs LASzip"))
PCD = ["ascii", "binary", "binary_compressed"]
PLY = ["ascii", "little", "big"]
PLAIN_TYPES = [("x", "f4"), ("y", "f8"), ("z", "f4"), *((f"a{t}", t) for t in ("i1", "u1", "i2", "u2", "i4", "u4"))]


def random_records(types, count=60):
    array, random = np.zeros(count, types), np.random.default_rng(0)
    for name in array.dtype.names:
        kind, shape = array[name].dtype, array[name].shape
        if kind.kind == "f":
            array[name] = random.normal(0, 30, shape)
        else:
            array[name] = random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind.str[1:], endpoint=True)
    return array


def every_format(folder, array):
    """Saves x, y, z and intensity in each format that can hold them."""
    matrix = np.stack([array[name] for name in array.dtype.names], 1)
    matrix.tofile(folder / "kitti.bin")
    np.c_[matrix, np.arange(len(matrix)) % 32].astype("f").tofile(folder / "nuscenes.pcd.bin")
    np.save(folder / "matrix.npy", matrix)
    for encoding in PCD:
        save_pcd(folder / f"{encoding}.pcd", array, encoding)
    for encoding in PLY:
        save_ply(folder / f"{encoding}.ply", array, encoding)
    for suffix in ("las", "laz") if HAS_LASZIP else ("las",):
        make_las(array).write(folder / f"survey.{suffix}")
    (folder / "plain.xyz").write_text(lines_of(array))
    (folder / "leica.pts").write_text(f"{len(array)}\n" + lines_of(array))
    (folder / "sheet.csv").write_text("I;Z;Y;X\n" + lines_of(matrix[:, ::-1], ";").replace(".", ","))
    (folder / "message.cdr").write_bytes(bags.ROS2.serialize_cdr(bags.message(array), bags.CLOUD))
    bags.save_mcap(folder / "ros1.mcap", [array], "LZ4", ros1=True)
    bags.save_mcap(folder / "ros2.mcap", [array], "NONE", enable_crcs=False)
    bags.save_bag(folder / "bag", [array])
    return sorted(folder.iterdir())


def test_one_scan_gives_the_same_boxes_in_every_format(case):
    (case.folder / "all").mkdir()
    points = np.c_[case.points[:, :3].astype(float).round(3), (case.points[:, 3] * 255).round()].astype("f")
    paths = every_format(case.folder / "all", named(points))
    frames = case.detect(case.folder / "all")
    assert [frame["source"] for frame in frames] == list(map(str, paths))
    assert len(frames) >= 17
    assert frames[0]["boxes"]
    assert [frame["source"] for frame in frames if frame["boxes"] != frames[0]["boxes"]] == []


def test_damage_never_crashes_and_always_names_the_file(tmp_path):
    (tmp_path / "all").mkdir()
    chance = random.Random(0)
    for path in every_format(tmp_path / "all", named(np.random.default_rng(0).uniform(1, 9, (20, 4)).astype("f"))):
        path = next(path.glob("*.db3")) if path.is_dir() else path
        whole, copies = path.read_bytes(), []
        for index in range(60):
            damaged = bytearray(whole[: chance.randrange(len(whole))] if index % 4 == 0 else whole)
            for _ in range(index % 4 if path.suffix != ".laz" else 0):
                damaged[chance.randrange(min(len(whole), 600))] = chance.choice([0, 255, 57, chance.randrange(256)])
            copies.append(tmp_path / f"{index}{path.name}")
            copies[-1].write_bytes(damaged)
        done = attempt("info", "--format", "json", *copies)
        assert done.returncode == 1, done.stderr
        assert all(str(copy) in done.stdout + done.stderr for copy in copies)


@pytest.mark.parametrize("encoding", PCD)
@pytest.mark.parametrize("pack_padding", [False, True])
def test_pcd_with_any_types_vectors_padding_and_holes(tmp_path, encoding, pack_padding):
    extras = [("_1", "u1", 3), ("t", "u8"), ("d", "i8"), ("n", "f4", 2), ("big", "f4", 40), ("last", "u2")]
    array = random_records(PLAIN_TYPES + extras)
    array["x"][::7] = np.nan
    save_pcd(tmp_path / "a.pcd", array, encoding, height=4, pack_padding=pack_padding)
    want = {name: array[name] for name, _ in PLAIN_TYPES} | {"t": array["t"], "d": array["d"]}
    want |= {"n_0": array["n"][:, 0], "n_1": array["n"][:, 1], "last": array["last"]}
    assert_same_fields(read(tmp_path / "a.pcd", tmp_path), want)
    about = info(tmp_path / "a.pcd")
    assert (about["points"], about["non_finite"], about["row_length"], about["skipped"]) == (51, 9, 15, "big")
    finite = array[np.isfinite(array["x"])]
    assert about["min"] == pytest.approx([finite[axis].min() for axis in "xyz"])
    assert about["max"] == pytest.approx([finite[axis].max() for axis in "xyz"])


def triangles_of(path, scratch):
    run("convert", path, scratch / "mesh.ply")
    return [list(face[0]) for face in plyfile.PlyData.read(scratch / "mesh.ply")["face"]]


@pytest.mark.parametrize("encoding", PLY)
def test_ply_with_any_types_faces_and_other_elements(tmp_path, encoding):
    array = random_records(PLAIN_TYPES)
    faces = np.array([([0.5], [0, 1, 2, 3]), ([], [59, 4, 5])], [("uv", "O"), ("vertex_indices", "O")])
    others = [
        plyfile.PlyElement.describe(random_records([("weight", "f8")], 3), "edge"),
        plyfile.PlyElement.describe(faces, "face", {"vertex_indices": "u2"}, {"uv": "f4", "vertex_indices": "u4"}),
    ]
    save_ply(tmp_path / "a.ply", array, encoding, others)
    assert_same_fields(read(tmp_path / "a.ply", tmp_path), fields_of(array))
    assert triangles_of(tmp_path / "a.ply", tmp_path) == [[0, 1, 2], [0, 2, 3], [59, 4, 5]]


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_a_list_among_a_vertexs_properties(tmp_path, encoding):
    header = f"ply\r\nformat {encoding} 1.0\r\nelement vertex 2\r\nproperty float x\r\nproperty list uchar short n\r\n"
    header += "property int16 y\r\nproperty double z\r\nend_header\r\n"
    values = 1.5, 2, 7, 7, -2, 3.25, 4.5, 0, 5, 6.75
    binary = struct.pack("<>"["big" in encoding] + "fBhhhd fBhd", *values)
    (tmp_path / "a.ply").write_bytes(
        header.encode() + (" ".join(map(str, values)).encode() if encoding == "ascii" else binary)
    )
    assert_same_fields(read(tmp_path / "a.ply", tmp_path), {"x": [1.5, 4.5], "y": [-2, 5], "z": [3.25, 6.75]})


SQUARE = "0 0 0\n1 0 0\n1 1 0\n0 1 0.5\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.off", f"OFF\n4 1 0\n{SQUARE}4 0 1 2 3\n"),
        ("a.off", f"OFF4 1 0\n{SQUARE}4 0 1 2 3 255 0 0"),
        (
            "a.OFF",
            "# made by hand\r\nCOFF\r\n\r\n4 1 0\r\n" + SQUARE.replace("\n", " 1 1 1 1\r\n#\r\n") + "4 0 1 2 3\r\n",
        ),
        (
            "a.obj",
            "o it\n" + "".join(f"v {line}\nvn 0 0 1\n" for line in SQUARE.splitlines()) + "f 1//1 2/2/2 -2 \\\n -1\n",
        ),
    ],
)
def test_text_meshes(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert_same_fields(read(tmp_path / name, tmp_path), {"x": [0, 1, 1, 0], "y": [0, 0, 1, 1], "z": [0, 0, 0, 0.5]})
    assert triangles_of(tmp_path / name, tmp_path) == [[0, 1, 2], [0, 2, 3]]
    assert info(tmp_path / name)["kind"] == "mesh"


@pytest.mark.parametrize("suffix", ["las", LAZ])
@pytest.mark.parametrize("point_format", range(11))
def test_las_equals_laspy_and_keeps_millimetres(tmp_path, suffix, point_format):
    if suffix == "laz" and point_format in (4, 5):
        pytest.skip("lazrs writes these formats' wave packets in a version that LASzip refuses")
    count, random = 210_000 if point_format == 6 else 50, np.random.default_rng(0)
    points = named(random.uniform(0, 900, (count, 4)) + np.array([665187, 5648349.895, 0, 0]))
    version = "1.4" if point_format > 5 else "1.3" if point_format > 3 else "1.2" if point_format else "1.1"
    data = make_las(points, version, point_format, offset=(665000, 5648000, 0))
    data.add_extra_dim(laspy.ExtraBytesParams("echo", "i2", scales=[0.5], offsets=[3]))
    data.add_extra_dim(laspy.ExtraBytesParams("ring", "u4"))
    for dimension in data.point_format.dimensions:
        if dimension.name not in "XYZ" and "wave" not in dimension.name and not dimension.name.endswith("_t"):
            data[dimension.name] = random.integers(1, min(dimension.max, 100), count, endpoint=True)
    data.write(tmp_path / f"a.{suffix}")
    got, want = read(tmp_path / f"a.{suffix}", tmp_path), laspy.read(tmp_path / f"a.{suffix}")
    assert {"intensity", "classification", "return_number", "point_source_id", "echo", "ring"} < set(got)
    assert ("gps_time" in got, "red" in got) == (point_format not in (0, 2), point_format in (2, 3, 5, 7, 8, 10))
    assert_same_fields(got, {name: np.array(want[name]) for name in got})
    assert np.abs(got["y"] - points["y"]).max() <= 0.00051


def test_laz_without_laszip_says_how_to_get_it(tmp_path):
    make_las(named(np.ones((3, 4)))).write(tmp_path / "a.laz")
    done = attempt("info", tmp_path / "a.laz", env=ENVIRONMENT | {"SPARSIGHT_LASZIP": "/nowhere"})
    assert done.returncode == 1
    assert "conda-forge laszip" in done.stderr


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", ">i2"])
@pytest.mark.parametrize("order", "CF")
def test_npy_matrices(tmp_path, dtype, order):
    matrix = np.asarray(np.random.default_rng(0).normal(0, 50, (30, 4)), dtype, order)
    np.save(tmp_path / "a.npy", matrix)
    assert_same_fields(read(tmp_path / "a.npy", tmp_path), fields_of(matrix))
    swapped = read(tmp_path / "a.npy", tmp_path, "--fields", "z,_,x,y")
    assert_same_fields(swapped, {"z": matrix[:, 0], "x": matrix[:, 2], "y": matrix[:, 3]})


def test_npy_records_and_images(tmp_path):
    array = random_records(np.dtype([("ring", "u1"), ("x", ">f8"), ("y", "f4"), ("z", "f4")], align=True))
    np.save(tmp_path / "a.npy", array.reshape(5, 12))
    assert_same_fields(read(tmp_path / "a.npy", tmp_path), fields_of(array))
    np.save(tmp_path / "a.npy", np.ones((5, 12, 3)))
    assert (info(tmp_path / "a.npy")["points"], info(tmp_path / "a.npy")["row_length"]) == (60, 12)
    np.save(tmp_path / "a.npy", np.ones((3, 100)))
    refused("info", tmp_path / "a.npy", naming="transpose")
    np.save(tmp_path / "a.npy", np.array([{}]))
    refused("info", tmp_path / "a.npy", naming="type |O")


def test_raw_layouts(tmp_path):
    array = random_records([("intensity", "u1"), ("x", "f8"), ("y", "f4"), ("pad", "i2"), ("z", "f4")])
    array.tofile(tmp_path / "a.dat")
    got = read(tmp_path / "a.dat", tmp_path, "--fields", "Intensity:u8, x:f64, y, _:i16, z")
    assert_same_fields(got, fields_of(array[["intensity", "x", "y", "z"]]))
    refused("info", tmp_path / "a.dat", naming="no known format")
    refused("info", "--fields", "x,y,z:text", tmp_path / "a.dat", naming="--fields")
    np.ones((2, 5), "f").tofile(tmp_path / "a.pcd.bin")
    assert list(read(tmp_path / "a.pcd.bin", tmp_path)) == ["x", "y", "z", "intensity", "ring"]


HUGE = 10**15
PLY_HEADER = f"ply\nformat {{}} 1.0\nelement vertex {HUGE}\n"
PLY_HEADER += "property float x\nproperty float y\nproperty float z\n{}end_header\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        *((f"{e}.pcd", f"FIELDS x y z\nPOINTS {HUGE}\nDATA {e}\n1 2 3\n", "cut off") for e in PCD),
        ("a.pcd", "FIELDS x y z\nWIDTH 2\nPOINTS 1\nDATA ascii\n1 2 3\n", "disagree"),
        ("a.pcd", "FIELDS x y z\nPOINTS 2\nDATA ascii\n1 2 3\n1 two 3\n", 'line 5: y: got "two"'),
        ("a.pcd", "FIELDS x y z\nTYPE F F\nPOINTS 0\nDATA ascii\n", "for the field z"),
        ("a.pcd", "FIELDS x y rgb\nPOINTS 0\nDATA ascii\n", "no field z among [x, y, rgb]"),
        ("a.ply", PLY_HEADER.format("ascii", "") + "1 2 3\n", f"counts {HUGE} points"),
        ("a.ply", PLY_HEADER.format("binary_big_endian", ""), f"counts {HUGE} points"),
        ("a.ply", PLY_HEADER.format("ascii", "property list uchar int n\n"), f"counts {HUGE} points"),
        ("a.ply", PLY_HEADER.format("ascii", "property real w\n"), "line 7"),
        ("a.off", f"OFF\n{HUGE} 0 0\n{SQUARE}", "cut off"),
        ("a.off", f"OFF\n4 2 0\n{SQUARE}3 0 1 2\n", "after 1 of its 2 faces"),
        ("a.off", f"OFF\n4 1 0\n{SQUARE}3 0 1 4\n", "line 7: a face has the vertex index 4"),
        ("a.obj", "v 0 0 0\nv 1 1\n", "line 2: has 2 values"),
        ("a.bag", "#ROSBAG V2.0\n", "mcap convert"),
    ],
)
def test_damaged_files_name_the_place_and_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    refused("info", tmp_path / name, naming=[name, cause])


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_a_las_count_is_checked_against_the_files_size(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    make_las(named(np.ones((3, 4)))).write(path)
    path.write_bytes(path.read_bytes()[:107] + b"\xff\xff\xff\xff" + path.read_bytes()[111:])
    refused("info", path, naming="4294967295 points")


def test_other_projects_files(shared):
    for name, want in json.loads((shared / "formats/expected.json").read_text()).items():
        if HAS_LASZIP or not name.endswith(".laz"):
            got = info(shared / "formats" / name)
            assert got["points"] == want["points"], name
            assert got["min"] + got["max"] == pytest.approx(want["min"] + want["max"], abs=1e-3, rel=0), name


def test_counts_that_are_too_small(tmp_path):
    path = tmp_path / "a.las"
    make_las(named(np.ones((9, 4)))).write(path)
    path.write_bytes(path.read_bytes()[:107] + bytes(4) + path.read_bytes()[111:])
    refused("info", path, naming="was not finished")
    save_ply(tmp_path / "a.ply", named(np.ones((9, 4))), "little")
    (tmp_path / "a.ply").write_bytes((tmp_path / "a.ply").read_bytes().replace(b"vertex 9", b"vertex 7"))
    refused("info", tmp_path / "a.ply", naming="beyond what the header counts")
