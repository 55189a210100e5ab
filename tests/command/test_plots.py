"""The picture, pixel by pixel, and the page in headless Chromium."""

import shutil

import bags
import numpy as np
import pytest
from harness import CALIBRATION, attempt, refused, run
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from point_files import named

HOSTILE = "</script><img src=x onerror=alert(1)><!--"


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def test_a_true_box_is_drawn_where_it_is_and_pointing_where_it_heads(case):
    def outline(line):
        (case.folder / "scan.txt").write_text(line)
        run("detect", *case.args, "--score", 1, "--labels", case.folder, "--plot", case.folder / "a.png", case.scan)
        rows, columns = np.nonzero(np.abs(pixels(case.folder / "a.png") - blank).max(2)[64:] > 60)
        return np.array([rows.min(), rows.max(), columns.min(), columns.max()])

    case.points[:200, :2] = np.repeat([[-4, -8], [20, 8]], 100, 0)  # the same view for every box
    case.points.tofile(case.scan)
    run("detect", *case.args, "--score", 1, "--plot", case.folder / "a.png", case.scan)
    blank = pixels(case.folder / "a.png")
    start = outline("8 0 0 4 2 1 0 Car")
    metre = (start[3] - start[2]) / 2
    assert outline("10 1 0 4 2 1 0 Car") - start == pytest.approx(np.array([-2, -2, -1, -1]) * metre, abs=4)
    assert outline("8 0 0 4 2 1 1.5708 Car") - start == pytest.approx(np.array([1.8, -1, -1.8, 1]) * metre, abs=5)
    (case.folder / "calib").mkdir()
    (case.folder / "calib/scan.txt").write_text(CALIBRATION)
    case.args += ("--calib", case.folder / "calib")
    assert outline("Car 0 0 0 0 0 9 9 1 2 4 0 0.4 7.73 -1.5708") == pytest.approx(start, abs=3)


def test_each_class_has_its_colour_and_each_frame_its_picture(case):
    other = case.save_scan("empty.bin", [])
    run("detect", *case.args, "--plot", case.folder / "new/view.png", case.scan, other)
    for name, labels in (("scan", {box["label"] for box in case.expected}), ("empty", set())):
        image = pixels(case.folder / f"new/view_{name}.png")
        for label, colour in (("Car", [255, 176, 0]), ("Post", [255, 95, 162])):
            assert (np.abs(image[64:] - colour).max(2) < 30).any() == (label in labels)


def test_labels_that_cannot_be_drawn_are_reported(case):
    options = "--labels", case.folder, "--plot", case.folder / "a.png", case.scan
    refused("detect", *case.args, *options, naming="scan.txt: cannot open")
    (case.folder / "scan.txt").write_text("Car 0 0 0 0 0 9 9 1 2 4 0 0 8 0")
    refused("detect", *case.args, *options, naming="need --calib")


@pytest.mark.parametrize("scale", [1e-9, 1e30])
def test_odd_scans_are_still_drawn(case, scale):
    np.save(case.folder / "odd.npy", np.r_[case.points * [scale, scale, scale, 1], [[np.nan] * 4]])
    for name in ("a.png", "a.html"):
        done = attempt("detect", *case.args, "--plot", case.folder / name, case.folder / "odd.npy")
        assert done.returncode == 0, done.stderr
        assert (case.folder / name).stat().st_size > 5000


@pytest.fixture
def page(case):
    """A recording of three frames with labels, where one class and the file have hostile names."""
    case.change({"CLASS_NAMES": [HOSTILE, "Post"]})
    case.recording = case.folder / "<b>drive.mcap"
    bags.save_mcap(case.recording, [named(case.points), named(case.points[:600]), named(case.points[:0])])
    for index in range(3):
        (case.folder / f"<b>drive_{index:06}.txt").write_text("2 7 -1 1 1 1 0 Bin\n")
    run("detect", *case.args, "--labels", case.folder, "--plot", case.folder / "a.html", case.recording)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        events = []
        for kind in ("pageerror", "console", "dialog", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto((case.folder / "a.html").as_uri())
        yield page
        assert events == [(case.folder / "a.html").as_uri()]


def drawn(page, canvas):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(f"document.getElementById('{canvas}').toDataURL()")


def test_the_page_steps_filters_and_keeps_names_text(case, page):
    frames = case.detect(case.recording)
    boxes = frames[0]["boxes"]
    expect(page.locator("#title")).to_have_text("<b>drive.mcap, frame 0")
    expect(page.locator("#stamp")).to_have_text("at 1700000000.123456789 s")
    expect(page.locator("#summary")).to_have_text(f"{len(boxes)} of {len(boxes)} boxes, 1200 points")
    expect(page.locator("img, b")).to_have_count(0)

    everything = drawn(page, "overlay")
    threshold = round(boxes[len(boxes) // 2]["score"], 2)
    page.locator("#threshold").fill(str(threshold))
    expect(page.locator("#summary")).to_contain_text(f"{sum(box['score'] >= threshold for box in boxes)} of")
    page.locator("#threshold").fill("0")
    assert drawn(page, "overlay") == everything
    page.get_by_label(HOSTILE).uncheck()
    expect(page.locator("#summary")).to_contain_text(f"{sum(box['label'] == 'Post' for box in boxes)} of")
    assert drawn(page, "overlay") != everything

    first = drawn(page, "cloud")
    page.locator("#next").click()
    expect(page.locator("#summary")).to_contain_text(f"of {len(frames[1]['boxes'])} boxes, 600 points")
    assert drawn(page, "cloud") != first
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("3 / 3")
    page.locator("#play").click()
    page.wait_for_function("() => document.getElementById('position').textContent == '2 / 3'")


def test_the_page_orbits_and_describes_the_box_under_the_pointer(case, page):
    views = [drawn(page, "cloud")]
    page.mouse.move(700, 150)
    page.mouse.down()
    page.mouse.move(800, 200)
    page.mouse.up()
    views.append(drawn(page, "cloud"))
    page.mouse.wheel(0, -300)
    page.wait_for_function("(before) => document.getElementById('cloud').toDataURL() != before", arg=views[-1])
    page.locator("#from-above").click()
    assert len({*views, drawn(page, "cloud")}) == 3

    best = case.expected[0]
    page.locator("#threshold").fill(str(int(best["score"] * 100) / 100))
    drawn(page, "overlay")
    for center, text in ((best["center"], f"score {best['score']:.3f}"), ([2, 7, -1], "Bin, true box")):
        page.mouse.move(*page.evaluate("(point) => toScreen(lens(), toView(lens(), point))", center))
        expect(page.locator("#tip")).to_contain_text(text)
        expect(page.locator("#tip")).to_contain_text("centre " + ", ".join(f"{value:.2f}" for value in center))
    page.mouse.move(640, 2)
    expect(page.locator("#tip")).to_be_hidden()
