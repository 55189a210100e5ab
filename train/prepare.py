"""Turns a data set in KITTI's format into the two files that training reads."""

import argparse
import sys
from pathlib import Path

import numpy as np

from . import dataset
from .dataset import Array, Scene, Thing

IMAGE = 1242, 375
FEWEST_POINTS = 5
REACH = 100


def read_lines(path: Path) -> list[list[str]]:
    return [words for line in path.read_text("utf-8-sig").splitlines() if (words := line.split())]


def read_calibration(path: Path) -> tuple[Array, Array]:
    """From the LiDAR's frame to the camera's, and from there to the image."""
    rows = {words[0].rstrip(":").lower(): words[1:] for words in read_lines(path)}
    if missing := {"p2", "r0_rect", "tr_velo_to_cam"} - set(rows):
        raise ValueError(f"its calibration lacks {min(missing)}")
    projection, rectify, mounting = (
        np.array(rows[key], float).reshape(3, -1) for key in ("p2", "r0_rect", "tr_velo_to_cam")
    )
    return np.vstack([rectify @ mounting, [0, 0, 0, 1]]), projection


def read_labels(path: Path, to_camera: Array) -> tuple[Array, Array]:
    lines = [words for words in read_lines(path) if words[0].lower() != "dontcare"]
    if any(len(words) < 15 for words in lines):
        raise ValueError("a label has fewer than KITTI's 15 values")
    height, width, length, x, y, z, turn = np.array([words[8:15] for words in lines], float).reshape(-1, 7).T
    to_lidar = np.linalg.inv(to_camera)
    centers = (to_lidar @ [x, y - height / 2, z, np.ones_like(x)])[:3]
    ahead = to_lidar[:2, :3] @ [np.cos(turn), np.zeros_like(x), -np.sin(turn)]
    boxes = np.c_[centers.T, length, width, height, np.arctan2(ahead[1], ahead[0])]
    return boxes.astype("f"), np.array([words[0] for words in lines], str)


def read_scene(folder: Path, frame: str, drive: str, all_round: bool) -> Scene:
    points = np.fromfile(folder / "velodyne" / f"{frame}.bin", "<f4").reshape(-1, 4)[:, :3]
    points = points[(np.abs(points) < REACH).all(1)]
    to_camera, projection = read_calibration(folder / "calib" / f"{frame}.txt")
    if not all_round:
        u, v, depth = projection @ to_camera @ np.c_[points, np.ones(len(points))].T
        points = points[(u >= 0) & (u < IMAGE[0] * depth) & (v >= 0) & (v < IMAGE[1] * depth)]
    if len(points) == 0:
        raise ValueError("no point is in the camera's view")
    return Scene(points, *read_labels(folder / "label_2" / f"{frame}.txt", to_camera), drive)


def things_of(scene: Scene) -> list[Thing]:
    labelled = zip(scene.boxes, scene.names.tolist(), strict=True)
    things = [Thing(scene.points[dataset.is_inside(scene.points, box)] - box[:3], box, name) for box, name in labelled]
    return [thing for thing in things if len(thing.points) >= FEWEST_POINTS]


def main() -> None:
    parser = argparse.ArgumentParser("python -m train.prepare", description=__doc__)
    parser.add_argument("kitti", type=Path, help="a folder with velodyne, label_2 and calib")
    parser.add_argument(
        "--frames", type=Path, required=True, help="a line for each: its name, and optionally its drive's"
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--all-round", action="store_true", help="the labels cover more than the camera's view")
    args = parser.parse_args()
    scenes, frame = [], str(args.frames)
    try:
        for frame, *drive in read_lines(args.frames):
            scenes.append(read_scene(args.kitti, frame, drive[0] if drive else "all", args.all_round))
    except (OSError, ValueError) as error:
        sys.exit(f"{frame}: {error}")
    things = [thing for scene in scenes for thing in things_of(scene)]
    if not things:
        sys.exit("no labelled object holds points")
    dataset.write(args.out, scenes, things)
    print(f"{len(scenes)} scenes, {len(things)} objects")


if __name__ == "__main__":
    main()
