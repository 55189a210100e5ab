"""ocnn's networks from their state dicts, and the commands from files to labels."""

import json

import numpy as np
import ocnn
import ocnn_peer
import pytest
import sparsight
import torch
import yaml
from harness import jsonl, read, refused, run

models = ocnn.models


class SmallUNet(models.UNet):
    def config_network(self):
        super().config_network()
        self.encoder_channel, self.decoder_channel = [8, 12, 20], [20, 16, 10]
        self.encoder_blocks, self.decoder_blocks = [1, 2], [1, 1]


NETWORKS = {
    "lenet": (5, lambda nempty: models.LeNet(6, 7, 3, nempty)),
    "resnet": (5, lambda nempty: models.ResNet(6, 7, 2, 3, nempty)),
    "hrnet": (6, lambda nempty: models.HRNet(6, 7, 3, nempty=nempty)),
    "segnet": (4, lambda nempty: models.SegNet(6, 7, 3, "linear", nempty)),
    "unet": (5, lambda nempty: models.UNet(6, 7, "linear", nempty)),
}


def assert_close(got, want):
    assert np.abs(got - want.numpy()).max() <= 1e-4 * max(1, want.abs().max())


def save(folder, module, settings):
    torch.save(module.state_dict(), folder / "net.pth")
    (folder / "net.yaml").write_text(yaml.safe_dump(settings))
    return folder / "net.pth", folder / "net.yaml"


def save_ply(path, points, faces=(), **fields):
    columns = dict(zip("xyz", points.T, strict=True)) | fields
    kinds = [(name, values.dtype) for name, values in columns.items()]
    header = "".join(f"property {'uchar' if kind == 'u1' else 'float'} {name}\n" for name, kind in kinds)
    header += f"element face {len(faces)}\nproperty list int int vertex_indices\nend_header\n"
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{header}"
    lists = np.c_[np.full(len(faces), 3), np.reshape(faces, (-1, 3))].astype("i4")
    path.write_bytes(header.encode() + np.rec.fromarrays(list(columns.values()), kinds).tobytes() + lists.tobytes())
    return path


def normal_fields(sample):
    return dict(zip(("nx", "ny", "nz"), sample["normals"].T, strict=True))


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("nempty", [False, True])
def test_a_network_equals_ocnns_in_a_batch_and_alone(tmp_path, samples, name, nempty):
    depth, make = NETWORKS[name]
    peer, segments = ocnn_peer.build(samples, depth), name in ("segnet", "unet")
    queries = [np.c_[s["points"], np.full(len(s["points"]), i)].astype("f") for i, s in enumerate(samples)]

    def arguments():
        return peer.get_input_feature("NDF", nempty), peer, depth, *[torch.tensor(np.concatenate(queries))] * segments

    module = make(nempty)
    for layer in module.modules():
        layer.eps = 1e-3
    ocnn_peer.settle(module, *arguments())
    settings = {"depth": depth, "full_depth": 2, "features": "NDF", "fields": ["a", "b"], "nempty": nempty}
    settings |= {"epsilon": "1e-3", "interp": "linear", "center": "box", "fit": 1, "orient_normal": "none"}
    network = sparsight.load(*save(tmp_path, module, settings))
    (got,), _ = network.run_octree(ocnn_peer.build_ours(samples, depth), (), np.concatenate(queries))
    assert_close(got, module(*arguments()))
    alone = [
        network.run_octree(ocnn_peer.build_ours([sample], depth), (), sample["points"])[0][0] for sample in samples
    ]
    np.testing.assert_array_equal(np.concatenate(alone), got)


def prepare(points, depth, letters, nempty, orient=""):
    """As ocnn's own data loaders do after a data set's preprocessing."""
    transform = ocnn.dataset.Transform(depth, 2, False, [0] * 3, [1] * 3, 0, True, 0, [0] * 3, orient)
    sample = transform.transform({"points": points}, 0)
    tree = transform.points2octree(sample["points"])
    tree.construct_all_neigh()
    queries = torch.nn.functional.pad(sample["points"].points, (0, 1))
    return sample["inbox_mask"].numpy(), lambda: (tree.get_input_feature(letters, nempty), tree, depth, queries.clone())


