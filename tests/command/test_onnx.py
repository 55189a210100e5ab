"""ONNX graphs and detectors against ONNX Runtime."""

import math
import subprocess

import detector_oracle as reference
import numpy as np
import onnx
import oracle
import pytest
from detector_cases import BOUNDS, PILLAR, Detector, scatter
from harness import BUILD, ENVIRONMENT, attempt, refused, run
from onnx_files import Graph, evaluate

SIZE = 9, 14


def saved(model, folder, name="graph.onnx"):
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name


def assert_runs(model, folder, path=None):
    random, constants = np.random.default_rng(3), {tensor.name for tensor in model.graph.initializer}
    ports = [port for port in model.graph.input if port.name not in constants]
    arrays = [random.uniform(-1, 1, [d.dim_value or 1 for d in port.type.tensor_type.shape.dim]) for port in ports]
    command = [BUILD / "run_graph", path or saved(model, folder), folder]
    for index, array in enumerate(arrays):
        array.astype("<f4").tofile(folder / f"{index}.raw")
        command += [folder / f"{index}.raw", "x".join(map(str, array.shape))]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, timeout=300)
    assert done.returncode == 0, done.stderr
    for index, want in enumerate(evaluate(model, *arrays)):
        np.testing.assert_allclose(np.load(folder / f"{index}.npy"), want, 0, 1e-4, err_msg=str(index), strict=True)
        (folder / f"{index}.npy").unlink()
    return done.stdout.split()


def assert_not_imported(path, *naming):
    refused("import", "--model", path, "--out", path.with_suffix(".safetensors"), naming=naming)


@pytest.mark.parametrize("name", ["centerpoint_pfe", "pointpillars_pfn", "shufflenet_fastestdet"])
def test_published_graphs(shared, tmp_path, name):
    path = shared / f"onnx/{name}.onnx"
    assert_runs(onnx.load(path), tmp_path, path)


def convolutions(g, x):
    grouped = [g.layer(x, 12, out, *w) for out, *w in [(18, 3, 1, 3), (24, 3, 2, 12), (34, 1, 1, 2), (8, 1, 2, 4)]]
    depthwise = [g.layer(x, 12, 12, 3, 2, 12), g.conv(x, 12, 12, 5, 1, 12), g.conv(x, 12, 12, 2, 1, 12, pad=0)]
    return *grouped, *depthwise, g.ConvTranspose(x, g.weights(12, 5, 2, 2), g.weights(5), strides=[2, 2])


def shuffle_units(g, x):
    first = g.unit_v1(x, 12, 3, *SIZE)
    split = g.unit_v2(*g.listed("Split", first, {"split": [6, 6]}, axis=1, count=2), 6, *SIZE)
    halves = [g.listed("Slice", split, {"starts": [a], "ends": [b], "axes": [1]}) for a, b in [(0, -6), (6, 2**63 - 1)]]
    sliced = g.unit_v2(*halves, 6, *SIZE)
    pairs = g.Reshape(g.Transpose(g.Reshape(sliced, [6, 2, -1]), perm=[1, 0, 2]), [2, -1, 6, *SIZE])
    gathered = g.unit_v2(g.Gather(pairs, 0), g.Gather(pairs, -1), 6, *SIZE)
    picked = g.Gather(x, [3, 3, 0, 11, 5, 5, 5, 1, 2, 9, 8, 7], axis=1)
    return first, split, gathered, g.conv(g.shuffle(gathered, 4, *SIZE), 12, 7, 3), g.conv(picked, 12, 5)


def pools(g, x):
    largest = [g.pool("MaxPool", x, *window) for window in [(3, 2, 1), (2, 2, 0), (5, 1, 2)]]
    means = [g.pool("AveragePool", x, 3, 2, 1, count_include_pad=counts) for counts in (0, 1)]
    return *largest, *means, g.enlarge(x, 2), g.conv(g.enlarge(largest[0], 3), 12, 4, 3)


