"""Each command when memory or the disk runs out, when it is killed, and when nobody reads its output."""

import itertools
import os
import re
import resource
import signal
import subprocess

import bags
import furniture
import point_files
import pytest
from harness import BUILD, ENVIRONMENT, Case, attempt, run
from test_classify import Shape

# Under the sanitizers each run takes several times as long. STARVE_STEP=1 fails every allocation there too.
STEP = int(os.environ.get("STARVE_STEP", 4 if BUILD.name == "sanitize" else 1))
OLD = b"an older file"


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """Commands by the name of the file that each writes, which is their last argument."""
    folder = tmp_path_factory.mktemp("inputs")
    case, shape = Case(folder), Shape(folder)
    points, model, classifier = point_files.named(case.points), folder / "net.safetensors", shape.classifier()
    run("import", *case.args, "--out", model)
    point_files.save_pcd(folder / "a.pcd", points, "binary_compressed")
    point_files.save_ply(folder / "a.ply", points, "ascii")
    bags.save_mcap(folder / "a.mcap", [points])
    furniture.save_off(folder / "a.off", *furniture.mesh("bed"))
    return {
        "imported.safetensors": ("import", *case.args, "--out"),
        "caffe.safetensors": ("import", *classifier, "--config", shape.config, "--out"),
        "boxes.csv": ("detect", "--model", model, folder / "a.mcap", "--out"),
        "classes.jsonl": ("classify", *classifier, shape.tree, "--out"),
        "from_pcd.ply": ("convert", folder / "a.pcd"),
        "from_ply.npy": ("convert", folder / "a.ply"),
        "from_text.pcd": ("convert", shape.cloud),
        "mesh.octree": ("octree", "build", "--depth", 3, folder / "a.off", "--out"),
        "merged.octree": ("octree", "merge", shape.tree, shape.tree, "--out"),
        "street.bin": ("simulate", "--beams", 1, "--out"),
    }


NAMES = "imported.safetensors caffe.safetensors boxes.csv classes.jsonl from_pcd.ply from_ply.npy from_text.pcd"
each_job = pytest.mark.parametrize("name", [*NAMES.split(), "mesh.octree", "merged.octree", "street.bin"])


def content(path):
    """Without the times in results."""
    return re.sub(rb'"ms": ?[0-9.]+', b"", path.read_bytes())


@each_job
def test_a_failed_allocation_gives_an_error_or_the_whole_result(jobs, name, tmp_path):
    out, refusals = tmp_path / name, 0
    run(*jobs[name], out)
    whole = content(out)
    for turn in itertools.count(1, STEP):
        out.write_bytes(OLD)
        command = [BUILD / "sparsight_starved", *map(str, jobs[name]), out]
        done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT | {"STARVE": str(turn)})
        assert done.returncode in (0, 1), (turn, done.stderr)
        assert content(out) in ((OLD, whole) if done.returncode else (whole,)), (turn, done.stderr)
        assert done.returncode == 0 or "memory" in done.stderr, (turn, done.stderr)
        refusals += done.returncode
        if "(starved)" not in done.stderr:
            break
    assert refusals > 0


@each_job
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_write_that_is_cut_short_leaves_the_old_file(jobs, name, is_killed, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (out := tmp_path / name).write_bytes(OLD)
    done = attempt(*jobs[name], out, preexec_fn=limit_files)
    assert done.returncode == (-signal.SIGXFSZ if is_killed else 1)
    assert is_killed or "cannot write" in done.stderr
    assert out.read_bytes() == OLD
    run(*jobs[name], out)
    assert out.read_bytes() != OLD
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_the_run_and_leaves_the_old_picture(case, handler):
    (plot := case.folder / "a.html").write_bytes(OLD)
    reader, writer = os.pipe()
    os.close(reader)
    arguments = "detect", *case.args, "--plot", plot, *[case.scan] * 20
    done = attempt(*arguments, stdout=writer, preexec_fn=lambda: signal.signal(signal.SIGPIPE, handler))
    assert done.returncode == (1 if handler == signal.SIG_IGN else -signal.SIGPIPE)
    assert plot.read_bytes() == OLD


@pytest.mark.parametrize("command", ["info", "detect", "--help"])
def test_a_full_standard_output_is_an_error(case, command):
    with open("/dev/full", "w") as full:
        done = attempt(command, *(case.args if command == "detect" else ()), case.scan, stdout=full)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
