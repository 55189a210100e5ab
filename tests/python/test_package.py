"""Models and files through the package, against the command; and what users may throw at it."""

import array
import gc
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import furniture
import numpy as np
import onnx
import pytest
import sparsight as sp
from harness import CALIBRATION, SHARED, Case, assert_same_boxes, jsonl
from numpy.testing import assert_allclose, assert_array_equal
from sparsight import ops


def as_dicts(boxes):
    parts = boxes.labels, boxes.scores, boxes.centers.tolist(), boxes.sizes.tolist(), boxes.yaws
    return [
        dict(zip(["label", "score", "center", "size", "yaw"], box, strict=True)) for box in zip(*parts, strict=True)
    ]


@pytest.fixture
def case(tmp_path):
    case = Case(tmp_path)
    case.loaded = sp.load(case.model, case.config_path)
    return case


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_points_in_any_form_give_the_oracles_boxes(case):
    points, names = case.points, ["x", "y", "z", "intensity"]
    sp.write(case.folder / "copy.pcd", points)
    for cloud in [
        points, points.astype(">f8"), np.asfortranarray(points), memoryview(points), OnlyDLPack(points),
        np.rec.fromarrays(points.T, names=names), dict(zip(names, points.T, strict=True)), case.folder / "copy.pcd",
    ]:  # fmt: skip
        assert_same_boxes(as_dicts(case.loaded.detect(cloud)), case.expected)
    assert_same_boxes(as_dicts(case.loaded.detect(points[:, ::-1].tolist(), fields="intensity,z,y,x")), case.expected)
    assert case.loaded.detect(points[:0]).to_array().shape == (0, 7)


def test_options_mean_what_the_commands_do(case):
    (calibration := case.folder / "calib.txt").write_text(CALIBRATION)
    matrix = np.eye(4)[[1, 0, 2, 3]] * [1, -1, 1, 1]
    options = {"transform": matrix, "score": 0.2, "sensor_height": 2, "intensity_range": (0, 0.9)}
    got = case.loaded.detect(case.points, camera=sp.Camera(calibration, (2000, 600)), **options)
    flags = "--transform", " ".join(map(str, matrix.ravel())), "--score", 0.2, "--sensor-height", 2
    (want,) = case.detect(
        *flags, "--intensity-range", 0.9, "--calib", calibration, "--image-size", "2000x600", case.scan
    )
    assert_same_boxes(as_dicts(got), want["boxes"])
    assert (got.dropped, got.sensor_height) == (want["dropped"], 2)


def test_the_builtin_detector_says_whose_it_is(caplog):
    points, truth = sp.simulate(2)
    found = sp.load().detect(points, score=0.7)
    assert "KITTI" in caplog.text
    cars = found.to_array()[found.labels == "Car"]
    assert np.median(ops.iou_bev(cars, truth.to_array(), convention="lidar").max(1)) > 0.7


def test_calibration_and_saving(case):
    int8, report = case.loaded.calibrate([case.points] * 2, case.loaded.detect)
    assert report.runs == 2
    int8.save(case.folder / "int8.safetensors")
    (want,) = jsonl("detect", "--model", case.folder / "int8.safetensors", "--precision", "int8", case.scan)
    assert_same_boxes(as_dicts(int8.detect(case.points)), want["boxes"])
    with pytest.raises(ZeroDivisionError):
        case.loaded.calibrate([0], lambda zero: 1 / zero)