def pads(g, x):
    """The amounts are computed as in PyTorch's exports."""
    amounts = [0, 0, 1, 1] * 2
    if g.opset >= 11:
        zeros = g.ConstantOfShape(g.Sub([8], g.Shape([1] * 4)), value=onnx.numpy_helper.from_array(np.int64([0])))
        pairs = g.Slice(g.Reshape(g.Concat([1] * 4, zeros, axis=0), [-1, 2]), [-1], [1 - 2**63], [0], [-1])
        amounts = g.Cast(g.Reshape(g.Transpose(pairs), [-1]), to=onnx.TensorProto.INT64)
    padded = g.listed("Pad", x, {"pads": amounts})
    return g.conv(padded, 12, 8, 3, 2, pad=0), g.conv(padded, 12, 8, 3), g.pool("AveragePool", padded, 3, 2, 0)


def arithmetic(g, x):
    """A layer's output is also read before the scaling and the ReLU that could be folded into it."""
    y, each = g.conv(x, 12, 12), g.random.uniform(0.5, 2, (12, 1, 1))
    scaled = g.Div(g.Sub(each, g.Mul(g.Relu(g.conv(x, 12, 12, 3)), -0.5)), each)
    gated = g.Mul(g.Sigmoid(y), g.Sub(x, g.input(1, 12, *SIZE)))
    softmax = g.Softmax(g.Transpose(y, perm=[0, 2, 3, 1]), axis=3)
    return y, g.Relu(y), g.Add(each, y), g.Sub(scaled, 3.0), gated, softmax, g.Reshape(y, [1, 3, 4, -1]), x


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 21])
@pytest.mark.parametrize("build", [convolutions, shuffle_units, pools, pads, arithmetic])
def test_generated_graphs(tmp_path, build, opset):
    g = Graph(opset)
    assert_runs(g.model(*build(g, g.input(1, 12, *SIZE))), tmp_path)


@pytest.mark.parametrize("stride", [1, 2])
def test_shuffles_cost_no_pass(tmp_path, stride):
    g = Graph()
    x = g.layer(g.input(1, 12, *SIZE), 12, 12)
    between_groups = g.layer(g.shuffle(x, 3, *SIZE), 12, 12, group=3)
    before_depthwise = g.conv(g.layer(g.shuffle(x, 4, *SIZE), 12, 12, 3, stride, 12), 12, 18, group=2)
    for _ in range(3):
        x = g.unit_v2(*g.listed("Split", x, {"split": [6, 6]}, axis=1, count=2), 6, *SIZE)
    stages = assert_runs(g.model(between_groups, before_depthwise, g.conv(x, 12, 5)), tmp_path)
    assert set(stages) == {"grid_input", "conv2d", "depthwise2d", "grid_outputs"}
    assert stages.count("depthwise2d") == 1


@pytest.mark.parametrize("window", [(3, 1, 1, 1), (3, 2, 1, 0), (7, 2, 1, 3), (2, 2, 1, 0), (4, 3, 1, 3)])
@pytest.mark.parametrize("channels", [1, 3, 8])
def test_first_layers_on_images(tmp_path, channels, window):
    g = Graph()
    assert_runs(g.model(g.layer(g.input(1, channels, 21, 30), channels, 24, *window)), tmp_path)


@pytest.fixture
def shufflenet():
    g = Graph()
    return g.model(*shuffle_units(g, g.input("batch", 12, *SIZE)))


def test_an_imported_graph_gives_the_same(tmp_path, shufflenet):
    run("import", "--model", saved(shufflenet, tmp_path), "--out", tmp_path / "graph.safetensors")
    assert_runs(shufflenet, tmp_path, tmp_path / "graph.safetensors")


def test_external_data(tmp_path, shufflenet):
    path, data, inner = tmp_path / "graph.onnx", tmp_path / "weights.data", tmp_path / "inner"
    model = onnx.load(saved(shufflenet, tmp_path))
    onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)
    assert_runs(shufflenet, tmp_path, path)
    inner.mkdir()
    model = onnx.load(path, load_external_data=False)
    entry = next(entry for entry in model.graph.initializer[0].external_data if entry.key == "location")
    for entry.value in "../weights.data", "./../weights.data", str(data):
        assert_not_imported(saved(model, inner), "outside the model's folder")
    data.write_bytes(data.read_bytes()[:-1])
    assert_not_imported(path, data.name, "cannot read")
    data.unlink()
    assert_not_imported(path, data.name)