def assert_same_classes(got, logits, ids):
    """But for near ties."""
    best, second = logits.topk(2).values.T
    clear = (best - second > 1e-3).numpy()
    assert clear.mean() > 0.98
    assert len(set(got)) > 1
    np.testing.assert_array_equal(got[clear], np.array(ids)[logits.argmax(1)][clear])


def test_a_sweep_becomes_semantickitti_labels(tmp_path):
    random = np.random.default_rng(1)
    scan = np.c_[random.normal([5, -3, -1], [2, 2, 0.1], (3000, 3)), random.random(3000)].astype("f")
    scan[:2, 0] = -99.5, 110  # both past the model's reach
    xyz = (scan[:, :3] - (scan[:, :3].min(0) + scan[:, :3].max(0)) / 2) / 100
    inside, arguments = prepare(ocnn.octree.Points(torch.tensor(xyz), None, torch.tensor(scan[:, 3:])), 12, "PF", True)
    module = ocnn_peer.settle(SmallUNet(4, 20, "nearest", True), *arguments())
    model = "--model", save(tmp_path, module, {})[0], "--preset", "semantickitti"
    np.insert(scan, 5, np.nan, axis=0).tofile(tmp_path / "scan.bin")
    [line] = jsonl("segment", *model, "--out", tmp_path / "out.label", tmp_path / "scan.bin")
    labels = np.fromfile(tmp_path / "out.label", "<u4")
    assert line["dropped"] == {"non_finite": 1, "out_of_range": 2}
    assert labels[[0, 1, 5]].tolist() == [0, 0, 0]
    ids = [0, 40, 48, 44, 49, 50, 10, 18, 11, 15, 20, 70, 71, 72, 30, 31, 32, 51, 80, 81]
    assert_same_classes(np.delete(labels, 5)[inside], module(*arguments()), ids)

    run("import", *model, "--out", tmp_path / "one.safetensors")
    (np.insert(scan, 5, np.nan, axis=0) * np.float32([1, 1, 1, 255])).tofile(tmp_path / "bytes.bin")
    run(
        "segment",
        "--model",
        tmp_path / "one.safetensors",
        "--threads",
        1,
        "--out",
        tmp_path / "out.ply",
        tmp_path / "bytes.bin",
    )
    fields = read(tmp_path / "out.ply", tmp_path)
    assert fields["label"][[0, 1, 5]].tolist() == [-1, -1, -1]
    assert (np.maximum(fields["label"], 0) == labels).mean() > 0.999
    np.testing.assert_array_equal(np.delete(fields["x"], 5), scan[:, 0])
    colours = set(zip(fields["label"], fields["red"], fields["green"], fields["blue"], strict=True))
    assert len(colours) == len({colour[1:] for colour in colours}) == len(set(fields["label"]))
    score = json.loads(
        run("eval", "--format", "json", "--labels", tmp_path / "out.label", "--results", tmp_path / "out.ply")
    )
    assert score["accuracy"] > 99.9


def test_a_room_gets_scannet_labels_from_its_faces_and_colours(tmp_path):
    random, side = np.random.default_rng(2), 40
    x, y = np.mgrid[:side, :side].reshape(2, -1) * 0.013
    vertices = np.c_[x + 3, y - 1, np.sin(9 * x) * np.cos(7 * y) / 5 + 1].astype("f")
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = np.r_[corners + np.array([0, side, 1]), corners + np.array([1, side, side + 1])]
    colours, normals = random.integers(0, 256, (len(vertices), 3), "u1"), np.zeros_like(vertices)
    first, second, third = vertices[faces.T]
    np.add.at(normals, faces, np.cross(second - first, third - first)[:, None])
    center = np.r_[(vertices.min(0) + vertices.max(0))[:2] / 2, 0.5].astype("f")
    parts = (vertices - center) / 10.24, normals / np.linalg.norm(normals, axis=1, keepdims=True), colours / 255
    _, arguments = prepare(ocnn.octree.Points(*(torch.tensor(part).float() for part in parts)), 10, "NDF", True)
    module = ocnn_peer.settle(SmallUNet(7, 21, "nearest", True), *arguments())
    command = "segment", "--model", save(tmp_path, module, {})[0], "--preset", "scannet", "--out", tmp_path / "out.ply"
    rgb = dict(zip(("red", "green", "blue"), colours.T, strict=True))
    run(*command, save_ply(tmp_path / "room.ply", vertices, faces, **rgb))
    ids = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39]
    assert_same_classes(read(tmp_path / "out.ply", tmp_path)["label"], module(*arguments()), ids)
    refused(*command, save_ply(tmp_path / "bare.ply", vertices, **rgb), naming=["bare.ply", "normals"])
    refused(*command, save_ply(tmp_path / "grey.ply", vertices, faces), naming=["grey.ply", "red"])


