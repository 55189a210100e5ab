"""The other detectors, the ONNX importer and the public operators, each beside its rival: with the same threads."""

import argparse
import ctypes as c
import itertools
import json
import math
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import peers
import seeded
import sparsight
from detect import Case, make_parser
from measure import SHARED, SPARSIGHT, in_precision, measure, median_ms
from peers import Array
from safetensors.numpy import save_file

Timer = Callable[[], float]
ENCODER = "vfe.pfn_layers.0"
CANDIDATES_PER_TASK = 80
SHUFFLED_BYTES, SHUFFLED_SIDE = 2 << 20, 28


def alternate(rounds: int, *timers: Timer) -> list[float]:
    """Each timer's median. They take turns, so that a busy spell of the machine falls on all of them."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def timer_of(case: Case, threads: int) -> Timer:
    def timer() -> float:
        case.run(threads, {})
        return Case(case.name, case.model, case.scans, runs=case.runs[-1:]).ms()

    return timer


def peer_timer(name: str, model: Path, given: Array, expected: Array, folder: Path, *options: object) -> Timer:
    """The peer also checks its output against ours."""
    files = folder / "given.npy", folder / "expected.npy"
    np.save(files[0], given)
    np.save(files[1], expected)
    return lambda: float(measure(sys.executable, peers.__file__, name, model, *files, *options).stdout.split()[-1])


def report(name: str, ms: float, remark: str = "") -> None:
    print(f"  {name:44}{ms:9.2f} ms  {remark}".rstrip())


def verdict(figure: str, target: str, is_met: bool) -> str:
    return f"{figure}; target {target}: {'met' if is_met else 'MISSED'}"


def ratio(theirs: float, ours: float, target: int) -> str:
    return verdict(f"{theirs / ours:.2f}x", f"{target}x", theirs >= target * ours)


def with_boxes(case: Case) -> str:
    counts = [len(json.loads(line)["boxes"]) for line in case.runs[0].stdout.splitlines()[1:]]
    return f"{case.name}, {statistics.mean(counts):.1f} boxes"


def imported(folder: Path, source: Path | dict[str, Array], *options: object) -> Path:
    if isinstance(source, dict):
        save_file({name: np.ascontiguousarray(value) for name, value in source.items()}, folder / "state.safetensors")
        source = folder / "state.safetensors"
    measure(SPARSIGHT, "import", "--model", source, *options, "--out", folder / "model.safetensors")
    return folder / "model.safetensors"


def dumped(model: Path, scan: Path, stages: list[str], *options: object) -> list[Array]:
    with tempfile.TemporaryDirectory() as folder:
        measure(SPARSIGHT, "detect", "--model", model, *options, "--dump", folder, scan)
        return [np.load(f"{folder}/{stage}.npy") for stage in stages]


def scans_of(args: argparse.Namespace) -> list[Path]:
    return sorted(args.scans.glob("*.bin")) or sys.exit(f"{args.scans} has no scans; give --scans DIR")


def write_encoder(weights: dict[str, Array], path: Path) -> None:
    import onnx

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        encoder (float[40000, 32, 10] points) => (float[40000, 64] pillars) {
            linear = MatMul(points, matrix)
            turned = Transpose<perm = [0, 2, 1]>(linear)
            normal = BatchNormalization<epsilon = 0.001>(turned, weight, bias, running_mean, running_var)
            active = Relu(normal)
            pillars = ReduceMax<axes = [2], keepdims = 0>(active)
        }""")
    constants = {name.split(".")[-1]: value for name, value in weights.items() if name.startswith(f"{ENCODER}.norm")}
    constants["matrix"] = weights[f"{ENCODER}.linear.weight"].T
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(graph, path)


def race_onnx(args: argparse.Namespace, folder: Path) -> None:
    """PointPillars, from points to boxes"""
    model, scans = imported(folder, args.model, "--config", args.config), scans_of(args)
    write_encoder(peers.read_model(model)[1], folder / "pfe.onnx")
    peers.write_onnx(model, (1, 64, 496, 432), folder / "rpn.onnx")
    options = "--model", folder / "rpn.onnx", "--preset", "nvidia-pointpillars"
    cases = Case("checkpoint", model, scans), Case("ONNX pair", folder / "pfe.onnx", scans, options)
    base, ours = alternate(args.rounds, *(timer_of(case, args.threads) for case in cases))
    report(with_boxes(cases[0]), base)
    report(with_boxes(cases[1]), ours, verdict(f"{ours / base - 1:+.1%}", "within 5%", ours <= 1.05 * base))


