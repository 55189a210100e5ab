"""Running a program for its output, wall time and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparsight import Model

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SPARSIGHT_BUILD", ROOT / "build"))
SPARSIGHT = BUILD / "sparsight"
SHARED = ROOT.parent / "shared/data"
PRECISIONS = "fp32", "bf16", "int8"


@dataclass
class Run:
    stdout: str
    stderr: str
    seconds: float
    megabytes: float


def median_ms(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(*command: object, environment: Mapping[str, str] | None = None) -> Run:
    # GNU time starts the program from a small process. A child of Python would inherit Python's own peak.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", "-o", peak.name, *map(str, command)],
            capture_output=True,
            text=True,
            env={**os.environ, **(environment or {})},
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{command[0]} {command[1]} failed:\n{done.stderr}")
        return Run(done.stdout, done.stderr, seconds, int(peak.read()) * 1024 / 1e6)


def in_precision(load: Callable[..., "Model"], precision: str, example: Callable[["Model"], object]) -> "Model":
    """For int8, it is calibrated on the example."""
    if precision != "int8":
        return load(precision=precision)
    floats = load()
    return floats.calibrate([floats], example)[0]
