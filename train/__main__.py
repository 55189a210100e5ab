"""Trains the detector and writes it as a Sparsight model file. Run it again to resume."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import dataset
from .export import export
from .network import Network
from .targets import PILLARS, Batch, losses, make_batch
from .windows import Windows

SAVE_EVERY = 250


class Batches(torch.utils.data.Dataset):
    """Each depends only on the seed and its number, so a resumed run sees what an unbroken one would."""

    def __init__(self, windows: Windows, size: int, seed: int) -> None:
        self.windows, self.size, self.seed = windows, size, seed

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self.seed, step])
        return make_batch([self.windows.sample(random) for _ in range(self.size)])


def make_optimizers(network: Network) -> list[Any]:
    """Muon for the inner layers' matrices, AdamW for the rest."""
    outer = network.point.weight, network.heat.weight, network.box.weight
    inner = [p for p in network.parameters() if p.ndim == 2 and not any(p is other for other in outer)]
    rest = [p for p in network.parameters() if not any(p is other for other in inner)]
    return [
        torch.optim.Muon(inner, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, weight_decay=0, betas=(0.9, 0.99)),
    ]


def learning_rate(step: int, args: argparse.Namespace) -> float:
    return float(args.rate * min((step + 1) / 100, 1, (1 - step / args.steps) / 0.8))


def take_step(network: Network, optimizers: list[Any], batch: Batch, rate: float, args: argparse.Namespace) -> Any:
    batch = {name: value.to(args.device) for name, value in batch.items()}
    pillars = batch["features"], batch["starts"], batch["pillars"]
    logits, boxes = network(pillars, args.batch, PILLARS, batch["cells"], not args.fp32)
    parts = torch.stack(losses(logits, boxes, batch))
    network.zero_grad()
    (2 * parts[0] + parts[1]).backward()
    network.keep_symmetric(gradients=True)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 5, error_if_nonfinite=True)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    network.keep_symmetric(gradients=False)
    return parts.detach().cpu().numpy()


def recipe_of(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("steps", "batch", "rate", "seed", "hold_out")}


def resume(path: Path, parts: list[Any], args: argparse.Namespace) -> int:
    if not path.exists():
        return 0
    saved = torch.load(path, map_location=args.device)
    if saved["recipe"] != recipe_of(args):
        sys.exit(f"{path} is from a run with {saved['recipe']}; give those options, or remove it")
    for part, state in zip(parts, saved["states"], strict=True):
        part.load_state_dict(state)
    return int(saved["step"])


def save(path: Path, parts: list[Any], step: int, args: argparse.Namespace) -> None:
    partial = path.with_name(path.name + ".partial")
    torch.save({"recipe": recipe_of(args), "step": step, "states": [part.state_dict() for part in parts]}, partial)
    partial.replace(path)


def train(args: argparse.Namespace) -> None:
    scenes = dataset.read_scenes(args.data)
    drives = sorted({scene.drive for scene in scenes})
    if not set(args.hold_out) < set(drives):
        sys.exit(f"--hold-out must name some of the drives, but not all: {', '.join(drives)}")
    torch.manual_seed(args.seed)
    network = Network().to(args.device)
    optimizers, checkpoint = make_optimizers(network), args.out.with_name(args.out.name + ".checkpoint")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    steps = range(resume(checkpoint, [network, *optimizers], args), min(args.stop_at or args.steps, args.steps))
    scenes = [scene for scene in scenes if scene.drive not in args.hold_out]
    batches = Batches(Windows(scenes, dataset.read_things(args.data), args.seed), args.batch, args.seed)
    loader = torch.utils.data.DataLoader(batches, None, sampler=steps, num_workers=args.workers)
    recent, start = [], time.monotonic()
    for step, batch in zip(steps, loader, strict=True):
        recent.append(take_step(network, optimizers, batch, learning_rate(step, args), args))
        if (step + 1) % SAVE_EVERY == 0 or step == steps[-1]:
            save(checkpoint, [network, *optimizers], step + 1, args)
            score, box = np.mean(recent, 0)
            seconds = (time.monotonic() - start) / len(recent)
            print(f"step {step + 1}: score loss {score:.3f}, box loss {box:.3f}, {seconds:.3f} s a step", flush=True)
            recent, start = [], time.monotonic()
    export(network, args.out, args.notice)


def main() -> None:
    parser = argparse.ArgumentParser("python -m train", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that train.prepare wrote")
    parser.add_argument("--out", type=Path, required=True, help="the model file; the checkpoint goes beside it")
    parser.add_argument("--hold-out", nargs="*", default=[], metavar="DRIVE", help="scenes to keep for evaluation")
    parser.add_argument("--steps", type=int, default=30000)
    parser.add_argument("--stop-at", type=int, metavar="STEP", help="pause there, and write the model as it is")
    parser.add_argument("--batch", type=int, default=12)
    parser.add_argument("--rate", type=float, default=4e-3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--fp32", action="store_true", help="faster on a processor without bf16 instructions")
    parser.add_argument("--workers", type=int, default=1, help="processes that make samples")
    parser.add_argument("--notice", help="a line that the command prints whenever the model runs, such as its licence")
    try:
        train(parser.parse_args())
    except FileNotFoundError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
