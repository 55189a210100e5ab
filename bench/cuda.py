"""Sparsight on a GPU, from the host's points to its results, beside PyTorch's network alone on the device.

The weights are seeded and the scan is simulated.
"""

import argparse
import importlib.util
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import seeded
import sparsight
import torch
from measure import median_ms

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


def race(name: str, theirs: Run, ours: Callable[[Any], Run], args: argparse.Namespace) -> None:
    def finished() -> None:
        theirs()
        getattr(torch, args.device).synchronize()

    peer = median_ms(finished, args.repeats)
    for precision in "fp32", "bf16":
        own = median_ms(ours(precision), args.repeats)
        print(f"{name}: PyTorch {peer:.2f} ms, Sparsight in {precision} {own:.2f} ms, {peer / own:.2f}x", flush=True)


def race_pointpillars(points: peers.Array, folder: Path, args: argparse.Namespace) -> None:
    checkpoint, model = folder / "pointpillars.pth", folder / "pointpillars.safetensors"
    torch.save({name: torch.from_numpy(value) for name, value in seeded.pointpillars().items()}, checkpoint)
    sparsight.load(checkpoint, preset="mmdet3d-kitti").save(model)
    canvas, on_gpu = np.zeros((1, 64, 496, 432), "f"), args.device == "cuda"
    network = peers.torch_network(model, canvas, torch.float16 if on_gpu else torch.float32, args.device)

    def ours(precision: Any) -> Run:
        return partial(sparsight.load(model, precision=precision, device=args.device).detect, points)

    race("PointPillars", replayed(network) if on_gpu else network, ours, args)


def race_unet(points: peers.Array, args: argparse.Namespace) -> None:
    """Both get their tree for free. ocnn's UNet runs only in fp32, and waits for the host, so it is no CUDA graph."""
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

        race("UNet", lambda: module(features, tree, DEPTH, queries.clone()), ours, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--repeats", type=int, default=51)
    parser.add_argument("--beams", type=int, default=64)
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    points = sparsight.simulate(beams=args.beams)[0]
    with tempfile.TemporaryDirectory() as folder:
        race_pointpillars(points, Path(folder), args)
    if importlib.util.find_spec("ocnn"):
        race_unet(points, args)
    else:
        print("UNet: not raced, since ocnn is not installed")


if __name__ == "__main__":
    main()