def fitted(sample, fit, depth, nempty=False):
    points = ocnn.octree.Points(torch.tensor(sample["points"]) * 7 + 2, torch.tensor(sample["normals"]))
    stored = points.points.numpy().copy()
    points.centralize_scale(*points.bbox(), fit)
    return stored, prepare(points, depth, "ND", nempty, "xyz")[1]


def test_parts_are_segmented_as_in_ocnns_project(tmp_path, samples):
    xyz, arguments = fitted(samples[0], 0.8, 5)
    module = ocnn_peer.settle(models.SegNet(4, 4, 3), *arguments())
    command = (
        "segment",
        "--model",
        save(tmp_path, module, {})[0],
        "--preset",
        "shapenetpart",
        "--out",
        tmp_path / "a.csv",
    )
    run(*command, save_ply(tmp_path / "part.ply", xyz, **normal_fields(samples[0])))
    assert_same_classes(read(tmp_path / "a.csv", tmp_path)["label"], module(*arguments()), range(4))
    assert jsonl(*command, save_ply(tmp_path / "bare.ply", xyz))[0]["normals"] == "estimated"


PROJECT = {
    "SOLVER": {"run": "train"},
    "DATA": {"train": {"depth": 4, "full_depth": 2, "orient_normal": "xyz", "distort": True}},
    "MODEL": {"name": "resnet", "feature": "ND", "nempty": True, "stages": 2, "channel": 4, "nout": 40},
}


@pytest.fixture
def classifier(tmp_path, samples):
    xyz, arguments = fitted(samples[0], 1, 4, True)
    batch = ocnn_peer.build(samples, 4)
    module = ocnn_peer.settle(models.ResNet(4, 40, 1, 2, True), batch.get_input_feature("ND", True), batch, 4)
    weights, config = save(tmp_path, module, PROJECT)
    shape = save_ply(tmp_path / "shape.ply", xyz, **normal_fields(samples[0]))
    return ("classify", "--model", weights, "--config", config, shape), module(*arguments()[:3])[0]


def test_ocnns_yaml_overrides_the_preset(classifier):
    command, logits = classifier
    [line] = jsonl(*command, "--preset", "modelnet40")
    assert_close(np.array(line["logits"]), logits)
    assert line["score"] == pytest.approx(logits.softmax(0).max().item(), abs=1e-4)


def test_what_nothing_records_is_asked_for(classifier):
    command, _ = classifier
    refused(*command, naming=["epsilon, center, scale or fit.", "--preset", "modelnet40"])
    refused(*command[:3], command[-1], naming="depth, full_depth, features, nempty")
    refused(*command, "--preset", "modelnet", naming="got modelnet,")


@pytest.mark.parametrize(
    ("change", "naming"),
    [
        ({"MODEL": PROJECT["MODEL"] | {"name": "lenet"}}, "resnet, as in the weights"),
        ({"MODEL": PROJECT["MODEL"] | {"stages": 3}}, "stages"),
        ({"MODEL": PROJECT["MODEL"] | {"attention": True}}, "attention"),
        ({"features": "N"}, "give 3 channels, but the weights take 4"),
        ({"classes": ["a", "b"]}, "classes: got [2], expected [outputs(40)]"),
        ({"centre": "box"}, "centre"),
        ({"center": [1, 2]}, "center"),
        ({"depth": 1, "full_depth": 1}, "depth"),
        ({"BASE": ["other.yaml"]}, "BASE"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(classifier, change, naming):
    command, _ = classifier
    command[4].write_text(yaml.safe_dump(PROJECT | change))
    refused(*command, "--preset", "modelnet40", naming=naming)
