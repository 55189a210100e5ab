"""The point operators through Python, beside the fastest of Open3D, SciPy and PyTorch. Results must equal Open3D's."""

import argparse
import ctypes
import importlib
import os
import site
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sparsight
import torch
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from sparsight import ops

# Open3D's operators link to this even on a CPU.
ctypes.CDLL(str(Path(site.getsitepackages()[0], "nvidia/cuda_runtime/lib/libcudart.so.12")))
open3d = importlib.import_module("open3d")
ml = importlib.import_module("open3d.ml.torch").ops
contrib = importlib.import_module("open3d.ml.contrib")

Array = NDArray[Any]
Run = Callable[[], Any]
THREADS, RADIUS, VOXEL = len(os.sched_getaffinity(0)), 0.1, 0.2
RANDOM = np.random.default_rng(0)
T = torch.from_numpy
NOTHING = torch.empty(0)


@dataclass
class Race:
    name: str
    ours: Run
    peers: dict[str, Run]  # Open3D first
    check: Callable[[Any, Any], None]


def street(count: int) -> Array:
    """A wedge of a simulated sweep, or many sweeps side by side."""
    sweep = sparsight.simulate()[0][:, :3]
    copies = [sweep + np.array([i % 10, i // 10, 0], "f") * 100 for i in range(-(-count // len(sweep)))]
    return np.ascontiguousarray(np.concatenate(copies)[:count])


def whole(rows: Array) -> Any:
    return torch.tensor([0, len(rows)])


def close(got: Any, want: Any) -> None:
    assert_allclose(got, want, atol=2e-4, rtol=1e-4)


def same_lists(got: Any, want: Any) -> None:
    assert_array_equal(got[1], want[1])
    owners = np.repeat(np.arange(len(got[1]) - 1), np.diff(got[1])) << 32
    assert_array_equal(np.sort(owners + got[0]), np.sort(owners + np.asarray(want[0])))


def same_cells(got: Any, want: Any) -> None:
    for own, theirs in zip(got[:2], want[:2], strict=True):
        close(np.sort(own, 0), np.sort(theirs, 0))


def searches(xyz: Array) -> Iterator[Race]:
    ends, radii = whole(xyz), RANDOM.uniform(0.5 * RADIUS, 1.2 * RADIUS, len(xyz)).astype("f")

    def tree() -> Any:
        return cKDTree(xyz, balanced_tree=False)

    def fixed() -> Any:
        table = ml.build_spatial_hash_table(T(xyz), RADIUS, ends, 1 / 32)
        return ml.fixed_radius_search(T(xyz), T(xyz), RADIUS, ends, ends, return_distances=True, **table._asdict())

    yield Race(
        "16 nearest",
        lambda: ops.knn_search(xyz, xyz, 16),
        {
            "Open3D": lambda: ml.knn_search(T(xyz), T(xyz), 16, ends, ends, return_distances=True),
            "SciPy": lambda: tree().query(xyz, 16, workers=THREADS),
        },
        lambda got, want: close(got[1].ravel(), want[2]),
    )
    yield Race("fixed radius", lambda: ops.fixed_radius_search(xyz, xyz, RADIUS), {"Open3D": fixed}, same_lists)
    yield Race(
        "radius for each",
        lambda: ops.radius_search(xyz, xyz, radii),
        {"Open3D": lambda: ml.radius_search(T(xyz), T(xyz), T(radii), ends, ends, return_distances=True)},
        same_lists,
    )


def pointnet(xyz: Array) -> Iterator[Race]:
    """The peers try all pairs, so there are at most 1,024 centres."""
    count = min(len(xyz) // 4, 1024)
    centers, features = xyz[:: len(xyz) // count][:count].copy(), RANDOM.random((count, 32), "f")
    yield Race(
        "farthest points",
        lambda: ops.farthest_point_sampling(xyz, count),
        {"Open3D": lambda: ml.furthest_point_sampling(T(xyz)[None], count)},
        lambda got, want: assert_array_equal(got[0], want[0]),
    )
    yield Race(
        "ball query",
        lambda: ops.ball_query(xyz, centers, 0.5, 32),
        {"Open3D": lambda: ml.ball_query(T(xyz)[None], T(centers)[None], 0.5, 32)},
        lambda got, want: assert_array_equal(got, want[0]),
    )
    planes = T(features.T.copy())[None]

    def interpolate(nearest: Callable[[], tuple[Any, Any]]) -> Any:
        distances, indices = nearest()
        weights = 1 / (distances + 1e-8)
        return ml.three_interpolate(planes, indices, weights / weights.sum(2, keepdim=True))

    def by_open3d() -> tuple[Any, Any]:
        squared, indices = ml.three_nn(T(xyz)[None], T(centers)[None])
        return squared.sqrt(), indices

    def by_scipy() -> tuple[Any, Any]:
        distances, indices = cKDTree(centers).query(xyz, 3, workers=THREADS)
        return T(distances)[None].float(), T(indices)[None].int()

    yield Race(
        "three nearest, interpolated",
        lambda: ops.three_interpolate(features, *ops.three_nn(centers, xyz)),
        {"Open3D": lambda: interpolate(by_open3d), "SciPy": lambda: interpolate(by_scipy)},
        lambda got, want: close(got, want[0].T),
    )


def cells(xyz: Array) -> Iterator[Race]:
    features, size = RANDOM.normal(size=(len(xyz), 4)).astype("f"), np.full(3, VOXEL, "f")
    low, high, ends = xyz.min(0), xyz.max(0) + 1, whole(xyz)

    def same_voxels(got: Any, want: Any) -> None:
        for own, theirs in zip(got, want, strict=True):
            assert_array_equal(own, theirs)

    yield Race(
        "voxelize",
        lambda: ops.voxelize(xyz, size, low, high, max_points=32),
        {"Open3D": lambda: ml.voxelize(T(xyz), ends, T(size), T(low), T(high), 32)},
        same_voxels,
    )
    yield Race(
        "voxel pooling",
        lambda: ops.voxel_pooling(xyz, features, VOXEL, "average", "max"),
        {"Open3D": lambda: ml.voxel_pooling(T(xyz), T(features), VOXEL, "average", "max")},
        same_cells,
    )
    yield Race(
        "grid subsampling",
        lambda: ops.grid_subsample(xyz, VOXEL, features=features),
        {"Open3D": lambda: contrib.subsample(xyz, features=features, sampleDl=VOXEL)},
        same_cells,
    )


def lists(xyz: Array) -> Iterator[Race]:
    indices, splits, values = ops.fixed_radius_search(xyz, xyz, RADIUS)
    rows = T(indices), T(splits), T(values)
    yield Race(
        "inverting a list",
        lambda: ops.invert_neighbors_list(len(xyz), indices, splits),
        {"Open3D": lambda: ml.invert_neighbors_list(len(xyz), rows[0], rows[1], NOTHING)},
        same_lists,
    )
    yield Race(
        "ragged sums",
        lambda: ops.reduce_subarrays_sum(values, splits),
        {
            "Open3D": lambda: ml.reduce_subarrays_sum(rows[2], rows[1]),
            "PyTorch": lambda: torch.segment_reduce(rows[2], "sum", offsets=rows[1]),
        },
        close,
    )
    default = np.array(-1, "i4")
    yield Race(
        "ragged to dense",
        lambda: ops.ragged_to_dense(indices, splits, 16, -1),
        {"Open3D": lambda: ml.ragged_to_dense(rows[0], rows[1], 16, T(default))},
        assert_array_equal,
    )


def convolutions(xyz: Array) -> Iterator[Race]:
    indices, splits, _ = ops.fixed_radius_search(xyz, xyz, RADIUS)
    filters, features = RANDOM.normal(size=(4, 4, 4, 8, 16)).astype("f"), RANDOM.random((len(xyz), 8), "f")
    ours = filters, xyz, xyz, features, indices, splits, 2 * RADIUS
    middle, lists = (
        (torch.tensor([[2 * RADIUS]]), torch.zeros(3), T(xyz), T(features)),
        (T(indices), NOTHING, T(splits)),
    )
    yield Race(
        "continuous convolution",
        lambda: ops.continuous_conv(*ours, normalize=True),
        {"Open3D": lambda: ml.continuous_conv(T(filters), T(xyz), *middle, NOTHING, *lists, normalize=True)},
        close,
    )
    yield Race(
        "its transpose",
        lambda: ops.continuous_conv_transpose(*ours, normalize=True),
        {
            "Open3D": lambda: ml.continuous_conv_transpose(
                T(filters), T(xyz), NOTHING, *middle, *lists, *lists, normalize=True
            )
        },
        close,
    )


def boxes(xyz: Array) -> Iterator[Race]:
    """As many pairs of boxes as there are points."""
    count = round(len(xyz) ** 0.5)
    lidar = np.c_[
        xyz[RANDOM.integers(len(xyz), size=count)], RANDOM.uniform(1, 4, (count, 3)), RANDOM.normal(size=count)
    ]
    x, y, z, length, width, height, yaw = lidar.astype("f").T
    flat, solid = np.c_[x, y, length, width, yaw], np.c_[x, z, y, length, height, width, yaw]
    corners, scores = (
        np.c_[x - length / 2, y - width / 2, x + length / 2, y + width / 2, yaw],
        RANDOM.random(count, "f"),
    )
    cloud, some = open3d.utility.Vector3dVector(xyz.astype(float)), lidar[:100].astype("f")
    turn = open3d.geometry.get_rotation_matrix_from_xyz
    oriented = [
        open3d.geometry.OrientedBoundingBox(box[:3], turn([0, 0, box[6]]), box[3:6]) for box in some.astype(float)
    ]

    def near(got: Any, want: Any) -> None:  # Open3D's own are in float32
        assert np.mean(np.abs(got - want) > 2e-3) < 1e-3

    yield Race(
        "IoU from above",
        lambda: ops.iou_bev(flat, flat, convention="open3d"),
        {"Open3D": lambda: contrib.iou_bev_cpu(flat, flat)},
        near,
    )
    yield Race(
        "IoU in 3D",
        lambda: ops.iou_3d(solid, solid, convention="open3d"),
        {"Open3D": lambda: contrib.iou_3d_cpu(solid, solid)},
        near,
    )
    yield Race(
        "suppression",
        lambda: ops.nms(corners, scores, 0.1, convention="open3d"),
        {"Open3D": lambda: ml.nms(T(corners), T(scores), 0.1)},
        lambda got, want: assert_array_equal(got[0], want),
    )
    yield Race(
        "points in boxes",
        lambda: ops.points_in_boxes(xyz, some),
        {"Open3D": lambda: [box.get_point_indices_within_bounding_box(cloud) for box in oriented]},
        lambda got, want: assert_array_equal(got[0], np.concatenate(want)),
    )


def milliseconds(run: Run) -> float:
    """The median of a third of a second's runs. The pause lets the other side's threads go to sleep."""
    time.sleep(0.05)
    times: list[float] = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def report_overhead() -> None:
    model, points = sparsight.load(), sparsight.simulate()[0]
    shares = []
    for _ in range(200):
        start = time.perf_counter()
        inner = model.detect(points).ms
        shares.append(1e3 * (time.perf_counter() - start) / inner - 1)
    print(f"\nPython's overhead on detect: {statistics.median(shares):.2%}")


GROUPS = {group.__name__: group for group in (searches, pointnet, cells, lists, convolutions, boxes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--points", nargs="+", type=float, default=[1e3, 1e5, 1e7])
    args = parser.parse_args()
    for count in map(int, args.points):
        print(f"\n{f'{count} points, {THREADS} threads, ms':32}{'Sparsight':>10}{'peer':>11}")
        xyz = street(count)
        for race in (race for group in args.groups for race in GROUPS[group](xyz)):
            if count <= 100000:
                race.check(race.ours(), race.peers["Open3D"]())
            ours, (theirs, peer) = (
                milliseconds(race.ours),
                min((milliseconds(run), name) for name, run in race.peers.items()),
            )
            print(f"{race.name:32}{ours:10.3f}{theirs:11.3f}  {peer:8}{theirs / ours:7.1f}x", flush=True)
    report_overhead()


if __name__ == "__main__":
    main()