REFUSALS = {
    "Erf node odd_one": lambda g, x: g.Erf(x, name="odd_one"),
    "dilations": lambda g, x: g.conv(x, 12, 4, 3, dilations=[2, 2]),
    "pads": lambda g, x: g.Conv(x, g.weights(4, 12, 3, 3), pads=[0, 0, 1, 1]),
    "auto_pad": lambda g, x: g.Conv(x, g.weights(4, 12, 3, 3), auto_pad="SAME_UPPER"),
    "ceil_mode": lambda g, x: g.pool("MaxPool", x, 2, 2, 0, ceil_mode=1),
    "attribute slope": lambda g, x: g.Relu(x, slope=0.1),
    "nearest neighbour": lambda g, x: g.Resize(x, "", [1.0, 1, 2, 2], mode="linear"),
    "only with zeros": lambda g, x: g.conv(g.Pad(x, [0, 0, 1, 1] * 2, mode="reflect"), 12, 4, 3),
    "only before Conv": lambda g, x: g.pool("MaxPool", g.Pad(x, [0, 0, 1, 1] * 2), 3, 1, 0),
    "Softmax node": lambda g, x: g.Softmax(g.conv(x, 12, 4, 3), axis=2),
    "height or width": lambda g, x: g.Slice(x, [1], [3], [2]),
}


@pytest.mark.parametrize("naming", REFUSALS)
def test_what_is_not_implemented_is_named(tmp_path, naming):
    g = Graph()
    assert_not_imported(saved(g.model(REFUSALS[naming](g, g.input(1, 12, *SIZE))), tmp_path), naming)


@pytest.mark.parametrize("opset", [8, 22])
def test_other_opsets_are_refused(tmp_path, opset):
    g = Graph(opset)
    assert_not_imported(saved(g.model(g.Relu(g.input(1, 2, 3, 4))), tmp_path), f"opset {opset}")


def test_damaged_files(tmp_path, shufflenet):
    whole, path, random = shufflenet.SerializeToString(), tmp_path / "bad.onnx", np.random.default_rng(4)
    for size in np.linspace(1, len(whole) - 1, 12, dtype=int):
        path.write_bytes(whole[:size])
        assert_not_imported(path, path.name)
    for at in random.integers(len(whole), size=30):
        path.write_bytes(whole[:at] + random.bytes(1) + whole[at + 1 :])
        done = attempt("import", "--model", path, "--out", tmp_path / "bad.safetensors")
        assert done.returncode in (0, 1), done.stderr


WIDTH, PILLARS, SLOTS, CELLS = 12, 900, 10, (48, 64)
SHRUNK = {"range": BOUNDS, "pillar_size": PILLAR, "max_points": SLOTS, "max_pillars": PILLARS}
ANCHORS = {
    "autoware-pointpillars": [([1.6, 3.9, 1.56], -1.73)],
    "apollo": [([2.08, 4.73, 1.77], -0.0345), ([0.84, 1.81, 1.77], -0.1188), ([0.84, 0.91, 1.74], 0)],
    "nvidia-pointpillars": [([3.9, 1.6, 1.56], -1.78), ([0.8, 0.6, 1.73], -0.6), ([1.76, 0.6, 1.73], -0.6)],
}


def half_scan(aged=False):
    """The far half of the grid stays empty."""
    points = scatter(4, aged)
    return points[points[:, 0] < 13]


def plain_backbone(g, x):
    fine = g.layer(g.layer(g.listed("Pad", x, {"pads": [0, 0, 1, 1] * 2}), WIDTH, 8, 3, 2, pad=0), 8, 8, 3)
    coarse = g.ConvTranspose(g.layer(fine, 8, 16, 3, 2), g.weights(16, 8, 2, 2), strides=[2, 2])
    return g.Concat(g.layer(fine, 8, 8), g.Relu(g.norm(coarse, 8)), axis=1)


def shuffled_backbone(g, x):
    pooled = g.Concat(g.pool("MaxPool", x, 3, 2, 1), g.layer(x, WIDTH, WIDTH, 3, 2, WIDTH), axis=1)
    fine = g.unit_v1(g.layer(pooled, 2 * WIDTH, 16, 3, group=2), 16, 4, 24, 32)
    coarse = g.unit_v2(*g.Split(g.pool("AveragePool", fine, 3, 2, 1), axis=1, count=2), 8, 12, 16)
    return g.Mul(g.Add(fine, g.enlarge(coarse, 2)), 0.3)


