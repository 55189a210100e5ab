"""Each task through C, Python and the command, on tiny, usual and huge inputs, on one core and on all.

The inputs are seeded and simulated. C's time is the library's own account, and the command's is a whole process.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ocnn
import ocnn_peer
import open3d
import peers
import seeded
import sparsight
import torch
from measure import BUILD, SPARSIGHT, measure
from safetensors.numpy import save_file
from scipy.spatial import cKDTree

Run = Callable[[], Any]
CORES = len(os.sched_getaffinity(0))
SWEEP_DEPTH, SWEEP_SCALE = 11, 102.4
MOST_FOR_OCNN = 200_000  # points; beyond them its UNet takes minutes


@dataclass
class Task:
    name: str
    python: Run
    peer: Run | None = None
    command: tuple[object, ...] = ()
    in_c: Callable[[], float] | None = None


def typical(once: Callable[[], float]) -> float:
    """The median of half a second's runs. The first counts only if it takes over two seconds."""
    time.sleep(0.2)
    times = [once()]
    while times[0] < 2000 and sum(times[1:]) < 500 and len(times) < 100:
        times.append(once())
    return statistics.median(times[1:] or times)


def timed(run: Run) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return 1e3 * (time.perf_counter() - start)

    return typical(once)


def street(count: int) -> peers.Array:
    """A sample of a denser sweep."""
    sweep = sparsight.simulate(seed=41, beams=max(16, min(count // 1500, 1024)))[0]
    return sweep[np.sort(np.random.default_rng(0).choice(len(sweep), count, replace=False))]


def detectors(points: peers.Array, scan: Path) -> Iterator[Task]:
    weights, path = scan.with_name("seeded.safetensors"), scan.with_name("pillars.safetensors")
    save_file(dict(seeded.pointpillars()), weights)
    sparsight.load(weights, preset="mmdet3d-kitti").save(path)
    canvas = np.zeros((1, 64, 496, 432), "f")
    peers.write_onnx(path, canvas.shape, path.with_suffix(".onnx"))

    def detection(name: str, model: sparsight.Model, peer: Run | None, *options: object) -> Task:
        command = "detect", *options, "--format", "jsonl", scan
        return Task(name, lambda: model.detect(points), peer, command, lambda: model.detect(points).ms)

    yield detection(
        "PointPillars", sparsight.load(path), peers.with_openvino(path, canvas, CORES, "fp32"), "--model", path
    )
    yield detection("built-in detector", sparsight.load(), None)


def reported_ms(*command: object) -> Callable[[], float]:
    """Of the second of two inputs, when the runner is warm."""
    return lambda: float(json.loads(measure(SPARSIGHT, *command, command[-1]).stdout.splitlines()[1])["ms"])


def shapes(points: peers.Array, scan: Path) -> Iterator[Task]:
    normals = np.random.default_rng(0).normal(size=(len(points), 3)).astype("f")
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    sample = [{"points": normals * np.array([0.9, 0.6, 0.4], "f"), "normals": normals}]
    columns = dict(zip(["x", "y", "z", "nx", "ny", "nz"], np.c_[sample[0]["points"], normals].T, strict=True))
    shape, weights = scan.with_name("shape.ply"), scan.with_name("lenet.pth")
    sparsight.write(shape, columns)
    build = "octree", "build", "--depth", 8, "--out", shape.with_suffix(".octree"), shape
    yield Task("octree of depth 8", lambda: ocnn_peer.build_ours(sample, 8), lambda: ocnn_peer.build(sample, 8), build)

    module = ocnn.models.LeNet(4, 40, 4).eval()
    torch.save(module.state_dict(), weights)
    model = sparsight.load(weights, preset="modelnet40")

    def theirs() -> Any:
        tree = ocnn_peer.build(sample, 6)
        return module(tree.get_input_feature("ND"), tree, 6)

    command = "classify", "--model", weights, "--preset", "modelnet40", "--format", "jsonl", shape
    yield Task("LeNet", lambda: model.classify(columns), theirs, command, reported_ms(*command))


def segmentation(points: peers.Array, scan: Path) -> Iterator[Task]:
    module, weights, config = (
        ocnn.models.UNet(4, 20, "nearest", True).eval(),
        scan.with_name("unet.pth"),
        scan.with_name("unet.yaml"),
    )
    torch.save(module.state_dict(), weights)
    config.write_text(json.dumps({"depth": SWEEP_DEPTH, "scale": SWEEP_SCALE, "center": [0, 0, 0]}))
    model = sparsight.load(weights, config, "semantickitti")

    def theirs() -> Any:
        xyz = points[:, :3] / np.float32(SWEEP_SCALE)
        tree = ocnn_peer.build([{"points": xyz, "features": points[:, 3:].copy()}], SWEEP_DEPTH)
        queries = torch.from_numpy(np.c_[xyz, np.zeros(len(xyz), "f")])
        return module(tree.get_input_feature("PF", True), tree, SWEEP_DEPTH, queries).argmax(1)

    command = (
        "segment",
        "--model",
        weights,
        "--config",
        config,
        "--preset",
        "semantickitti",
        "--out",
        scan.with_suffix(".label"),
        scan,
    )
    yield Task("UNet", lambda: model.segment(points), theirs if len(points) <= MOST_FOR_OCNN else None, command)


def files(points: peers.Array, scan: Path) -> Iterator[Task]:
    path, io = scan.with_suffix(".pcd"), open3d.t.io
    sparsight.write(path, points)
    cloud = io.read_point_cloud(str(path))

    def in_c() -> float:
        return float(measure(BUILD / "bench_read", path).stdout.split()[1])

    def anew(write: Callable[[str], object]) -> Run:
        def run() -> None:
            path.unlink()
            write(str(path))

        return run

    yield Task(
        "reading PCD", lambda: sparsight.read(path), lambda: io.read_point_cloud(str(path)), ("info", path), in_c
    )
    ours, theirs = (
        anew(lambda name: sparsight.write(name, points)),
        anew(lambda name: io.write_point_cloud(name, cloud)),
    )
    yield Task("writing PCD", ours, theirs, ("convert", scan, path))


def searches(points: peers.Array, _: Path) -> Iterator[Task]:
    xyz = points[:, :3].copy()
    yield Task(
        "16 nearest",
        lambda: sparsight.ops.knn_search(xyz, xyz, 16),
        lambda: cKDTree(xyz, balanced_tree=False).query(xyz, 16, workers=CORES),
    )


GROUPS = {group.__name__: group for group in (detectors, shapes, segmentation, files, searches)}


def report(task: Task, count: int) -> None:
    python, peer = timed(task.python), task.peer and timed(task.peer)
    in_c = task.in_c and typical(task.in_c)
    command = (
        min((measure(SPARSIGHT, *task.command) for _ in range(2)), key=lambda run: run.seconds)
        if task.command
        else None
    )
    figures = (
        in_c,
        python,
        command and 1e3 * command.seconds,
        command and command.megabytes,
        peer,
        peer and peer / python,
    )
    print(
        f"{task.name:20}{CORES:6}{count:9}" + "".join(f"{one:10.2f}" if one else " " * 10 for one in figures),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--points", nargs="+", type=float, default=[1e3, 1e5, 1e6])
    args = parser.parse_args()
    if CORES > 1:  # a process of its own, since each peer counts its cores once
        subprocess.run(["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, *sys.argv], check=True)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    heads = "C", "Python", "command", "its MB", "peer", "ratio"
    print(f"\n{'ms':20}{'cores':>6}{'points':>9}" + "".join(f"{head:>10}" for head in heads), flush=True)
    for count in map(int, args.points):
        with tempfile.TemporaryDirectory() as folder:
            points, scan = street(count), Path(folder, "scan.bin")
            points.tofile(scan)
            for task in (task for group in args.groups for task in GROUPS[group](points, scan)):
                report(task, count)


if __name__ == "__main__":
    main()