def let_few_pass(bias: Array, logits: Array) -> None:
    """Moves a head's bias so that only its highest cells pass the score of 0.1."""
    bias += math.log(0.1 / 0.9) - np.sort(logits, axis=None)[-CANDIDATES_PER_TASK]


def race_centerpoint(args: argparse.Namespace, folder: Path) -> None:
    """CenterPoint with seeded weights, on one nuScenes sweep"""
    weights, preset, single = seeded.centerpoint(), ("--preset", "mmdet3d-centerpoint"), ("--sweeps", 1)
    heatmaps = [name.removesuffix(".bias") for name in weights if name.endswith("heatmap.1.bias")]
    canvas, *maps = dumped(imported(folder, weights, *preset), args.nuscenes, ["pts_voxel_encoder", *heatmaps], *single)
    for name, logits in zip(heatmaps, maps, strict=True):
        let_few_pass(weights[f"{name}.bias"], logits)
    model, expected = imported(folder, weights, *preset), maps[0] + weights[f"{heatmaps[0]}.bias"][:, None, None]
    peers.write_onnx(model, canvas.shape, model.with_suffix(".onnx"))
    for precision in args.precisions:
        case = Case(f"Sparsight, {precision}", model, [args.nuscenes], single, count=9).in_precision(precision)
        options = args.threads, "--repeats", 5, "--precision", precision
        peer = peer_timer("OpenVINO", model, canvas, expected, folder, *options)
        theirs, ours = alternate(args.rounds, peer, timer_of(case, args.threads))
        report(f"OpenVINO, {precision}, the network alone", theirs)
        report(with_boxes(case), ours, ratio(theirs, ours, 3 if precision == "fp32" else 2))


def race_second(args: argparse.Namespace, folder: Path) -> None:
    """SECOND's sparse backbone with seeded weights, on one KITTI scan; our time includes the cold run"""
    weights, config, scan = seeded.second(), ("--config", args.second_config), scans_of(args)[0]
    stages = ["voxels", "backbone_3d.conv_out.2", "dense_head.conv_cls"]
    voxels, output, logits = dumped(imported(folder, weights, *config), scan, stages)
    let_few_pass(weights["dense_head.conv_cls.bias"], logits)
    # On one thread spconv agrees to 1e-8. On several, its results vary from run to run.
    model, options = imported(folder, weights, *config), (args.threads, "--repeats", 3, "--tolerance", 1e-3)
    cases = [Case(f"Sparsight, {name}", model, [scan], count=11).in_precision(name) for name in args.precisions]
    peer = peer_timer("spconv", model, voxels, output[:, 3:].mean(0), folder, *options)
    theirs, *wholes = alternate(args.rounds, peer, *(timer_of(case, args.threads) for case in cases))
    report(f"spconv, {len(voxels)} voxels; it has only fp32", theirs)
    for case, whole in zip(cases, wholes, strict=True):
        ours = case.stages(lambda _, name: name.split(".")[0])["backbone_3d"]
        report(case.name, ours, f"{ratio(theirs, ours, 5)}; {whole:.1f} ms from points to boxes")


def as_second_car(weights: dict[str, Array]) -> dict[str, Array]:
    """OpenPCDet's PointPillars under second.pytorch's names, with its anchors for cars alone."""
    linear, rows = weights[f"{ENCODER}.linear.weight"], {"cls": [0, 3], "box": range(14), "dir_cls": range(4)}
    linear[:, 2] += linear[:, 9]  # second.pytorch has no height above the pillar's centre, which is z + 1
    weights[f"{ENCODER}.norm.running_mean"] -= linear[:, 9]
    weights[f"{ENCODER}.linear.weight"] = linear[:, :9]
    renamed = {}
    for name, value in weights.items():
        if head := re.match(r"dense_head\.conv_(\w+)", name):
            value = value[list(rows[head[1]])]
        name = re.sub(
            r"backbone_2d\.(de)?blocks\.(\d)", lambda m: f"rpn.{'deconv' if m[1] else 'block'}{int(m[2]) + 1}", name
        )
        renamed[name.replace("dense_head", "rpn").replace("vfe", "voxel_feature_extractor")] = value
    return renamed


