"""Caffe models through classify and segment."""

import json
import subprocess

import furniture
import numpy as np
import pytest
from caffe_files import Net, field, siblings
from harness import BUILD, EMULATED, ENVIRONMENT, attempt, info, jsonl, read, refused, run

DEPTH = 4


class Shape:
    """One point in the middle of each occupied cell of [-1, 1], with a random normal."""

    def __init__(self, folder):
        random, self.folder = np.random.default_rng(1), folder
        self.occupied = {DEPTH: random.random((16, 16, 16)) < 0.03}
        self.occupied[DEPTH][:6, 9:] = False
        self.normals = random.normal(size=(3, 16, 16, 16)) * self.occupied[DEPTH]
        self.normals /= np.linalg.norm(self.normals, axis=0) + 1e-30
        for depth in range(DEPTH, 0, -1):
            self.occupied[depth - 1] = siblings(self.occupied[depth]).any(-1)
        self.cloud, self.config, self.tree = folder / "shape.xyzn", folder / "as_is.yaml", folder / "shape.octree"
        np.savetxt(self.cloud, np.c_[(np.argwhere(self.occupied[DEPTH]) + 0.5) / 8 - 1, self.at_points(self.normals)])
        self.config.write_text("center: [0, 0, 0]\nscale: 1\noffset: 0\n")
        run("octree", "build", "--depth", DEPTH, "--box=-1,1", "--all-levels", "--out", self.tree, self.cloud)
        self.net = Net(self.occupied)
        self.net.data("data", self.normals)
        self.net.conv("data", "fine", 5)
        self.net.pool("fine", "pooled")

    def at_points(self, volume):
        return volume[:, self.occupied[DEPTH]].T

    def classifier(self, bottom="pooled"):
        self.net.conv(bottom, "coarse", 20)
        self.net.pool("coarse", "last")
        self.net.classify("last", 40)
        return "--model", self.net.save(self.folder / "net.caffemodel")


@pytest.fixture
def shape(tmp_path):
    return Shape(tmp_path)


def test_a_classifier_equals_a_dense_computation(shape, tmp_path):
    model, want = shape.classifier(), shape.net.blobs["logits"]
    run("import", *model, "--config", shape.config, "--preset", "modelnet40", "--out", tmp_path / "one.safetensors")
    run("octree", "merge", "--out", tmp_path / "batch.octree", shape.tree, shape.tree)
    lines = jsonl(
        "classify", "--model", tmp_path / "one.safetensors", shape.cloud, shape.tree, tmp_path / "batch.octree"
    )
    assert [line.get("sample") for line in lines] == [None, None, 0, 1]
    for line in lines:
        np.testing.assert_allclose(line["logits"], want, atol=1e-4 * np.abs(want).max())
        assert line["label"] == info(tmp_path / "one.safetensors")["classes"][want.argmax()]
    assert jsonl("classify", *model, shape.tree)[0]["label"] == str(want.argmax())
    for line in jsonl("classify", EMULATED, *model, shape.tree, tmp_path / "batch.octree"):
        np.testing.assert_allclose(line["logits"], want, atol=1e-4 * np.abs(want).max())


def test_an_adaptive_network_reads_several_levels(shape):
    coarse = siblings(shape.normals).sum(-1)
    shape.net.data("level", coarse / (np.linalg.norm(coarse, axis=0) + 1e-30), "OctreeProperty")
    shape.net.conv("level", "side", 5)
    joined = np.maximum(shape.net.blobs["side"], shape.net.blobs["pooled"])
    shape.net.add("Eltwise", ["side", "pooled"], ["joined"], joined, settings=field(110, field(1, 2)))
    model, want = shape.classifier("joined"), shape.net.blobs["logits"]
    shape.config.write_text(shape.config.read_text() + "adaptive: {depth: 4, normal_error: 0.1}")
    for line in jsonl("classify", *model, "--config", shape.config, shape.tree, shape.cloud):
        np.testing.assert_allclose(line["logits"], want, atol=1e-4 * np.abs(want).max())
    refused("classify", *model, shape.cloud, naming="features at depth 3")


