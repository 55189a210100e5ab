"""Sparsight on a GPU beside PyTorch. The weights are seeded and the scan is simulated, unless both are given."""

import argparse
import importlib.util
import tempfile
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import seeded
import sparsight
import torch
from measure import median_ms
from torch_pillars import Pipeline

Run = Callable[[], Any]
DEPTH, SCALE = 11, 102.4  # cells of 0.1 m


def replayed(run: Run) -> Run:
    """As a CUDA graph, after cuDNN has chosen its kernels."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    replay: Run = graph.replay
    return replay


def race(name: str, theirs: dict[str, Run], ours: Callable[[Any], Run], args: argparse.Namespace) -> None:
    def warm_ms(run: Run) -> float:
        def finished() -> None:
            run()
            getattr(torch, args.device).synchronize()

        finished()
        return median_ms(finished, args.repeats)

    peer = {way: warm_ms(run) for way, run in theirs.items()}
    for precision in "fp32", "bf16":
        own = warm_ms(ours(precision))
        ratios = ", ".join(f"{ms / own:.2f}x {way} ({ms:.3f} ms)" for way, ms in peer.items())
        print(f"{name} in {precision}: {own:.3f} ms, {ratios}", flush=True)


def seeded_pointpillars(points: peers.Array, folder: Path) -> Path:
    """Its scores are raised until some hundred anchors pass, so that there are boxes to decode and to suppress."""
    weights, checkpoint, model = seeded.pointpillars(), folder / "pointpillars.pth", folder / "pointpillars.safetensors"

    def load() -> sparsight.Model:
        torch.save({name: torch.from_numpy(value) for name, value in weights.items()}, checkpoint)
        return sparsight.load(checkpoint, preset="mmdet3d-kitti")

    lowest = torch.tensor([load().detect(points, score=0).scores.min(), 0.1]).logit()
    weights["bbox_head.conv_cls.bias"] += float(lowest[1] - lowest[0])
    load().save(model)
    return model


def race_pointpillars(points: peers.Array, model: Path, args: argparse.Namespace) -> None:
    pipeline = Pipeline(model, points, args.device)
    prepare = replayed if args.device == "cuda" else lambda run: run
    run_whole, run_network = prepare(pipeline.run), prepare(partial(pipeline.network, pipeline.canvas()))

    def ours(precision: Any) -> Run:
        return partial(sparsight.load(model, precision=precision, device=args.device).detect, points)

    theirs = {"PyTorch": lambda: (pipeline.pinned.copy_(pipeline.given), run_whole()), "its network alone": run_network}
    race("PointPillars", theirs, ours, args)


def race_unet(points: peers.Array, args: argparse.Namespace) -> None:
    """Both get their tree for free, and ocnn's is on the device. ocnn waits for the host, so it is no CUDA graph."""
    import ocnn
    import ocnn_peer

    xyz = points[:, :3] / np.float32(SCALE)
    samples = [{"points": xyz, "features": points[:, 3:].copy()}]
    tree, queries = ocnn_peer.build(samples, DEPTH), torch.from_numpy(np.c_[xyz, np.zeros(len(xyz), "f")])
    features = tree.get_input_feature("PF", True)
    module = ocnn_peer.settle(ocnn.models.UNet(4, 20, "nearest", True), features, tree, DEPTH, queries.clone())
    own_tree = ocnn_peer.build_ours(samples, DEPTH)
    with (
        tempfile.NamedTemporaryFile(suffix=".pth") as weights,
        tempfile.NamedTemporaryFile("w", suffix=".yaml") as config,
    ):
        torch.save(module.state_dict(), weights.name)
        print(f"depth: {DEPTH}\nscale: {SCALE}\ncenter: [0, 0, 0]", file=config, flush=True)
        module, features, tree, queries = (part.to(args.device) for part in (module, features, tree, queries))

        def ours(precision: Any) -> Run:
            model = sparsight.load(weights.name, config.name, "semantickitti", precision=precision, device=args.device)
            return partial(model.run_octree, own_tree, (), xyz)

        def theirs(dtype: torch.dtype) -> Run:
            copy, given = deepcopy(module).to(dtype), features.to(dtype)
            return lambda: copy(given, tree, DEPTH, queries.clone())

        race("UNet", {"ocnn in fp32": theirs(torch.float32), "ocnn in fp16": theirs(torch.float16)}, ours, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--repeats", type=int, default=51)
    parser.add_argument("--beams", type=int, default=64)
    parser.add_argument("--model", type=Path, help="a PointPillars, as `sparsight import` writes it")
    parser.add_argument("--scan", type=Path, help="a KITTI .bin")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    points = np.fromfile(args.scan, "<f4").reshape(-1, 4) if args.scan else sparsight.simulate(beams=args.beams)[0]
    with tempfile.TemporaryDirectory() as folder:
        race_pointpillars(points, args.model or seeded_pointpillars(points, Path(folder)), args)
    if importlib.util.find_spec("ocnn"):
        race_unet(points, args)
    else:
        print("UNet: not raced, since ocnn is not installed")


if __name__ == "__main__":
    main()