def anchor_head(g, x, classes, names=(None, None, None)):
    """Boxes, scores and directions, for two anchors a class."""
    maps = [g.conv(x, 16, 2 * classes * count, gain=gain) for count, gain in [(7, 0.2), (classes, 0.7), (2, 1)]]
    return [g.Transpose(y, perm=[0, 2, 3, 1], output=name) for y, name in zip(maps, names, strict=True)]


def pillars_of(points, **options):
    """Cells, padded slots, counts, the mask of real points, and the cells' centres."""
    cells, _ = reference.group(points, BOUNDS, PILLAR, SLOTS, PILLARS, **options)
    slots, centers = np.zeros((PILLARS, SLOTS, 4)), np.zeros((PILLARS, SLOTS, 3))
    counts = np.ones((PILLARS, 1, 1))
    for i, (cell, rows) in enumerate(cells.items()):
        slots[i, : len(rows)], counts[i], centers[i] = rows, len(rows), BOUNDS[:3] + np.add(cell, 0.5) * PILLAR
    return cells, slots, counts, np.arange(SLOTS)[:, None] < counts, centers


def described(points, center_axes):
    cells, slots, counts, mask, centers = pillars_of(points)
    xyz = slots[..., :3]
    return cells, np.dstack(
        [slots, xyz - xyz.sum(1, keepdims=True) / counts, (xyz - centers)[..., :center_axes]]
    ) * mask


def canvas_of(cells, rows):
    canvas, (columns, lines, _) = np.zeros((1, WIDTH, *CELLS)), np.transpose(list(cells))
    canvas[0][:, lines, columns] = rows.reshape(-1, WIDTH)[: len(cells)].T
    return canvas


def first_weights(g, *shape):
    """Of (feature, channel). The position must not drown the other features."""
    return g.weights(*shape) * np.r_[0.1, 0.1, np.ones(shape[0] - 2)][:, None]


def candidates(scores, count=120):
    """The best in order, and a threshold that parts them from the rest."""
    order = reference.best(scores, count)
    return order, float(scores[order[-1]] + np.sort(scores)[-count - 1]) / 2


def clockwise(box):
    return np.r_[box[:3], box[4], box[3], box[5], -box[6] - math.pi / 2, box[7:]]


def detector(folder, models, settings, points):
    case = Detector(folder, {}, SHRUNK | settings, points)
    case.models = [saved(model, folder, f"part{i}.onnx") for i, model in enumerate(models)]
    case.args = (*(word for path in case.models for word in ("--model", path)), "--config", case.config_path)
    return case


def autoware_encoder():
    g, shape = Graph(9), (1, 1, PILLARS, SLOTS)
    x, y, z, intensity, count, center_x, center_y, mask = (
        g.input(*(shape[1:3] if i == 4 else shape)) for i in range(8)
    )
    xyz = g.Concat(x, y, z, axis=1)
    from_mean = g.Sub(xyz, g.Div(g.ReduceSum(xyz, axes=[3]), g.Reshape(count, [1, 1, -1, 1])))
    features = g.Mul(g.Concat(x, y, z, intensity, from_mean, g.Sub(x, center_x), g.Sub(y, center_y), axis=1), mask)
    hidden = g.Relu(g.norm(g.Conv(features, first_weights(g, 9, WIDTH).T[..., None, None], g.weights(WIDTH)), WIDTH))
    return g.model(g.Conv(hidden, g.weights(WIDTH, WIDTH, 1, 4), g.weights(WIDTH, gain=0.1), dilations=[1, 3]))


