"""Scores a model on the scenes of some drives, with the sparsight command."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from . import dataset
from .windows import FEWEST_POINTS


def write_scene(scene: dataset.Scene, scan: Path, labels: Path) -> None:
    np.c_[scene.points, np.zeros(len(scene.points))].astype("<f4").tofile(scan)
    lines = [
        f"{' '.join(map(str, box))} {dataset.CLASSES[kind]}\n"
        for box, kind in zip(scene.boxes, map(dataset.class_of, scene.names), strict=True)
        if kind != dataset.BACKGROUND and dataset.is_inside(scene.points, box).sum() >= FEWEST_POINTS
    ]
    labels.write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser("python -m train.evaluate", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("drives", nargs="+")
    parser.add_argument("--model", help="by default the built-in detector")
    parser.add_argument("--sparsight", default="build/sparsight")
    args = parser.parse_args()
    scenes = dataset.read_scenes(args.data)
    if unknown := set(args.drives) - {scene.drive for scene in scenes}:
        parser.error(f"there is no drive {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        scans, labels, results = (Path(folder, name) for name in ("scans", "labels", "results.jsonl"))
        scans.mkdir()
        labels.mkdir()
        for number, scene in enumerate(scenes):
            if scene.drive in args.drives:
                write_scene(scene, scans / f"{number}.bin", labels / f"{number}.txt")
        model = ["--model", args.model] if args.model else []
        subprocess.run([args.sparsight, "detect", *model, "--out", results, scans], check=True)
        subprocess.run([args.sparsight, "eval", "--labels", labels, "--results", results], check=True)


if __name__ == "__main__":
    main()
