"""Average precision, on cases whose figures follow from its definition and on KITTI's validation split."""

import json
import tarfile

import numpy as np
import pytest
from harness import attempt, refused, run


def save(folder, scenes):
    folder.mkdir(exist_ok=True)
    for name, lines in scenes.items():
        (folder / f"{name}.txt").write_text("".join(line + "\n" for line in lines))
    return folder


def evaluate(tmp_path, labels, results, *options):
    folders = "--labels", save(tmp_path / "labels", labels), "--results", save(tmp_path / "results", results)
    return json.loads(run("eval", *folders, "--format", "json", *options))


def kitti(label="Car", place=0, score="", pixels=50, occlusion=0, lift=0):
    image_box = f"{100 * place} 0 {100 * place + 60} {pixels}"
    return f"{label} 0 {occlusion} 0 {image_box} 1.5 1.6 4 {10 * place} {1 - lift} 20 0.3 {score}"


def lidar(label="Car", x=0.0, score="", yaw=0.0):
    return f"{x} 5 0 4 2 1.5 {yaw} {label} {score}"


def each(make, count=80):
    return {f"{index:03}": make(index, 0.9 - index / 1000) for index in range(count)}


def test_labels_without_a_result_file_count_as_missed(tmp_path):
    labels = each(lambda i, score: [kitti()])
    report = evaluate(
        tmp_path, labels, each(lambda i, score: [kitti(score=score)], 40) | {"unlabelled": [kitti(score=1)]}
    )
    assert report["Car"]["3d"] == {"r11": [54.545] * 3, "r40": [50] * 3}
    assert report["Cyclist"]["2d"]["r40"] == [0] * 3
    done = attempt("eval", "--labels", tmp_path / "labels", "--results", tmp_path / "results")
    assert "40 of 80 labelled scans have no results" in done.stderr
    assert "1 scans without labels" in done.stderr
    assert "Car 3d 0.70 50.00 50.00 50.00 54.55 54.55 54.55" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("label", "result", "precisions"),
    [
        (None, kitti(place=2, score=1), {"2d": [50] * 3, "3d": [50] * 3}),
        (kitti("Van", 2), kitti(place=2, score=1), {"2d": [100] * 3, "3d": [100] * 3}),
        (kitti("Truck", 2), kitti(place=2, score=1), {"3d": [50] * 3}),
        (kitti("DontCare", 2), kitti(place=2, score=1), {"2d": [100] * 3, "bev": [50] * 3}),
        (None, kitti(place=2, score=1, pixels=30), {"3d": [100, 50, 50]}),
        (kitti(place=2, occlusion=2), None, {"3d": [100, 100, 50]}),
        (kitti(place=2), kitti(place=2, score=0.1, lift=0.5), {"bev": [100] * 3, "3d": [50] * 3}),
    ],
)
def test_kittis_rules_on_one_more_object_in_each_scene(tmp_path, label, result, precisions):
    labels = each(lambda i, score: [kitti(), *filter(None, [label])])
    report = evaluate(tmp_path, labels, each(lambda i, score: [kitti(score=score), *filter(None, [result])]))
    for metric, want in precisions.items():
        assert report["Car"][metric]["r40"] == want


def test_own_labels_in_the_lidars_frame(tmp_path):
    labels = each(lambda i, score: ["x y z dx dy dz heading class", lidar(), "", lidar("Post", 30).replace(" ", ",")])
    results = each(
        lambda i, score: [lidar("car", 0.8, score), lidar("Post", 30.8, score, np.pi)]
    )  # both overlap by 2/3
    report = evaluate(tmp_path, labels, results)
    assert report == {
        name: {metric: {"r11": [ap], "r40": [ap]} for metric in ("bev", "3d")}
        for name, ap in (("Car", 0), ("Post", 100))
    }
    report = evaluate(tmp_path, labels, results, "--iou", "0.6,post=0.7")
    assert (report["Car"]["3d"]["r40"], report["Post"]["3d"]["r40"]) == ([100], [0])


def test_a_detectors_own_boxes_score_perfectly_from_either_result_format(case):
    scans = [case.save_scan(f"{index}.bin", case.points) for index in range(45)]
    run("detect", *case.args, "--format", "lidar", "--out", case.folder / "labels", *scans)
    run("detect", *case.args, "--out", case.folder / "boxes.jsonl", *reversed(scans))
    for results in ("labels", "boxes.jsonl"):
        report = json.loads(
            run("eval", "--labels", case.folder / "labels", "--results", case.folder / results, "--format", "json")
        )
        assert {name: figures["3d"]["r40"] for name, figures in report.items()} == {
            box["label"]: [100] for box in case.expected
        }


@pytest.mark.parametrize(
    ("label", "result", "cause"),
    [
        (kitti(), kitti(), "results/a.txt: line 1: has no score"),
        (kitti() + "\nCar 0 0", kitti(score=1), "labels/a.txt: line 2"),
        (kitti().replace("1.6", "wide"), kitti(score=1), "labels/a.txt: line 1"),
        (kitti(), lidar(score=1), "is in the LiDAR's frame"),
        (kitti(pixels=0), kitti(score=1), "no image boxes"),
        ("", "", "no .txt file with labels"),
        (kitti(), "Car -1", "results/a.txt: line 1"),
        ("x y z width length height yaw class\n" + lidar(), "", "expected the order"),
        (",x,y,z,l,w,h,yaw,class\n0,1,2,3,4,2,1,0.3,7", "", "expected the order"),
        (lidar().replace(" 4 ", " -4 "), "", "negative size"),
    ],
)
def test_bad_labels_and_results(tmp_path, label, result, cause):
    folders = (
        "--labels",
        save(tmp_path / "labels", {"a": [label]}),
        "--results",
        save(tmp_path / "results", {"a": [result]}),
    )
    refused("eval", *folders, naming=cause)


def test_kittis_validation_split_gives_openpcdets_figures(shared, tmp_path):
    with tarfile.open(shared / "kitti/eval/val.tar.xz") as archive:
        archive.extractall(tmp_path)
    got = json.loads(
        run("eval", "--labels", tmp_path / "labels", "--results", tmp_path / "results", "--format", "json")
    )
    for name, metrics in json.loads((shared / "kitti/eval/expected.json").read_text()).items():
        for metric, figures in metrics.items():
            assert got[name][metric] == {key: pytest.approx(values, abs=0.002) for key, values in figures.items()}


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_labels_from_a_spreadsheet(tmp_path, separator):
    line = separator.join(["0", "5", "0", "4", "2", "1.5", "0", "pickup truck", "", ""])
    results = each(lambda i, score: [lidar("pickup_truck", score=score), lidar("Car", score=score)])
    report = evaluate(tmp_path, each(lambda i, score: ["Scene 12 frame 3"] * (i % 2) + [line]), results)
    assert report == {"pickup_truck": {metric: {"r11": [100], "r40": [100]} for metric in ("bev", "3d")}}
    assert "class Car" in attempt("eval", "--labels", tmp_path / "labels", "--results", tmp_path / "results").stderr


def test_further_kitti_classes_are_scored_if_the_detector_has_them(tmp_path):
    labels = each(lambda i, score: [kitti("Truck"), kitti("Tram", 2)])
    report = evaluate(tmp_path, labels, each(lambda i, score: [kitti("Truck", score=score)]))
    assert list(report) == ["Car", "Pedestrian", "Cyclist", "Truck"]
    assert report["Truck"]["3d"]["r40"] == [100] * 3