def autoware_pair(folder, preset="autoware-pointpillars", backbone=plain_backbone):
    points, g, encoder, is_apollo = half_scan(), Graph(9), autoware_encoder(), preset == "apollo"
    classes = ["Car", "Pedestrian", "Cyclist"] if is_apollo else ["car"]
    rpn = g.model(*anchor_head(g, backbone(g, g.input(1, WIDTH, *CELLS)), len(classes)))
    cells, slots, counts, mask, centers = pillars_of(points, overflow="stop")
    centers += 0 if is_apollo else [-0.1, -0.3, 0]
    planes = np.dstack([slots, centers[..., :2], mask]).transpose(2, 0, 1)[:, None, None]
    rows = evaluate(encoder, *planes[:4], counts.reshape(1, -1), *planes[4:])[0][0, :, :, 0].T
    residuals, logits, directions = evaluate(rpn, canvas_of(cells, rows))
    anchors = reference.anchors_over(logits[0], BOUNDS, ANCHORS[preset], True)
    anchors[..., 1::2, 6] = math.pi / 2
    boxes, logits = (
        oracle.decode({}, anchors.reshape(-1, 7), residuals.reshape(-1, 7), None),
        logits.reshape(-1, len(classes)),
    )
    scores = reference.sigmoid(logits.max(1)) * reference.anchor_mask(cells, anchors, BOUNDS, PILLAR)
    boxes[:, 6] += math.pi * ((boxes[:, 6] > 0) ^ directions.reshape(-1, 2).argmax(1))
    order, floor = candidates(scores)
    kept = reference.suppress(boxes, scores, order, 0.5, reference.hull_iou)
    settings = {"preset": preset, "min_score": floor} | ({} if is_apollo else {"center_origin": [0.1, -9.7]})
    expected = [reference.report(classes[logits[i].argmax()], scores[i], clockwise(boxes[i])) for i in kept]
    return detector(folder, [encoder, rpn], settings, points), expected


@pytest.mark.parametrize("backbone", [plain_backbone, shuffled_backbone])
@pytest.mark.parametrize("preset", ["autoware-pointpillars", "apollo"])
def test_autoware_pair(tmp_path, preset, backbone):
    case, expected = autoware_pair(tmp_path, preset, backbone)
    case.assert_finds(expected)
    case.args = (*case.args[2:], *case.args[:2])
    case.assert_finds(expected)


def test_a_shuffled_backbone_skips_empty_space(tmp_path):
    case, _ = autoware_pair(tmp_path, backbone=shuffled_backbone)
    stages = [line.split() for line in attempt("detect", *case.args, "--profile", case.scan).stderr.splitlines()]
    for op in "conv2d", "depthwise2d", "pool2d", "resize2d", "pick_channels":
        shares = [int(stage[1]) / int(stage[2]) for stage in stages if stage[4:5] == [op]]
        assert 0 < max(shares) < 0.9, op


def test_incomplete_detectors_say_what_is_missing(tmp_path):
    case, _ = autoware_pair(tmp_path)
    refused("detect", *case.args[:4], case.scan, naming=["--preset", "autoware-pointpillars", "--config"])
    refused("detect", *case.args[2:], case.scan, naming="give its encoder too")
    case.change({"max_points": SLOTS + 1})
    case.assert_refused("max_points")
    case.change({"max_points": SLOTS, "pillar_size": [0.2, 0.4, 4]})
    case.assert_refused("cells_along_x")