def test_threads_and_forked_processes_share_a_model(case):
    def detect(_):
        return case.loaded.detect(case.points).scores.tolist()

    want, context = detect(0), multiprocessing.get_context("fork")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detect, range(20))) == [want] * 20
    child = context.Process(target=lambda: assert_array_equal(detect(0), want), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_other_threads_run_during_a_call():
    points, interval, gate, passed = sp.simulate()[0][:, :3], sys.getswitchinterval(), threading.Event(), []
    threading.Thread(target=lambda: passed.append(gate.wait())).start()
    sys.setswitchinterval(1000)  # so only a call that lets go of the interpreter lets the other thread in
    gate.set()
    for _ in range(100):
        if not passed:
            ops.PointIndex(points)
    has_passed = bool(passed)
    sys.setswitchinterval(interval)
    assert has_passed


def test_frames_outlive_their_reader_and_sweeps_join(case):
    column = sp.read(case.scan)["intensity"]
    gc.collect()
    assert_array_equal(column, case.points[:, 3])
    with pytest.warns(UserWarning, match="ring"):
        sp.write(case.folder / "a.bin", case.points, fields="x,y,z,ring")
    sweeps, moved = sp.Sweeps(case.loaded, 2), np.eye(4)
    moved[0, 3] = 1
    sweeps.add([[5, 5, 0, 1]], np.eye(4), 0)
    joined = sweeps.add([[7, 7, 0, 1]], moved, 0.5)
    assert_allclose(np.c_[joined.xyz, joined["age"]], [[7, 7, 0, 0], [4, 5, 0, 0.5]])


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the data sets in ../shared")
def test_the_published_classifier_names_a_mesh_and_a_tree(tmp_path):
    furniture.save_off(tmp_path / "chair.off", *furniture.mesh("chair"))
    path = SHARED / "octree/models/ocnn_M40_5.caffemodel"
    model, tree = sp.load(path, preset="modelnet40"), next((SHARED / "octree/ocnn-samples").glob("*.octree"))
    assert model.classify(tmp_path / "chair.off").labels.tolist() == ["chair"]
    assert_allclose(model.classify(tree).logits[0], jsonl("classify", "--model", path, tree)[0]["logits"], atol=1e-4)


def test_an_octree_survives_pickling_and_files(tmp_path):
    random = np.random.default_rng(0)
    xyz, normals, features = ([random.uniform(-1, 1, (count, 3)) for count in (500, 0, 9)] for _ in range(3))
    tree = sp.Octree.build(xyz, 5, normals=normals, features=features)
    tree.save(tmp_path / "batch.octree")
    for copy in pickle.loads(pickle.dumps(tree)), sp.Octree.load(tmp_path / "batch.octree"):
        assert_array_equal(copy.neighbors(5), tree.neighbors(5))
        assert_allclose(copy.features("NDLPF"), tree.features("NDLPF"), atol=1e-6)


def test_a_graph_takes_its_inputs_by_name(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 13]>
        g (float[1, 2, 3, 4] b, float[1, 2, 3, 4] a) => (float[1, 2, 3, 4] d, float[1, 2, 3, 4] r)
        { d = Sub(a, b) r = Relu(b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "g.onnx")
    graph, (a, b) = sp.Graph.from_onnx(tmp_path / "g.onnx"), np.random.default_rng(0).normal(size=(2, 1, 2, 3, 4))
    first = graph.run({"a": a, "b": b})
    graph.run({"a": b, "b": a})
    assert_allclose(first, [a - b, b.clip(0)], atol=1e-6)
    with pytest.raises(ValueError, match="expected"):
        graph.run({"a": a})


XYZ, BOX = np.zeros((4, 3), "f"), np.ones((2, 7))


@pytest.mark.parametrize(
    ("call", "error", "naming"),
    [
        (lambda: ops.knn_search(XYZ[:, :2], XYZ, 1), ValueError, r"points: got \[4, 2\]"),
        (lambda: ops.knn_search(XYZ, XYZ, 2**70), ValueError, "k: got"),
        (lambda: ops.knn_search(XYZ, XYZ, 1.5), TypeError, "float"),
        (lambda: ops.knn_search(XYZ + np.nan, XYZ, 1), ValueError, "row 0 is not finite"),
        (lambda: ops.knn_search(XYZ + np.array([5e6 + 0.1, 0, 0]), XYZ, 1), ValueError, "subtract an origin"),
        (lambda: ops.knn_search(XYZ, XYZ, 1, splits=[0, 5, 4]), ValueError, "must rise from 0 to 4"),
        (lambda: ops.knn_search(XYZ, XYZ, 1, splits=[0, 2, 4]), ValueError, "query_splits"),
        (lambda: ops.knn_search(XYZ, XYZ, 1, splits=[0.0, 4.0]), TypeError, "whole numbers"),
        (lambda: ops.knn_search(XYZ, XYZ, 1, metric="cosine"), ValueError, "metric"),
        (lambda: ops.knn_search(XYZ, XYZ, 1, threads=-1), ValueError, "threads"),
        (lambda: ops.knn_search("points", XYZ, 1), TypeError, "real numbers"),
        (lambda: ops.knn_search(XYZ * 1j, XYZ, 1), TypeError, "complex"),
        (lambda: ops.knn_search(None, XYZ, 1), ValueError, "points"),
        (lambda: ops.fixed_radius_search(XYZ, XYZ, np.nan), ValueError, "radius"),
        (lambda: ops.farthest_point_sampling(XYZ[:0], 1), ValueError, "cannot pick 1 of the 0"),
        (lambda: ops.voxelize(XYZ, [0] * 3, [0] * 3, [1] * 3), ValueError, "voxel_size"),
        (lambda: ops.voxel_pooling(XYZ + 1, XYZ, 1e-12), ValueError, "too small"),
        (lambda: ops.three_interpolate(XYZ, [[4]], [[1]]), ValueError, "index 4"),
        (lambda: ops.invert_neighbors_list(2, array.array("i", [-1]), [0, 1]), ValueError, "index -1"),
        (lambda: ops.ragged_to_dense(XYZ, np.r_[0, [4] * 99999], 2**30), ValueError, "limit"),
        (lambda: ops.iou_bev(BOX, BOX, convention="open3d"), ValueError, "5"),
        (lambda: ops.iou_3d(BOX, -BOX, convention="lidar"), ValueError, "negative size"),
        (lambda: ops.channel_shuffle(np.zeros((1, 5, 1, 1)), 2), ValueError, "5"),
        (lambda: sp.Octree.build([XYZ + 2], 3), ValueError, "outside"),
        (lambda: sp.Octree.build(XYZ, 3), ValueError, "got"),
        (lambda: sp.Octree.build([XYZ], 3).neighbors(9), ValueError, "depth"),
        (lambda: sp.Octree.merge([XYZ]), TypeError, "Octree"),
        (lambda: sp.Octree.from_splits(1, 1, [[1, 0]]), ValueError, "splits"),
        (lambda: sp.load("missing.pth"), OSError, "missing.pth"),
        (lambda: sp.load().detect(np.zeros((3, 5))), ValueError, "fields"),
        (lambda: sp.load().detect({"x": [1], "y": [1, 2]}), ValueError, "y: got"),
        (lambda: sp.load().classify(XYZ), ValueError, "to detect"),
    ],
)
def test_wrong_arguments_are_named(call, error, naming):
    with pytest.raises(error, match=naming):
        call()
