"""Each reader beside those of Open3D, laspy and NumPy that can read the same file, and beside the disk cache."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import open3d
from measure import ROOT, SPARSIGHT, measure
from numpy.typing import NDArray

Points = NDArray[np.float32]
Reader = Callable[[Path], int]  # gives the number of points
LASZIP = ROOT / "build/laszip/lib/liblaszip.so.8"
ENVIRONMENT = {"SPARSIGHT_LASZIP": str(LASZIP)} if LASZIP.exists() else {}
BLOCK = 100_000


@dataclass
class Format:
    name: str
    write: Callable[[Path, Points], object]
    peers: dict[str, Reader]


def scan_like(count: int) -> Points:
    """Rings of a spinning sensor, in millimetres, so that the compressed formats have something to compress."""
    random, index = np.random.default_rng(0), np.arange(count)
    angle, ring = index % 2000 * (np.pi / 1000), index // 2000 % 64
    distance = 4 + ring + 3 * np.sin(5 * angle + index // 128000) + random.normal(0, 0.02, count)
    columns = (
        distance * np.cos(angle),
        distance * np.sin(angle),
        ring / 20 - 1.7 + random.normal(0, 0.02, count),
        random.integers(0, 256, count),
    )
    return np.stack(columns, 1).round(3).astype(np.float32)


def text(header: str, line: str, footer: str = "") -> Callable[[Path, Points], None]:
    """One block of lines, repeated: formatting ten million would take longer than all the reading."""

    def write(path: Path, points: Points) -> None:
        block = "".join(line.format(*point) for point in points[:BLOCK].tolist())
        with path.open("w") as file:
            file.writelines([header.format(len(points)), *[block] * (len(points) // BLOCK), footer])

    return write


def by_open3d(**options: bool) -> Callable[[Path, Points], object]:
    def write(path: Path, points: Points) -> object:
        cloud = open3d.t.geometry.PointCloud(open3d.core.Tensor(points[:, :3].copy()))
        cloud.point.intensity = open3d.core.Tensor(points[:, 3:].copy())
        return open3d.t.io.write_point_cloud(str(path), cloud, **options)

    return write


def by_laspy(path: Path, points: Points) -> None:
    old = "1.2" in path.name
    data = laspy.create(point_format=1 if old else 6, file_version="1.2" if old else "1.4")
    data.header.scales = np.full(3, 0.001)
    data.x, data.y, data.z, data.intensity = points.T.astype(float)
    data.gps_time = np.arange(len(points)) * 1e-6
    data.write(path)


def with_laspy(path: Path) -> int:
    data = laspy.read(path)
    return min(len(np.asarray(axis)) for axis in (data.x, data.y, data.z))


def with_loadtxt(**options: Any) -> dict[str, Reader]:
    return {"NumPy": lambda path: len(np.loadtxt(path, **options))}


OPEN3D: dict[str, Reader] = {
    "Open3D": lambda path: len(open3d.io.read_point_cloud(str(path)).points),
    "Open3D tensor": lambda path: len(open3d.t.io.read_point_cloud(str(path)).point.positions),
}
XYZ, XYZI = "{:.3f} {:.3f} {:.3f}\n", "{:.3f} {:.3f} {:.3f} {:.0f}\n"
PCD = "VERSION 0.7\nFIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
PCD += "WIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA ascii\n"
PLY = "ply\nformat ascii 1.0\nelement vertex {}\n" + "".join(
    f"property float {n}\n" for n in ("x", "y", "z", "intensity")
)
FORMATS = [
    Format(
        "kitti.bin", lambda path, points: points.tofile(path), {"NumPy": lambda path: len(np.fromfile(path, "f")) // 4}
    ),
    Format("matrix.npy", np.save, {"NumPy": lambda path: len(np.load(path))}),
    Format("binary.pcd", by_open3d(), OPEN3D),
    Format("compressed.pcd", by_open3d(compressed=True), OPEN3D),
    Format("ascii.pcd", text(PCD, XYZI), OPEN3D | with_loadtxt(skiprows=9)),
    Format("binary.ply", by_open3d(), OPEN3D),
    Format("ascii.ply", text(PLY + "end_header\n", XYZI), OPEN3D | with_loadtxt(skiprows=8)),
    Format("survey.las", by_laspy, {"laspy": with_laspy}),
    Format("survey1.4.laz", by_laspy, {"laspy": with_laspy}),
    Format("survey1.2.laz", by_laspy, {"laspy": with_laspy}),
    Format("points.xyz", text("", XYZ), OPEN3D | with_loadtxt()),
    Format("points.pts", text("{}\n", XYZI), OPEN3D | with_loadtxt(skiprows=1)),
    Format("points.csv", text("x,y,z,intensity\n", XYZI.replace(" ", ",")), with_loadtxt(skiprows=1, delimiter=",")),
    Format("savetxt.xyz", text("", XYZ.replace(".3f", ".18e")), OPEN3D | with_loadtxt()),
    Format("vertices.off", text("OFF\n{} 0 0\n", XYZ), with_loadtxt(skiprows=2)),
    Format("vertices.obj", text("", "v " + XYZ), with_loadtxt(usecols=(1, 2, 3))),
]


def best_ms(read: Reader, path: Path, count: int) -> float:
    """The best of up to five runs, as many as fit into two seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2000:
        start = time.perf_counter()
        if read(path) != count:
            raise SystemExit(f"a peer misread {path.name}")
        times.append(1e3 * (time.perf_counter() - start))
    return min(times)


def race(kind: Format, path: Path, points: Points) -> None:
    kind.write(path, points)
    os.sync()
    if (
        subprocess.run([SPARSIGHT, "info", path], capture_output=True, env=os.environ | ENVIRONMENT).returncode
        and path.suffix == ".laz"
    ):
        print(f"{kind.name:16}left out, since it needs LASzip")
        return
    runs = [measure(ROOT / "build/bench_read", path, environment=ENVIRONMENT).stdout.split() for _ in range(5)]
    if int(runs[0][0]) != len(points):
        raise SystemExit(f"Sparsight misread {path.name}")
    ours = min(float(ms) for _, ms in runs)
    command = 1e3 * min(measure(SPARSIGHT, "info", path, environment=ENVIRONMENT).seconds for _ in range(3))
    cache = best_ms(lambda file: len(np.fromfile(file, "u1")), path, path.stat().st_size)
    theirs, peer = min((best_ms(read, path, len(points)), name) for name, read in kind.peers.items())
    times = "".join(f"{ms:9.1f}" for ms in (ours, command, cache, theirs))
    print(f"{kind.name:16}{path.stat().st_size / 1e6:6.0f}{times}  {peer:14}{theirs / ours:6.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of the files to race; by default all")
    parser.add_argument("--blocks", type=int, default=100, help=f"of {BLOCK} points")
    args = parser.parse_args()
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    points = scan_like(args.blocks * BLOCK)
    print(
        f"{len(points)} points; "
        + ", ".join(f"{name} {version(name)}" for name in ("open3d", "laspy", "lazrs", "numpy"))
    )
    print("Milliseconds to read through C, to run `info`, and to read the bytes alone from the disk cache\n")
    print(f"{'file':16}{'MB':>6}{'C':>9}{'info':>9}{'cache':>9}{'peer':>9}")
    for kind in FORMATS:
        if kind.name in args.names or not args.names:
            with tempfile.TemporaryDirectory() as folder:
                race(kind, Path(folder) / kind.name, points)


if __name__ == "__main__":
    main()
