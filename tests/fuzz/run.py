"""Fuzzes each parser, from the files that the command's tests write. Fails if it finds a fault."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

POINTS = {
    "clouds": ".pcd .ply .las .npy .xyz .xyzn .pts .csv .points .txt",
    "meshes": ".off .obj .stl",
    "recordings": ".mcap .cdr .db3",
    "octrees": ".octree",
}
MODELS = {
    "pickle": ".pth .pt",
    "configs": ".yaml .py",
    "onnx": ".onnx",
    "caffe": ".caffemodel",
    "models": ".safetensors",
}
ENDINGS = POINTS | MODELS
NAME_BYTES, LARGEST_POINTS, LARGEST_MODEL = 24, 20_000, 150_000


def partner_of(seed, folder):
    """Copies it, and gives its name."""
    wanted = ".pth .caffemodel" if seed.suffix in MODELS["configs"].split() else MODELS["configs"]
    for other in sorted(seed.parent.iterdir()):
        if other.suffix in wanted.split() and other.is_file() and other.stat().st_size < 10 * LARGEST_MODEL:
            name = hashlib.sha256(other.read_bytes()).hexdigest()[:12] + other.suffix
            (folder / "partners" / f"_{name}").write_bytes(other.read_bytes())
            return name
    return "none"


def gather_seeds(parser, folder, written):
    (folder / parser).mkdir(exist_ok=True)
    largest = LARGEST_MODEL if parser in MODELS else LARGEST_POINTS
    for seed in sorted(written.rglob("*")):
        if seed.suffix in ENDINGS[parser].split() and seed.is_file() and seed.stat().st_size < largest:
            names = seed.suffix, partner_of(seed, folder) if parser in MODELS else ""
            data = b"".join(name.encode().ljust(NAME_BYTES, b"\0") for name in names) + seed.read_bytes()
            (folder / parser / hashlib.sha1(data).hexdigest()).write_bytes(data)


def fuzz(parser, args):
    gather_seeds(parser, args.folder, args.written)
    limits = f"-max_total_time={args.seconds}", "-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=65536"
    with (log := args.folder / f"{parser}.log").open("w") as output:
        command = "./fuzz", parser, "-seed=1", f"-artifact_prefix={parser}-", "-print_final_stats=1", *limits
        command = ("./mutate", parser, str(args.mutations)) if args.mutations else command
        environment = os.environ | {"ASAN_OPTIONS": "allocator_may_return_null=1"}
        status = subprocess.run(command, cwd=args.folder, stderr=output, env=environment).returncode
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    print(f"{parser}: {''.join(runs)} runs, {f'a fault; see {log}' if status else 'no fault'}", flush=True)
    return status == 0


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path, help="with the fuzzer")
    options.add_argument("written", type=Path, help="the folder in which the tests left their files")
    options.add_argument("--mutations", type=int, help="so many for each parser, without libFuzzer")
    options.add_argument("--seconds", type=int, default=600, help="for each parser")
    options.add_argument("--parsers", nargs="+", choices=ENDINGS, default=ENDINGS)
    args = options.parse_args()
    (args.folder / "partners").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(lambda parser: fuzz(parser, args), args.parsers))))


if __name__ == "__main__":
    main()