@pytest.mark.parametrize("backbone", [plain_backbone, shuffled_backbone])
def test_nvidia_single_file(tmp_path, backbone):
    points, front, back, names = half_scan(), Graph(11), Graph(11), ["box_preds", "cls_preds", "dir_cls_preds"]

    def encoder(g):
        rows = g.MatMul(g.Reshape(g.input(PILLARS, SLOTS, 10), [PILLARS * SLOTS, 10]), first_weights(g, 10, WIDTH))
        return g.ReduceMax(g.Reshape(g.Relu(g.norm(rows, WIDTH)), [PILLARS, SLOTS, WIDTH]), axes=[1], keepdims=0)

    g, (cells, features) = Graph(11), described(points, 3)
    canvas = g.PPScatterPlugin(encoder(g), g.input(PILLARS, 4), g.input(1), dense_shape=CELLS)
    g.random = Graph().random  # as that of `back`
    anchor_head(g, backbone(g, canvas), 3, names)
    rows = evaluate(front.model(encoder(front)), features)[0]
    head = back.model(*anchor_head(back, backbone(back, back.input(1, WIDTH, *CELLS)), 3))
    residuals, logits, directions = evaluate(head, canvas_of(cells, rows))
    anchors = reference.anchors_over(logits[0], BOUNDS, ANCHORS["nvidia-pointpillars"], False).reshape(-1, 7)
    rule = {"NUM_DIR_BINS": 2, "DIR_OFFSET": 0.78539, "DIR_LIMIT_OFFSET": 0}
    boxes, logits = (
        oracle.decode(rule, anchors, residuals.reshape(-1, 7), directions.reshape(-1, 2)),
        logits.reshape(-1, 3),
    )
    scores, classes = reference.sigmoid(logits.max(1)), ["Car", "Pedestrian", "Cyclist"]
    order, floor = candidates(scores)
    kept = reference.suppress(boxes, scores, order, 0.01)
    settings = {"preset": "nvidia-pointpillars", "min_score": floor}
    case = detector(tmp_path, [g.model(names[1], names[0], names[2])], settings, points)
    case.assert_finds([reference.report(classes[logits[i].argmax()], scores[i], boxes[i]) for i in kept])
    refused("detect", *case.args[:2], case.scan, naming="--preset")


def test_autoware_centerpoint_pair(tmp_path):
    points, g, half = half_scan(aged=True), Graph(11), WIDTH // 2

    def layer(x, weights):
        turned = g.Transpose(g.MatMul(x, weights), perm=[0, 2, 1])
        y = g.Relu(g.Transpose(g.norm(turned, weights.shape[1]), perm=[0, 2, 1]))
        return y, g.ReduceMax(y, axes=[1])

    each, largest = layer(g.input("pillars", "slots", 9), first_weights(g, 9, half))
    repeats = g.Concat([1], g.Unsqueeze(g.Gather(g.Shape(each), 1), axes=[0]), [1], axis=0)
    encoder = g.model(layer(g.Concat(each, g.Tile(largest, repeats), axis=2), g.weights(WIDTH, WIDTH))[1])
    g, maps = Graph(11), {"heatmap": 5, "reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}
    shared = plain_backbone(g, g.input("batch", WIDTH, "lines", "columns"))
    head = g.model(*(g.conv(shared, 16, out, 3, gain=0.5, output=name) for name, out in maps.items()))
    cells, features = described(points[:, [0, 1, 2, 4]], 2)
    outputs = evaluate(head, canvas_of(cells, evaluate(encoder, features)[0]))
    heat, offset, z, size, turn, velocity = (y.reshape(y.shape[1], -1).T for y in outputs)
    xy = (np.indices((24, 32))[::-1].reshape(2, -1).T + offset) * 0.8 + BOUNDS[:2]
    boxes = np.array([clockwise(box) for box in np.c_[xy, z, np.exp(size), np.arctan2(*turn.T), velocity]])
    labels, classes = heat.argmax(1), ["CAR", "TRUCK", "BUS", "BICYCLE", "PEDESTRIAN"]
    scores = reference.sigmoid(heat.max(1)) * ((np.hypot(*turn.T) >= 0.3) | (labels == 4))
    order, floor = candidates(scores)
    apart = reference.suppress(boxes, scores, order, -0.25, reference.negative_square_distance)

    def is_hidden(i, j):
        """Even by a box that is itself hidden."""
        return (labels[i] == 4) == (labels[j] == 4) and reference.rotated_iou(boxes[i], boxes[j]) > 0.1

    kept = [i for rank, i in enumerate(apart) if not any(is_hidden(i, j) for j in apart[:rank])]
    case = detector(tmp_path, [encoder, head], {"preset": "autoware-centerpoint", "min_score": floor}, points)
    case.assert_finds([reference.report(classes[labels[i]], scores[i], boxes[i]) for i in kept])


def test_constants_fold_in_their_own_precision(tmp_path):
    g = Graph()
    x = g.input(1, 2, 3, 4)
    whole = g.Cast(g.Cast(g.Div(1.0, 0.1), to=onnx.TensorProto.INT64), to=onnx.TensorProto.FLOAT)
    assert_runs(g.model(g.Mul(x, g.Floor(g.Mul(10.0, 0.7))), g.Mul(x, whole)), tmp_path)
