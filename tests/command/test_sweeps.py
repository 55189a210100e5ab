"""Joining a scan with earlier ones along the sensor's path."""

import math

import bags
import numpy as np
import pytest
from detector_cases import AGED, assert_same_objects, centerpoint, centerpoint_boxes, scatter
from harness import refused

AXIS = np.array([0.1, -0.2, 1]) / math.hypot(0.1, -0.2, 1)
NAMES = ["time", "x", "y", "z", "qx", "qy", "qz", "qw"]
TIMES = [0, 0.1, 0.25, 0.3]


def motion(time):
    """The position and the angle about AXIS. Both change evenly, so interpolation is exact."""
    return np.array([500 + 8 * time, -300 + 3 * time, time]), 2.9 + 1.5 * time


def rotation(angle):
    cross = np.cross(np.eye(3), AXIS)
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross


def pose_cells(times, start=0):
    """Every other quaternion is negated, which is the same rotation."""
    rows = []
    for index, time in enumerate(times):
        position, angle = motion(time)
        quaternion = np.r_[AXIS * math.sin(angle / 2), math.cos(angle / 2)] * (-1) ** index
        rows.append([f"{value:.10f}" for value in (start + time, *position, *quaternion)])
    return rows


def text_of(rows, separator=" "):
    return "".join(separator.join(row) + "\n" for row in rows)


def sweep(index):
    """With returns from the vehicle itself, up to the corners of a square of 2 m."""
    near = np.random.default_rng(index).uniform([-1.2, -1.2, -2, 0], [1.2, 1.2, 0, 1], (60, 4))
    return np.r_[scatter(index + 3)[:700], near].astype("<f4")


def joined(times, newest, count):
    parts, (here, heading) = [np.c_[sweep(newest), np.zeros(760)]], motion(times[newest])
    for index in range(newest - 1, max(newest - count, -1), -1):
        points, (there, angle) = sweep(index), motion(times[index])
        points = points[abs(points[:, :2]).max(1) >= 1]
        xyz = (points[:, :3] @ rotation(angle).T + there - here) @ rotation(heading)
        parts.append(np.c_[xyz, points[:, 3], np.full(len(xyz), times[newest] - times[index])])
    return np.vstack(parts).astype("<f4")


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    case, net, _ = centerpoint(tmp_path_factory.mktemp("drive"))
    case.net, case.poses = net, case.folder / "poses.txt"
    case.scans = [case.save_scan(f"{index}.bin", sweep(index)) for index in range(4)]
    return case


def along(drive, text, *args):
    drive.poses.write_text(text)
    return drive.detect("--poses", drive.poses, *args)


def assert_joined(drive, frames, times, count):
    assert len(frames) == len(times)
    for index, frame in enumerate(frames):
        points = joined(times, index, count)
        assert frame["points"] == len(points)
        assert_same_objects(frame["boxes"], drive.detect(*AGED, drive.save_scan("joined.bin", points))[0]["boxes"])
    assert_same_objects(frames[-1]["boxes"], centerpoint_boxes(drive.net, points))


def test_sweeps_need_poses_and_a_model_trained_on_them(drive, case):
    refused("detect", *drive.args, drive.scans[0], naming=["3 joined sweeps", "--poses", "--sweeps 1"])
    refused("detect", *drive.args, "--sweeps", 2, drive.scans[0], naming="needs --poses", status=2)
    refused("detect", *case.args, "--sweeps", 2, case.scan, naming="single sweeps", status=2)
    refused("detect", *case.args, "--poses", drive.poses, case.scan, naming="single sweeps", status=2)
    assert_joined(drive, drive.detect("--sweeps", 1, *drive.scans), TIMES, 1)
    drive.poses.write_text(text_of(pose_cells([0])))
    refused("detect", *drive.args, "--poses", drive.poses, *AGED, drive.scan, naming="joined already")


@pytest.mark.parametrize(("options", "count"), [((), 3), (("--sweeps", 2), 2)])
def test_files_take_the_poses_in_order(drive, options, count):
    assert_joined(drive, along(drive, text_of(pose_cells(TIMES)), *options, *drive.scans), TIMES, count)


def test_a_pause_forgets_the_earlier_sweeps(drive):
    frames = along(drive, text_of(pose_cells([0, 0.1, 5, 5.1])), *drive.scans)
    assert [frame["points"] > 760 for frame in frames] == [False, True, False, True]


def test_a_recording_takes_poses_between_the_given_ones(drive):
    path, start, layout = (
        drive.folder / "drive.mcap",
        bags.FIRST_STAMP / 1e9,
        [(n, "<f4") for n in [*"xyz", "intensity"]],
    )
    bags.save_mcap(path, [sweep(index).view(layout).ravel() for index in range(4)])
    assert_joined(drive, along(drive, text_of(pose_cells([-0.25, 0.125, 0.5], start)), path), [0, 0.1, 0.2, 0.3], 3)
    for times, cause in [([-0.25, 0.125], "outside"), ([-2.5, -2, 2], "gap")]:
        drive.poses.write_text(text_of(pose_cells(times, start)))
        refused("detect", *drive.args, "--poses", drive.poses, path, naming=["drive.mcap", cause])


ROWS = pose_cells(TIMES[:2])
PLAIN = text_of(ROWS)
SAVED = {
    "commas": text_of(ROWS, ","),
    "commas and spaces": text_of([NAMES, *ROWS], ", "),
    "tabs": text_of(ROWS, "\t"),
    "decimal commas": text_of([NAMES, *ROWS], ";").replace(".", ","),
    "decimal commas and spaces": PLAIN.replace(".", ","),
    "other order": text_of([row[::-1] for row in [NAMES, *ROWS]], ","),
    "comments": "# ground truth\n# timestamp tx ty tz qx qy qz qw\n" + PLAIN + "# the end\n",
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "title": "Drive to the depot\n\n" + text_of([NAMES, *ROWS], ",") + ",,,,,,,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_poses_as_people_save_them(drive, form):
    got, want = (along(drive, text, *drive.scans[:2])[1]["boxes"] for text in (SAVED[form], PLAIN))
    assert got == want != []


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("", ["poses.txt", "no line"]),
        ("1 0 0 0 0 1 0 0 0 0 1 0\n", ["poses.txt", "line 1", "12 values"]),
        ("0 0 0 0 0 0 0 1\n1 0 north 0 0 0 0 1\n", ["line 2", "north"]),
        ("0 0 0 0 0 0 0 1\n1 0 nan 0 0 0 0 1\n", ["line 2", "nan"]),
        ("0 0 0 0 0 0 0 2\n", ["line 1", "quaternion"]),
        (text_of(ROWS[::-1]), ["line 2", "time"]),
        ("time x y z a b c d\n" + PLAIN, ["line 1", "column names"]),
        (text_of(ROWS[:1]), ["2 files and 1 poses"]),
    ],
)
def test_bad_poses(drive, text, causes):
    drive.poses.write_text(text)
    refused("detect", *drive.args, "--poses", drive.poses, *drive.scans[:2], naming=causes)
