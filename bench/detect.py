"""Sparsight from points to boxes, beside the peers' network alone: the same weights, threads and precision."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import numpy as np
import peers
import seeded
from measure import PRECISIONS, SHARED, SPARSIGHT, Run, measure
from safetensors.numpy import save_file

# ONNX Runtime has no such switch, so it sits that race out.
AVX2 = {"SPARSIGHT_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
SCANS_PER_RUN = 18


@dataclass
class Case:
    name: str
    model: Path | None  # None for the built-in detector
    scans: list[Path]
    options: tuple[object, ...] = ()
    count: int = SCANS_PER_RUN
    precision: str = "fp32"
    runs: list[Run] = field(default_factory=list)

    def run(self, threads: int, environment: dict[str, str]) -> None:
        scans = self.scans * -(-self.count // len(self.scans))
        options = *self.options, "--precision", self.precision, "--threads", threads, "--format", "jsonl", "--profile"
        command = SPARSIGHT, "detect", *(("--model", self.model) if self.model else ()), *options, scans[0], *scans
        self.runs.append(measure(*command, environment=environment))

    def in_precision(self, precision: str) -> "Case":
        assert self.model
        model = self.model.with_suffix(".calibrated") if precision == "int8" else self.model
        if not model.exists():
            measure(
                SPARSIGHT, "import", "--model", self.model, *self.options, "--out", model, "--calibrate", *self.scans
            )
        return Case(self.name, model, self.scans, self.options, self.count, precision)

    def ms(self) -> float:
        """The median over the rounds of the mean over the scans, without each round's first, cold one."""
        times = [[float(json.loads(line)["ms"]) for line in run.stdout.splitlines()[1:]] for run in self.runs]
        return statistics.median(map(statistics.mean, times))

    def stages(self, group_of: Callable[[str, str], str]) -> dict[str, float]:
        totals: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(self.runs))
        for index, run in enumerate(self.runs):
            for ms, _, _, _, op, name in map(str.split, run.stderr.split("stage\n")[1].splitlines()[:-1]):
                totals[group_of(op, name)][index] += float(ms)
        return {group: statistics.median(times) for group, times in totals.items()}


def stage_group(op: str, name: str) -> str:
    if op.startswith("pillar"):
        return "pillars, encoder"
    if ".blocks." in name:
        return f"block {int(name.split('.')[2]) + 1}"
    return "neck, scores" if "conv_cls" in name else "boxes"


def write_full_grid(model: Path, folder: Path) -> Case:
    """A point in every cell, and the cap on pillars raised to match."""
    description, weights = peers.read_model(model)
    settings = description["nodes"][0]["settings"]
    (low, high), size = np.reshape(settings["range"], (2, 3)), settings["size"]
    x, y = np.meshgrid(*(np.arange(low[axis] + size[axis] / 2, high[axis], size[axis]) for axis in (0, 1)))
    random = np.random.default_rng(0)
    points = np.c_[x.ravel(), y.ravel(), random.uniform(low[2], high[2], x.size), random.random(x.size)]
    points.astype("<f4").tofile(folder / "full.bin")
    settings["max_pillars"] = x.size
    save_file(weights, folder / "full.safetensors", {"sparsight": json.dumps(description)})
    return Case("full grid", folder / "full.safetensors", [folder / "full.bin"])


def write_random_weights(model: Path, folder: Path) -> Path:
    """Sparsight skips zero activations, and training can leave many. These weights leave half in every layer."""
    description, weights = peers.read_model(model)
    random = np.random.default_rng(0)
    for name, value in weights.items():
        if name.startswith("backbone") and value.ndim == 4:
            weights[name] = seeded.he_scaled(random, value.shape, ".deblocks." in name)
        elif name.startswith("backbone"):
            weights[name] = np.full_like(value, name.endswith(("weight", "running_var")))
    save_file(weights, folder / "random.safetensors", {"sparsight": json.dumps(description)})
    return folder / "random.safetensors"