def test_a_segmenter_equals_a_dense_computation(shape, tmp_path):
    shape.net.conv("pooled", "middle", 5)
    shape.net.unpool("middle", "pooled", "spread")
    shape.net.conv("spread", "last", 9)
    shape.net.segment("last", 4)
    model = "--model", shape.net.save(tmp_path / "net.caffemodel"), "--config", shape.config
    (tmp_path / "none.xyz").write_text("x y z\n")
    lines = jsonl("segment", *model, "--out", tmp_path / "out/{}.pcd", shape.cloud, tmp_path / "none.xyz")
    got, want = read(tmp_path / "out/shape.pcd", tmp_path), shape.at_points(shape.net.blobs["logits"])
    np.testing.assert_array_equal(got["label"], want.argmax(1))
    np.testing.assert_allclose(got["score"], 1 / np.exp(want - want.max(1, keepdims=True)).sum(1), atol=1e-4)
    assert lines[0]["classes"] == {str(label): count for label, count in enumerate(np.bincount(got["label"])) if count}
    assert jsonl("segment", EMULATED, *model, "--out", tmp_path / "cuda.pcd", shape.cloud)[0]["classes"]
    np.testing.assert_array_equal(read(tmp_path / "cuda.pcd", tmp_path)["label"], want.argmax(1))
    assert info(tmp_path / "out/none.pcd")["points"] == 0
    refused("segment", *model, "--out", shape.cloud, shape.cloud, naming="is an input", status=2)
    refused("segment", *model, "--out", tmp_path / "a.ply", shape.cloud, shape.cloud, naming="{}", status=2)
    refused("segment", *model, "--out", tmp_path / "a.bin", shape.cloud, naming=".label, .ply")
    refused("classify", *model, shape.cloud, naming="`sparsight segment`")
    (tmp_path / "far.xyzn").write_text("0 0 0 0 0 1\n" + "5 0 0 0 0 1\n" * 2)
    refused("segment", *model, "--out", tmp_path / "a.ply", tmp_path / "far.xyzn", naming="2 of 3 points lie beyond")


def test_a_mesh_is_the_same_whatever_its_winding_size_place_and_hidden_parts(shape, tmp_path):
    vertices, triangles = furniture.mesh("bed")
    hidden = [[0.5, 0.5, 0.3], [1, 0.5, 0.3], [1, 1, 0.3], [90, 90, 90], [np.nan, 0, 0]]
    meshes = {
        "plain": (vertices, triangles),
        "flipped": (vertices, np.where(np.arange(len(triangles))[:, None] % 3, triangles[:, ::-1], triangles)),
        "moved": (vertices * 1024 + 2**22, triangles),
        "stuffed": (
            np.r_[vertices, hidden],
            np.r_[triangles, np.array([[0, 1, 2], [0, 1, 4], [3, 3, 0]]) + len(vertices)],
        ),
    }
    model = *shape.classifier(), "--preset", "modelnet40"
    lines = jsonl("classify", *model, *(furniture.save_off(tmp_path / f"{n}.off", *mesh) for n, mesh in meshes.items()))
    y_up = furniture.save_off(tmp_path / "y.off", vertices[:, [0, 2, 1]] * [1, 1, -1], triangles)
    lines += jsonl("classify", *model, "--up", "y", "--threads", 1, y_up)
    for line in lines:
        np.testing.assert_allclose(line["logits"], lines[0]["logits"], atol=0.02 * np.abs(lines[0]["logits"]).max())
    refused("classify", *model[:2], "--up", "y", y_up, naming="up axis")


