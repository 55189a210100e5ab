"""Octrees and their networks beside the ocnn package: the same inputs, weights and cores, and the same outputs."""

import argparse
import copy
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import ocnn
import ocnn_peer
import sparsight.torch
import torch
from measure import PRECISIONS, SHARED, SPARSIGHT, in_precision, measure
from ocnn_peer import Array, build_ours
from sparsight import Model, Octree

Samples = list[dict[str, Array]]
BATCH, SWEEP_DEPTH, SWEEP_SCALE = 32, 11, 102.4  # cells of 0.1 m
Run = Callable[[], Any]


def race(name: str, theirs: Run, ours: Run, rounds: int) -> None:
    """Rounds alternate. The pause lets the other side's idle threads go to sleep."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(rounds + 1):
        for side, work, repeats in ((0, theirs, 1), (1, ours, 3)):
            time.sleep(0.3)
            for _ in range(repeats):
                start = time.perf_counter()
                work()
                times[side].append(1e3 * (time.perf_counter() - start))
    peer, own = statistics.median(times[0][1:]), statistics.median(times[1][3:])
    print(f"{name:52}{peer:9.1f}{own:11.1f}{peer / own:8.1f}x", flush=True)


def race_trees(name: str, samples: Samples, depth: int, rounds: int) -> None:
    def with_tables(tree: Octree) -> list[Array]:
        return [tree.neighbors(level) for level in range(1, depth + 1)]

    def theirs() -> Any:
        return ocnn_peer.build(samples, depth)

    if not np.array_equal(with_tables(build_ours(samples, depth))[-1], theirs().neighs[depth]):
        sys.exit(f"{name}: the neighbours differ from ocnn's")
    race(f"{name}, ready for a network", theirs, lambda: build_ours(samples, depth), rounds)
    race("  with ocnn's tables of 27 on every level", theirs, lambda: with_tables(build_ours(samples, depth)), rounds)
    if len(samples) > 1:
        alone = [[sample] for sample in samples]
        race(
            "  and built one by one, then merged",
            theirs,
            lambda: with_tables(Octree.merge([build_ours(sample, depth) for sample in alone])),
            rounds,
        )


def race_network(
    name: str, theirs: Run, load: Callable[..., Model], ours: Callable[[Model], Array], rounds: int
) -> None:
    """ocnn has no int8, so it meets that in bf16. Its UNet runs only in fp32."""
    want = theirs().numpy()
    for precision in PRECISIONS:
        run = partial(ours, in_precision(load, precision, ours))
        error = np.linalg.norm(run() - want) / np.linalg.norm(want)
        if precision == "fp32" and not error <= 1e-4:
            sys.exit(f"{name}: differs from ocnn by {error:.1e}")
        with torch.autocast("cpu", enabled=precision != "fp32" and not name.startswith("UNet")):
            race(name if precision == "fp32" else f"  in {precision}, {error:.2%} from fp32", theirs, run, rounds)


def race_classifier(name: str, module: Any, shapes: Samples, depth: int, folder: Path, rounds: int) -> None:
    peer, tree = ocnn_peer.build(shapes, depth), build_ours(shapes, depth)
    x = peer.get_input_feature("ND")
    torch.save(ocnn_peer.settle(module, x, peer, depth).state_dict(), folder / "classifier.pth")
    load = partial(sparsight.load, folder / "classifier.pth", preset="modelnet40")
    race_network(name, lambda: module(x, peer, depth), load, lambda model: model.run_octree(tree)[0][0], rounds)


def race_training(shapes: Samples, depth: int, rounds: int) -> None:
    clouds = [ocnn.octree.Points(*map(torch.from_numpy, shape.values())) for shape in shapes]
    labels, theirs = torch.arange(len(shapes)) % 40, ocnn.models.LeNet(4, 40, depth - 2)
    modules, collate = (theirs, sparsight.torch.accelerate(copy.deepcopy(theirs))), sparsight.torch.Collate(depth)
    optimizers = [torch.optim.SGD(module.parameters(), 0.01, 0.9) for module in modules]
    builders = partial(ocnn_peer.build, shapes, depth), lambda: collate([{"points": c} for c in clouds])["octree"]

    def step(side: int, tree: Any = None) -> None:
        tree = tree or builders[side]()
        optimizers[side].zero_grad()
        with torch.enable_grad():
            logits = modules[side](tree.get_input_feature("ND"), tree, depth)
            torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizers[side].step()

    race("A training step of LeNet", partial(step, 0, builders[0]()), partial(step, 1, builders[1]()), rounds)
    race("  with building the batch", partial(step, 0), partial(step, 1), rounds)


def unet_arguments(points: Array) -> Callable[[], tuple[Any, ...]]:
    tree = ocnn_peer.build([{"points": points[:, :3], "features": points[:, 3:]}], SWEEP_DEPTH)
    x, queries = tree.get_input_feature("PF", True), torch.from_numpy(points * np.array([1, 1, 1, 0], "f"))
    return lambda: (x, tree, SWEEP_DEPTH, queries.clone())  # ocnn rescales its queries in place


def read_sweep(path: Path) -> Array:
    return np.asarray(np.fromfile(path, "<f4").reshape(-1, 4) / np.array([SWEEP_SCALE] * 3 + [1], "f"))


def race_unet(sweep: Path, folder: Path, rounds: int) -> None:
    points, weights, config = read_sweep(sweep), folder / "unet.pth", folder / "unet.yaml"
    module = ocnn_peer.settle(ocnn.models.UNet(4, 20, "nearest", True), *unet_arguments(points[::20].copy())())
    torch.save(module.state_dict(), weights)
    config.write_text(json.dumps({"depth": SWEEP_DEPTH, "scale": SWEEP_SCALE, "center": [0, 0, 0]}))
    load, arguments = partial(sparsight.load, weights, config, "semantickitti"), unet_arguments(points)
    tree = build_ours([{"points": points[:, :3], "features": points[:, 3:]}], SWEEP_DEPTH)
    race_network(
        "UNet, the sweep",
        lambda: module(*arguments()),
        load,
        lambda m: m.run_octree(tree, (), points[:, :3])[0][0],
        rounds,
    )
    model = "--model", weights, "--config", config, "--preset", "semantickitti"
    ours = measure(SPARSIGHT, "segment", *model, "--out", folder / "sweep.label", sweep)
    theirs = measure(sys.executable, __file__, "--sweep", sweep, "--only-peer", weights)
    for what, peer, own in (
        ("ms", 1e3 * theirs.seconds, 1e3 * ours.seconds),
        ("peak MB", theirs.megabytes, ours.megabytes),
    ):
        print(f"{'  a whole process, from files to labels, ' + what:52}{peer:9.0f}{own:11.0f}{peer / own:8.1f}x")


def run_peer_alone(sweep: Path, weights: Path) -> None:
    module = ocnn.models.UNet(4, 20, "nearest", True).eval()
    module.load_state_dict(torch.load(weights))
    module(*unet_arguments(read_sweep(sweep))()).argmax(1)


def benchmark(args: argparse.Namespace, folder: Path) -> None:
    files = [dict(np.load(path)) for path in sorted(args.shapes.glob("*.npz"))]
    if not (files and args.sweep.exists()):
        sys.exit('Give the data: make bench-octree BENCH="--shapes DIR --sweep FILE"')
    shapes = [{name: files[i % len(files)][name] for name in ("points", "normals")} for i in range(BATCH)]
    sweep = read_sweep(args.sweep)
    print(f"{torch.get_num_threads()} threads; ocnn {version('ocnn')}, torch {version('torch')}\n")
    print(f"{'ms':52}{'ocnn':>9}{'Sparsight':>11}")
    for depth in (6, 8):
        race_trees(f"{BATCH} shapes at depth {depth}", shapes, depth, args.rounds)
    scan = [{"points": sweep[:, :3], "features": sweep[:, 3:]}]
    race_trees(f"A sweep at depth {SWEEP_DEPTH}", scan, SWEEP_DEPTH, args.rounds)
    for name, module, depth in (
        ("LeNet", ocnn.models.LeNet(4, 40, 4), 6),
        ("ResNet", ocnn.models.ResNet(4, 40, 2, 3), 5),
        ("HRNet", ocnn.models.HRNet(4, 40), 6),
    ):
        race_classifier(f"{name}, the shapes at depth {depth}", module, shapes, depth, folder, args.rounds)
    race_training(shapes, 6, args.rounds)
    race_unet(args.sweep, folder, min(args.rounds, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shapes = SHARED / "octree/ocnn-pytorch/octree"
    parser.add_argument("--shapes", type=Path, default=shapes, help=".npz files with points and normals in [-1, 1]")
    parser.add_argument("--sweep", type=Path, default=SHARED / "scans/semantickitti.bin")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-peer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if args.only_peer:
        run_peer_alone(args.sweep, args.only_peer)
        return
    with tempfile.TemporaryDirectory() as folder:
        benchmark(args, Path(folder))


if __name__ == "__main__":
    main()