def race_mask(args: argparse.Namespace, folder: Path) -> None:
    """The anchor mask on KITTI's grid"""
    weights = as_second_car(peers.read_model(imported(folder, args.model, "--config", args.config))[1])
    cases = []
    for name, change in ("without", "anchor_mask: null"), ("with", ""):
        (config := folder / f"{name}.yaml").write_text(f"preset: second-car\n{change}\n")
        model = imported(folder, weights, "--config", config).rename(folder / f"{name}.safetensors")
        cases.append(Case(f"from points, {name} it", model, scans_of(args)))
    plain, masked = alternate(args.rounds, *(timer_of(case, args.threads) for case in cases))
    stage = cases[1].stages(lambda op, _: op)["anchor_mask"]
    report("its own stage", stage, verdict(f"{1e3 * stage:.0f} us", "under 0.3 ms", stage < 0.3))
    report(with_boxes(cases[0]), plain)
    report(with_boxes(cases[1]), masked, f"saves {plain - masked:.2f} ms, {1 - masked / plain:.1%}")


def shuffle_share(layout: str, size: int, groups: int, width: int, rounds: int) -> float:
    """The shuffle's speed as a share of memcpy's, between the same two buffers."""
    axis, shape = layout.index("C"), [0, SHUFFLED_SIDE, SHUFFLED_SIDE]
    shape[0] = max(1, round(SHUFFLED_BYTES / (size * groups * width * SHUFFLED_SIDE**2)))
    shape.insert(axis, groups * width)
    source = np.random.default_rng(0).integers(0, 256, shape, f"u{size}")
    result = np.empty_like(source)
    shuffle = partial(sparsight._core.channel_shuffle, result, source, groups, layout == "NHWC", 1)
    shuffle()
    np.testing.assert_array_equal(result, source.take(np.arange(groups * width).reshape(groups, -1).T.ravel(), axis))
    copy = partial(c.memmove, result.ctypes.data, source.ctypes.data, source.nbytes)
    theirs, ours = alternate(rounds, partial(median_ms, copy, 15), partial(median_ms, shuffle, 15))
    return theirs / ours


def race_shuffle(args: argparse.Namespace, _: Path) -> None:
    """Channel shuffle of about 2 MB on one thread, as a share of memcpy's speed"""
    splits = list(itertools.product((2, 3, 4, 8), (41, 49, 58)))
    print(f"  {'groups x channels':18}" + "".join(f"{f'{groups}x{width}':>6}" for groups, width in splits))
    for layout in "NCHW", "NHWC":
        shares = []
        for size in 1, 2, 4, 8:
            row = [shuffle_share(layout, size, *split, args.rounds) for split in splits]
            print(f"  {f'{layout}, {8 * size} bits':18}" + "".join(f"{share:6.0%}" for share in row))
            shares += row
        figure = f"{layout}: median {statistics.median(shares):.0%}, lowest {min(shares):.0%}"
        print("  " + verdict(figure, "70%", min(shares) >= 0.7))


def race_shufflenet(args: argparse.Namespace, folder: Path) -> None:
    """ShuffleNet; in fp32, the peers' outputs equal ours within 1e-4"""
    image, repeats = np.random.default_rng(0).random((1, 3, 352, 352), np.float32), 100
    model = Path(shutil.copy(args.shufflenet, folder))
    inputs = dict.fromkeys(sparsight.Graph.from_onnx(model).inputs, image)
    for precision in args.precisions:
        load = partial(sparsight.load, model, threads=args.threads)
        run = partial(
            sparsight.Graph(in_precision(load, precision, lambda m: sparsight.Graph(m).run(inputs))).run, inputs
        )
        names = [name for name in peers.RIVALS[precision] if name != "PyTorch"]
        options = args.threads, "--repeats", repeats, "--tolerance", 1e-4, "--precision", precision
        timers = [peer_timer(name, model, image, run()[0], folder, *options) for name in names]
        *theirs, ours = alternate(args.rounds, *timers, partial(median_ms, run, repeats))
        for name, ms in zip(names, theirs, strict=True):
            report(f"{name}, {precision}", ms)
        report(f"Sparsight, {precision}", ours, ratio(min(theirs), ours, 1))


ROWS = {
    "onnx": race_onnx,
    "centerpoint": race_centerpoint,
    "second": race_second,
    "mask": race_mask,
    "shuffle": race_shuffle,
    "shufflenet": race_shufflenet,
}


def main() -> None:
    parser = make_parser(__doc__, rounds=3)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--second-config", type=Path, default=SHARED / "pointpillars/cfgs/kitti_models/second.yaml")
    parser.add_argument("--nuscenes", type=Path, default=SHARED / "scans/nuscenes.pcd.bin")
    parser.add_argument("--shufflenet", type=Path, default=SHARED / "onnx/shufflenet_fastestdet.onnx")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    print(f"{args.threads} threads; medians of {args.rounds} rounds")
    for name in args.rows or ROWS:
        print(f"\n{ROWS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            ROWS[name](args, Path(folder))


if __name__ == "__main__":
    main()