def race(cases: list[Case], names: list[str], folder: Path, args: argparse.Namespace, held: dict[str, str]) -> None:
    """Rounds alternate between the contestants, so that a busy spell of the machine falls on all of them."""
    rivals: dict[str, list[Run]] = {name: [] for name in names}
    files = folder / "model.safetensors", folder / "vfe.npy", folder / "dense_head.conv_cls.npy"
    options = *files, args.threads, "--precision", cases[0].precision
    for _ in range(args.rounds):
        for case in cases:
            case.run(args.threads, held)
        for name in names:
            rivals[name].append(measure(sys.executable, peers.__file__, name, *options, environment=held))
    times = {name: statistics.median(float(run.stdout) for run in runs) for name, runs in rivals.items()}
    print(f"\n{cases[0].precision:40}{'ms':>7}{'peak MB':>9}" + "".join(f"{name:>14}" for name in names))
    for name, runs in rivals.items():
        print(f"{name:40}{times[name]:7.1f}{max(run.megabytes for run in runs):9.0f}")
    for case in cases:
        ratios = "".join(f"{times[name] / case.ms():13.2f}x" for name in names)
        print(f"{'Sparsight, ' + case.name:40}{case.ms():7.1f}{max(run.megabytes for run in case.runs):9.0f}{ratios}")


def print_stages(cases: list[Case]) -> None:
    stages = [case.stages(stage_group) for case in cases]
    print(f"\n{'Stages in ms, with the cold scan':40}" + "".join(f"{group:>18}" for group in stages[0]))
    for case, times in zip(cases, stages, strict=True):
        print(f"{case.name:40}" + "".join(f"{ms:18.2f}" for ms in times.values()))


def benchmark(args: argparse.Namespace, folder: Path) -> None:
    scans, sweeps = (sorted(place.glob("*.bin")) for place in (args.scans, args.sweeps))
    if not (scans and sweeps and args.model.exists()):
        sys.exit('Give the data: make bench BENCH="--model FILE --config FILE --scans DIR --sweeps DIR"')
    model, source = folder / "model.safetensors", ("--model", args.model, "--config", args.config)
    measure(SPARSIGHT, "import", *source, "--out", model)
    measure(SPARSIGHT, "detect", "--model", model, "--dump", folder, scans[0])
    peers.write_onnx(model, np.load(folder / "vfe.npy", mmap_mode="r").shape, model.with_suffix(".onnx"))
    cases = [
        Case("camera view", model, scans),
        Case("camera view, random weights", write_random_weights(model, folder), scans),
        Case("full sweep", model, sweeps),
        write_full_grid(model, folder),
    ]
    os.sync()  # or the dumps would be written back during the race
    releases = ", ".join(f"{name} {version(name)}" for name in ("openvino", "onnxruntime", "torch"))
    print(f"{args.threads} threads; {len(scans)} scans, {len(sweeps)} sweeps; {releases}")
    for precision in args.precisions:
        raced = [case.in_precision(precision) for case in (cases if precision == "fp32" else cases[::2])]
        builtin = [Case("built-in detector, full sweep", None, sweeps)] if precision == "fp32" else []
        race(raced + builtin, peers.RIVALS[precision], folder, args, {})
        print_stages(raced)
    if "avx512" in raced[0].runs[0].stderr:
        print("\nAll held to AVX2", end="")
        race([Case("camera view", model, scans)], ["OpenVINO", "PyTorch"], folder, args, AVX2)
    starts = [measure(SPARSIGHT, "detect", *source, "--threads", args.threads, scans[0]) for _ in range(7)]
    seconds = sorted(run.seconds for run in starts)
    print(f"\nFrom start to the first result, with the checkpoint: {seconds[3]:.2f} s (slowest {seconds[-1]:.2f} s)")


def make_parser(description: str, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", type=Path, default=SHARED / "pointpillars/pointpillar.pth")
    parser.add_argument("--config", type=Path, default=SHARED / "pointpillars/cfgs/kitti_models/pointpillar.yaml")
    parser.add_argument("--scans", type=Path, default=SHARED / "kitti/val/velodyne", help="cropped to the camera")
    parser.add_argument("--sweeps", type=Path, default=SHARED / "kitti/val/velodyne_full")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        benchmark(make_parser(__doc__, rounds=5).parse_args(), Path(folder))


if __name__ == "__main__":
    main()
