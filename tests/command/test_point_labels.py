"""eval on labels of points."""

import json

import numpy as np
import pytest
from harness import attempt, refused, run


def save(path, ids):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".label":
        np.asarray(ids, "<u4").tofile(path)
    else:
        np.savetxt(path, np.c_[np.zeros((len(ids), 3)), ids], "%d", ",", header="x,y,z,Label", comments="")
    return path


def score(labels, results, *options):
    return json.loads(run("eval", "--format", "json", "--labels", labels, "--results", results, *options))


def test_iou_equals_a_count_over_all_scans(tmp_path):
    truth, guess = np.random.default_rng(0).integers(-1, 5, (2, 3, 400))
    for scan in range(3):
        save(tmp_path / f"labels/{scan}.csv", truth[scan])
        save(tmp_path / f"results/{scan or 'other'}.csv", guess[scan])
    guess[0] = -1
    got = score(tmp_path / "labels", tmp_path / "results")
    want = [
        100 * ((truth == c) & (guess == c)).sum() / ((truth == c) | (guess == c) & (truth >= 0)).sum() for c in range(5)
    ]
    assert [row["iou"] for row in got["classes"].values()] == pytest.approx(want, abs=1e-3)
    assert (got["mean_iou"], got["ignored"]) == (pytest.approx(np.mean(want), abs=1e-3), (truth < 0).sum())
    notes = attempt("eval", "--labels", tmp_path / "labels", "--results", tmp_path / "results").stderr
    assert "1 of 3 labelled scans have no results" in notes
    assert "1 scans without labels" in notes


def test_semantickitti_folds_its_classes_and_leaves_out_outliers(tmp_path):
    truth = save(tmp_path / "truth.label", [10 | 7 << 16, 252, 60, 40, 1, 0, 13])
    guess = save(tmp_path / "guess.label", [10, 10, 40, 0, 10, 40, 20])
    got = score(truth, guess)
    assert {name: row["iou"] for name, row in got["classes"].items()} == {"car": 100, "other-vehicle": 100, "road": 50}
    assert (got["points"], got["ignored"], got["accuracy"]) == (5, 2, 80)
    assert score(truth, guess, "--preset", "none")["classes"]["252"]["iou"] == 0
    assert "Mean IoU 83.33" in run("eval", "--labels", truth, "--results", guess)


def test_labels_that_do_not_fit_are_refused(tmp_path):
    truth = save(tmp_path / "truth.label", [10, 40])
    refused("eval", "--labels", truth, "--results", save(tmp_path / "a.label", [10]), naming=["a.label", "1 points"])
    refused("eval", "--labels", truth, "--results", save(tmp_path / "b.label", [3, 4]), naming="--preset none")
    (tmp_path / "c.label").write_bytes(bytes(7))
    refused("eval", "--labels", truth, "--results", tmp_path / "c.label", naming="cut off")
