"""Long runs: folders, result files, interruptions and progress."""

import csv
import fcntl
import io
import json
import os
import pty
import resource
import signal
import subprocess
import time

import bags
import numpy as np
import pytest
from harness import BUILD, CALIBRATION, ENVIRONMENT, attempt, refused, run
from point_files import named


def copies(case, *names):
    (case.folder / "scans").mkdir()
    for name in names:
        (case.folder / "scans" / name).write_bytes(case.scan.read_bytes())
    return case.folder / "scans"


def test_a_folder_means_its_point_files_in_natural_order(case):
    folder = copies(case, "s10.bin", "s2.BIN", "s03.bin", "._s1.bin", "notes.txt", "photo.jpg")
    assert [os.path.basename(frame["source"]) for frame in case.detect(folder)] == ["s2.BIN", "s03.bin", "s10.bin"]
    (case.folder / "empty").mkdir()
    refused("detect", *case.args, case.folder / "empty", naming="no point files")


def test_out_takes_its_format_from_its_name_and_appears_only_when_finished(case):
    out = case.folder / "new/boxes.jsonl"
    assert run("detect", *case.args, "--out", out, case.scan) == ""
    assert json.loads(out.read_text())["boxes"] == case.detect()[0]["boxes"]
    before = out.read_text()
    refused("detect", *case.args, "--out", out, case.folder / "missing.bin", naming="missing.bin")
    assert (os.listdir(out.parent), out.read_text()) == (["boxes.jsonl"], before)
    refused("detect", *case.args, "--out", case.scan, case.scan, naming="would be overwritten", status=2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("form", ["jsonl", "lidar"])
def test_an_interrupted_run_keeps_its_whole_frames(case, stop, form):
    folder = copies(case)
    for index in range(5000):
        os.link(case.scan, folder / f"{index}.bin")
    out, partial = case.folder / "out", case.folder / "out.partial"

    def frames():
        if form == "lidar":
            return [path.read_text().count("\n") for path in partial.glob("*.txt")]
        return partial.read_text().splitlines(keepends=True) if partial.exists() else []

    process = subprocess.Popen(
        [BUILD / "sparsight", "detect", *case.args, "--format", form, "--out", out, folder],
        env=ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(frames()) < 3 and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(signal.SIGSTOP)  # which, unlike a kill, lets a write that is under way end
    os.waitpid(process.pid, os.WUNTRACED)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -stop
    assert not out.exists()
    counts = frames() if form == "lidar" else [len(json.loads(line)["boxes"]) for line in frames()]
    assert 3 <= len(counts) < 5000
    assert set(counts) == {len(case.expected)}


def test_a_full_disk_leaves_whole_lines_and_no_finished_file(case):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    done = attempt("detect", *case.args, "--out", case.folder / "a.jsonl", *[case.scan] * 30, preexec_fn=limit_files)
    assert done.returncode == 1
    assert done.stderr.count("a.jsonl: cannot write") == 1
    assert not (case.folder / "a.jsonl").exists()
    assert [json.loads(line) for line in (case.folder / "a.jsonl.partial").read_text().splitlines()]


def test_only_a_terminal_shows_progress(case):
    screen, terminal = pty.openpty()
    done = attempt("detect", *case.args, *[case.scan] * 4, stderr=terminal)
    shown = os.read(screen, 9999).decode()
    assert done.returncode == 0
    assert all(text in shown for text in ("25%", "frames/s", "left"))
    assert shown.endswith("\r\x1b[K")
    assert attempt("detect", *case.args, *[case.scan] * 4).stderr == ""


def test_csv_equals_jsonl_and_keeps_names_text(case):
    case.change({"CLASS_NAMES": ['=cmd("a,b")', "-Post"]})
    bags.save_mcap(case.folder / 'a,"b.mcap', [named(case.points)] * 2)
    inputs = case.scan, case.folder / 'a,"b.mcap'
    rows = list(csv.DictReader(io.StringIO(run("detect", *case.args, "--format", "csv", *inputs))))
    want = [(frame, box) for frame in case.detect(*inputs) for box in frame["boxes"]]
    for row, (frame, box) in zip(rows, want, strict=True):
        assert [row[key] for key in ("source", "frame", "stamp_ns", "frame_id")] == [
            str(frame.get(key, "")) for key in ("source", "frame", "stamp_ns", "frame_id")
        ]
        assert row["label"] == "'" + box["label"]
        numbers = [float(row[key]) for key in ("score", "x", "y", "z", "length", "width", "height", "yaw")]
        assert numbers == pytest.approx([box["score"], *box["center"], *box["size"], box["yaw"]], abs=1.1e-5)


def test_kitti_results_are_in_the_cameras_frame(case):
    calibration = case.folder / "calib.txt"
    calibration.write_text(CALIBRATION)
    p2, r0, tr = (np.array(line.split()[1:], float).reshape(3, -1) for line in CALIBRATION.splitlines()[1:])
    options = "--calib", calibration, "--format", "kitti", "--out", case.folder / "results"
    for _ in range(2):
        run("detect", *case.args, *options, case.scan, case.save_scan("empty.bin", []))
        assert sorted(os.listdir(case.folder / "results")) == ["empty.txt", "scan.txt"]
    lines = (case.folder / "results/scan.txt").read_text().splitlines()
    compared = 0
    for line, box in zip(lines, case.detect("--calib", calibration, case.scan)[0]["boxes"], strict=True):
        label, *numbers = line.split()
        _, _, alpha, *bounds, height, width, length, x, y, z, rotation, score = map(float, numbers)
        bottom = r0 @ tr @ np.r_[np.subtract(box["center"], [0, 0, box["size"][2] / 2]), 1]
        assert label == box["label"]
        assert [x, y, z, length, width, height, score] == pytest.approx([*bottom, *box["size"], box["score"]], abs=2e-4)
        assert np.exp(1j * rotation) == pytest.approx(np.exp(1j * (-box["yaw"] - np.pi / 2)), abs=2e-4)
        assert np.exp(1j * alpha) == pytest.approx(np.exp(1j * (rotation - np.arctan2(x, z))), abs=1e-3)
        ground = [
            complex(x, z) + complex(a * length, b * width) / 2 * np.exp(-1j * rotation)
            for a in (-1, 1)
            for b in (-1, 1)
        ]
        corners = p2 @ np.array([[c.real, level, c.imag, 1] for c in ground for level in (y, y - height)]).T
        if corners[2].min() > 1:
            pixels = np.clip(corners[:2] / corners[2], 0, [[1241], [374]])
            assert bounds == pytest.approx([*pixels.min(1), *pixels.max(1)], abs=0.2)
            compared += 1
    assert compared


def test_result_files_replace_no_calibration_and_no_other_result(case):
    (case.folder / "scan.txt").write_text(CALIBRATION)
    refused(
        "detect",
        *case.args,
        "--calib",
        case.folder,
        "--format",
        "kitti",
        "--out",
        case.folder,
        case.scan,
        naming="would be overwritten",
        status=2,
    )
    refused(
        "detect",
        *case.args,
        "--format",
        "lidar",
        "--out",
        case.folder / "out",
        case.scan,
        copies(case, "scan.bin"),
        naming="already given the result file scan.txt",
    )


def test_a_partial_output_survives_a_failed_run_and_a_second_writer(case):
    out, partial = case.folder / "a.jsonl", case.folder / "a.jsonl.partial"
    partial.write_text("earlier frames\n")
    refused("detect", *case.args, "--out", out, case.folder / "typo.bin", naming="typo.bin")
    with partial.open() as other_writer:
        fcntl.flock(other_writer, fcntl.LOCK_EX)
        refused("detect", *case.args, "--out", out, case.scan, naming="another program is writing it")
    assert partial.read_text() == "earlier frames\n"
    assert not out.exists()


def test_outputs_replace_neither_a_bag_nor_each_other(case):
    part = bags.save_bag(case.folder / "bag", [named(case.points)])
    refused("detect", *case.args, "--out", part, part.parent, naming="would be overwritten", status=2)
    twins = case.scan, copies(case, "scan.bin")
    refused("detect", *case.args, "--plot", case.folder / "a.png", *twins, naming="already given")
    options = "--format", "lidar", "--out", case.folder / "out"
    run("detect", *case.args, *options, part)
    assert "1 .txt files that are not from this run" in attempt("detect", *case.args, *options, case.scan).stderr


def test_text_scans_are_not_hidden_by_results_beside_them(case):
    folder = copies(case)
    for name in ("a.txt", "b.txt", "b.xyz"):
        np.savetxt(folder / name, case.points)
    run("detect", *case.args, "--out", folder / "boxes.csv", folder)
    done = attempt("detect", *case.args, "--format", "jsonl", folder)
    assert [os.path.basename(json.loads(line)["source"]) for line in done.stdout.splitlines()] == ["a.txt", "b.xyz"]
    assert "boxes.csv: holds the boxes" in done.stderr


def test_a_run_with_a_bad_input_spares_an_older_file(case):
    out = case.folder / "a.jsonl"
    arguments = "detect", *case.args, "--out", out, case.scan, case.folder / "none.bin"
    refused(*arguments, naming="none.bin")
    assert out.read_text().count("\n") == 1
    out.write_text("older")
    refused(*arguments, naming="is left as it was")
    assert out.read_text() == "older"
    assert (case.folder / "a.jsonl.partial").read_text().count("\n") == 1
