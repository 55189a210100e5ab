"""Detecting in a fleet's recordings on Ray Data. It needs `pip install "sparsight[ray]"`."""

import hashlib
import json
import os
import pathlib
import uuid
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import ray

from . import _core
from ._arrays import Array, Path, encoded
from .detection import Boxes
from .files import Frame
from .model import Model, load

NUMBERS = "score", "x", "y", "z", "length", "width", "height", "yaw", "pitch", "roll", "vx", "vy"
ORIGIN = {"source": pa.string(), "frame": pa.int64(), "stamp_ns": pa.int64(), "frame_id": pa.string()}
SCHEMA = pa.schema(ORIGIN | {"label": pa.string()} | dict.fromkeys(NUMBERS, pa.float64()) | {"error": pa.string()})
CHUNK_FILES, CHUNK_BYTES = 64, 128 << 20
MODEL, SETTINGS = "_model.safetensors", "_settings.json"  # Parquet's readers pass over such names


class Summary(NamedTuple):
    """Of files."""

    done: int
    failed: int
    skipped: int


def printable(text: str) -> str:
    """Parquet holds UTF-8, and a path may not be."""
    return os.fsencode(text).decode(errors="backslashreplace")


def rows_of(source: str, frame: Frame, boxes: Boxes) -> Any:
    """A frame without boxes gets one row without a label, so that it can be told from a missing one."""
    count = max(len(boxes), 1)
    origin = source, frame.index, None if frame.topic is None else frame.stamp_ns, frame.frame_id
    columns: list[Any] = [[value] * count for value in origin]
    if len(boxes):
        columns += [boxes.labels, boxes.scores, *boxes.centers.T, *boxes.sizes.T, boxes.yaws, *boxes.tilts.T]
        columns += [] if boxes.velocities is None else list(boxes.velocities.T)
    return pa.table(columns + [[None] * count] * (len(SCHEMA) - len(columns)), schema=SCHEMA)


def part_name(kind: str, sources: Iterable[str]) -> str:
    return f"{kind}-{hashlib.sha256(json.dumps(list(sources)).encode()).hexdigest()[:24]}.parquet"


