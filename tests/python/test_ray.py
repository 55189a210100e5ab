"""Fleet runs, on a Ray instance of their own on loopback."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bags
import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import ray
import sparsight.ray


@pytest.fixture(scope="module", autouse=True)
def cluster():
    address = ray.init(
        address="local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8
    )
    assert address.address_info["node_ip_address"] == "127.0.0.1"
    yield
    ray.shutdown()


def kill_a_worker():
    """Only among this process's own descendants."""
    workers = [child for child in psutil.Process().children(True) if "MapWorker" in " ".join(child.cmdline())]
    workers[0].kill()


def test_no_frame_is_lost_or_doubled(tmp_path):
    scans, out, files = tmp_path / "scans", tmp_path / "out", 200
    scans.mkdir()
    points = sparsight.simulate(beams=16)[0]
    want = sparsight.load().detect(points, score=0.5)
    for number in range(files):
        points[: 0 if number == 3 else None].tofile(scans / f"{number}.bin")
    (scans / "7.bin").write_bytes(b"cut")
    bags.save_mcap(drive := tmp_path / "drive.mcap", [points.view([(name, "f4") for name in "xyzi"]).ravel()] * 3)

    def detect(score=0.5):
        return sparsight.ray.detect([scans, drive], out, score=score)

    def rows():
        table = pq.read_table(out).to_pylist()
        errors = [row["error"] for row in table if row["error"]]
        return Counter((Path(row["source"]).stem, row["frame"]) for row in table if not row["error"]), errors, table

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(detect)
        while not (running.done() or any(out.glob("boxes-*"))):
            time.sleep(0.002)
        kill_a_worker()
        assert not running.done()
        assert running.result(240) == (files, 1, 0)
    counts, errors, table = rows()
    frames = [(str(number), 0) for number in range(files)] + [("drive", frame) for frame in range(3)]
    expected = dict.fromkeys(frames, len(want)) | {("3", 0): 1}
    assert counts == {frame: count for frame, count in expected.items() if frame != ("7", 0)}
    assert ["7.bin" in error for error in errors] == [True]
    got = [[row[name] for name in ("score", "x", "y", "z")] for row in table if row["frame"] == 2]
    np.testing.assert_array_equal(got, np.c_[want.scores, want.centers])

    points.tofile(scans / "7.bin")
    points[:0].tofile(scans / "9.bin")
    assert detect() == (2, 0, files - 1)
    assert rows()[:2] == (expected | {("9", 0): 1}, [])
    with pytest.raises(ValueError, match="other options"):
        detect(score=0.9)