def test_the_example_names_a_bare_cloud(shape, tmp_path):
    furniture.sample(*furniture.mesh("chair"), 2000).astype("<f4").tofile(tmp_path / "a.bin")
    run("import", *shape.classifier(), "--out", tmp_path / "one.safetensors")
    [line] = jsonl("classify", "--model", tmp_path / "one.safetensors", "--fields", "x,y,z", tmp_path / "a.bin")
    command = [BUILD / "examples/classify", tmp_path / "one.safetensors", tmp_path / "a.bin"]
    assert line["normals"] == "estimated"
    np.fromfile(tmp_path / "a.bin", "<f4").reshape(-1, 3).repeat(12, 0).tofile(tmp_path / "b.bin")
    [repeated] = jsonl("classify", "--model", tmp_path / "one.safetensors", "--fields", "x,y,z", tmp_path / "b.bin")
    assert repeated["logits"] == line["logits"]
    assert subprocess.check_output(command, text=True, env=ENVIRONMENT) == f"{line['label']} {line['score']:.3f}\n"


def test_a_bad_shape_is_reported_and_the_rest_are_named(shape, tmp_path):
    (tmp_path / "none.xyz").write_text("x y z\n")
    (tmp_path / "one.xyz").write_text("1 2 3\n")
    run("octree", "build", "--depth", DEPTH, "--out", tmp_path / "bare.octree", tmp_path / "one.xyz")
    run("octree", "build", "--depth", DEPTH + 1, "--out", tmp_path / "deep.octree", shape.cloud)
    names = "none.xyz", "bare.octree", "deep.octree", "one.xyz", "shape.xyzn"
    done = attempt("classify", *shape.classifier(), "--format", "jsonl", *(tmp_path / name for name in names))
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 2)
    for line, cause in zip(done.stderr.splitlines(), ["no surface", "needs normals", "at depth 4"], strict=True):
        assert cause in line


@pytest.mark.parametrize(
    ("kind", "settings", "naming"),
    [
        ("LRN", b"", "LRN is not implemented"),
        ("ReLU", field(123, field(1, 0.1)), "negative_slope"),
        ("OctreeConv", field(106, field(6, 2)), "stride"),
        ("OctreeConv", b"", "weights are missing"),
        ("OctreePooling", field(147, field(1, 4)), "curr_depth"),
    ],
)
def test_what_is_not_implemented_is_refused(shape, kind, settings, naming):
    shape.net.add(kind, ["pooled"], ["other"], settings=settings)
    refused("classify", *shape.classifier(), shape.tree, naming=["net.caffemodel", naming])


def test_a_cut_off_model_is_refused(shape):
    path = shape.classifier()[1]
    path.write_bytes(path.read_bytes()[:-500])
    refused("classify", "--model", path, shape.tree, naming="damaged Caffe model")


def test_the_published_models_give_their_logits(shared):
    for name, cases in json.loads((shared / "octree/models/expected.json").read_text()).items():
        lines = jsonl("classify", "--model", shared / "octree/models" / name, *(shared / case for case in cases))
        np.testing.assert_allclose([line["logits"] for line in lines], list(cases.values()), atol=1e-4)
    model = shared / "octree/models/ocnn_M40_6.caffemodel"
    refused("info", "--preset", "modelnet40", model, naming="unpublished order")


@pytest.mark.parametrize("name", furniture.PARTS)
def test_the_published_model_names_furniture(shared, tmp_path, name):
    vertices, triangles = furniture.mesh(name)
    np.savetxt(tmp_path / "bare.xyz", furniture.sample(vertices, triangles, 4000))
    furniture.save_off(tmp_path / "flipped.off", vertices, triangles[:, ::-1])
    furniture.save_off(tmp_path / "plain.off", vertices, triangles)
    model = "--model", shared / "octree/models/ocnn_M40_5.caffemodel", "--preset", "modelnet40"
    assert [line["label"] for line in jsonl("classify", *model, tmp_path)] == [name] * 3