def write_part(path: pathlib.Path, tables: list[Any]) -> None:
    """A task that runs again writes the same name, so nothing is doubled."""
    partial = path.with_name(f"_{uuid.uuid4().hex}.partial")
    with partial.open("wb") as file:
        pq.write_table(pa.concat_tables(tables).combine_chunks(), file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


class Worker:
    def __init__(self, out: pathlib.Path, run: dict[str, Any], options: dict[str, Any]) -> None:
        self.out, self.options = out, options
        self.model = Model(_core.model_import(encoded(out / MODEL), None, None, None), **run)

    def detect(self, path: str) -> tuple[list[Any], bool]:
        """Also gives whether it failed. The frames before a failure are kept."""
        tables, source = [], printable(path)
        try:
            for frame, boxes in self.model.detect_frames(path, **self.options):
                tables.append(rows_of(source, frame, boxes))
        except (OSError, ValueError) as error:
            return [*tables, pa.Table.from_pylist([{"source": source, "error": str(error)}], SCHEMA)], True
        return tables or [pa.Table.from_pylist([{"source": source}], SCHEMA)], False

    def __call__(self, batch: dict[str, Array]) -> dict[str, Array]:
        failures = []
        for paths in map(json.loads, batch["paths"]):
            good, bad = [], {}
            for path in paths:
                tables, has_failed = self.detect(path)
                if has_failed:
                    bad[path] = tables
                else:
                    good += tables
            for path, tables in bad.items():
                write_part(self.out / part_name("failed", [path]), tables)
            name = self.out / part_name("boxes", paths)
            if good:
                write_part(name, good)
            for path in paths:  # of an earlier attempt
                if path not in bad:
                    (self.out / part_name("failed", [path])).unlink(missing_ok=True)
            failures.append(len(bad))
        return {"failed": np.array(failures)}


def chunks_of(paths: Sequence[str], workers: int) -> list[list[str]]:
    chunks: list[list[str]] = []
    size, most = 0, min(CHUNK_FILES, -(-len(paths) // (4 * workers)))
    for path in paths:
        if not chunks or len(chunks[-1]) == most or size >= CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(path)
        size += os.path.getsize(path) if os.path.isfile(path) else CHUNK_BYTES
    return chunks


def claim(out: pathlib.Path, model: Model, settings: dict[str, Any]) -> None:
    """Puts the model where the workers find it, and keeps results of different settings apart."""
    out.mkdir(parents=True, exist_ok=True)
    candidate = out / f"_{uuid.uuid4().hex}.partial"
    model.save(candidate)
    settings = settings | {"model": hashlib.sha256(candidate.read_bytes()).hexdigest()}
    text = json.dumps(settings, sort_keys=True, default=plain)
    if any(out.glob("*.parquet")) and not ((out / SETTINGS).exists() and (out / SETTINGS).read_text() == text):
        candidate.unlink()
        raise ValueError(f"{out}: holds results of another model or other options; choose a new folder")
    candidate.replace(out / MODEL)
    candidate.write_text(text)
    candidate.replace(out / SETTINGS)


def plain(value: Any) -> Any:
    return value._bytes.hex() if hasattr(value, "_bytes") else np.asarray(value).tolist()


def keep_current(part: pathlib.Path, paths: dict[str, str]) -> set[str]:
    """Drops the rows of those `paths` that have changed since the part was written, and gives the sources that stay."""
    sources, written = set(pc.unique(pq.read_table(part, columns=["source"])["source"]).to_pylist()), part.stat()
    present = (source for source in sources & paths.keys() if os.path.exists(paths[source]))
    stale = {source for source in present if os.stat(paths[source]).st_ctime_ns > written.st_mtime_ns}
    if stale == sources:
        part.unlink()
    elif stale:
        write_part(part, [pq.read_table(part).filter(~pc.field("source").isin(stale))])
        os.utime(part, ns=(written.st_atime_ns, written.st_mtime_ns))
    return sources - stale


def list_files(path: Path) -> Sequence[str]:
    """What is missing stays in the list, and becomes an error row."""
    absolute = os.path.realpath(path)
    return list(_core.list_inputs(encoded(absolute))) if os.path.isdir(absolute) else [absolute]


def detect(
    inputs: Path | Iterable[Path],
    out: Path,
    model: Path | Sequence[Path] | None = None,
    config: Path | None = None,
    preset: str | None = None,
    *,
    workers: int | None = None,
    threads: int = 1,
    precision: Any = "fp32",
    **options: Any,
) -> Summary:
    """Writes the boxes of files, folders and recordings as Parquet files into the folder `out`.

    All machines must see the same paths. A rerun takes only the files that are new, have changed or have failed.
    `threads` is for each worker, and the further options are those of `Model.detect_frames`.
    """
    folder = pathlib.Path(out).resolve()
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    paths = list(dict.fromkeys(file for path in given for file in list_files(path)))
    loaded = load(model, config, preset, precision=precision, threads=threads)
    loaded.detect(Frame({}), **{name: value for name, value in options.items() if name != "topic"})  # checks them
    claim(folder, loaded, options | {"precision": precision})
    by_source = {printable(path): path for path in paths}
    finished = {source for part in list(folder.glob("boxes-*.parquet")) for source in keep_current(part, by_source)}
    left = [path for path in paths if printable(path) not in finished]
    for path in paths:
        (folder / part_name("failed", [path])).unlink(missing_ok=True)
    failed = 0
    if left:
        if not ray.is_initialized():
            ray.init()
        workers = workers or max(int(ray.cluster_resources().get("CPU", 1)) // max(threads, 1), 1)
        chunks = [{"paths": json.dumps(chunk)} for chunk in chunks_of(left, workers)]
        results = ray.data.from_items(chunks, override_num_blocks=len(chunks)).map_batches(
            Worker,
            batch_size=1,
            fn_constructor_args=(folder, {"precision": precision, "threads": threads}, options),
            compute=ray.data.ActorPoolStrategy(size=min(workers, len(chunks))),
            num_cpus=max(threads, 1),
        )
        failed = sum(row["failed"] for row in results.take_all())
    for partial in folder.glob("_*.partial"):  # of workers that died
        partial.unlink(missing_ok=True)
    return Summary(len(left) - int(failed), int(failed), len(paths) - len(left))
