"""Boxes against counted points, and layers against their formulas."""

import itertools

import numpy as np
import pytest
from clouds import KINDS, batch, items, lists_of
from numpy.testing import assert_allclose, assert_array_equal
from sparsight import ops


def random_boxes(count, spread):
    random = np.random.default_rng(0)
    boxes = np.c_[
        random.uniform(-spread, spread, (count, 3)), random.uniform(0.5, 2, (count, 3)), random.normal(0, 3, count)
    ]
    boxes[1], boxes[2, 3], boxes[3, 0] = boxes[0], 0, 1e5  # a copy, a flat one and a far one
    return boxes.astype("f")


def holds(boxes, points):
    boxes = boxes.astype(float)[:, :, None]
    flat = (points[:, 0] - boxes[:, 0] + 1j * (points[:, 1] - boxes[:, 1])) * np.exp(-1j * boxes[:, 6])
    return (np.abs(np.stack([flat.real, flat.imag, points[:, 2] - boxes[:, 2]], 1)) <= boxes[:, 3:6] / 2).all(1)


def test_overlaps_equal_shares_of_a_fine_grid():
    boxes = random_boxes(8, 0.5)
    x, y, z, length, width, height, yaw = boxes.T
    grid = np.stack(np.meshgrid(*[np.arange(-2, 2, 0.01)] * 2, [0]), -1).reshape(-1, 3)
    inside = holds(boxes * [1, 1, 0, 1, 1, 1, 1], grid).astype(float)
    shared = inside @ inside.T
    rise = np.minimum.outer(z + height / 2, z + height / 2) - np.maximum.outer(z - height / 2, z - height / 2)
    for measure, common, open3d in [
        (ops.iou_bev, shared, np.c_[x, y, length, width, -yaw]),
        (ops.iou_3d, shared * rise.clip(0), np.c_[x, z + height / 2, y, length, height, width, -yaw]),
    ]:
        want = common / np.maximum(np.add.outer(np.diag(common), np.diag(common)) - common, 1)
        want[3, 3] = 1
        assert_allclose(measure(boxes, boxes, convention="lidar"), want, atol=4e-3)
        assert_allclose(measure(open3d, open3d[:5], convention="open3d"), want[:, :5], atol=4e-3)


@pytest.mark.parametrize("max_iou", [0, 0.3])
def test_suppression(max_iou):
    boxes, splits = random_boxes(900, 6), [0, 600, 600, 900]
    scores, want = np.random.default_rng(1).integers(-20, 20, 900), []
    overlaps = ops.iou_bev(boxes, boxes, convention="lidar")
    for rows in items(splits):
        want.append([])
        for row in rows[np.argsort(-scores[rows], kind="stable")]:
            want[-1] += [row] * bool((overlaps[row, want[-1]] <= max_iou).all())
    assert lists_of(*ops.nms(boxes, scores, max_iou, convention="lidar", splits=splits)) == want
    corners = np.c_[boxes[:, :2] - boxes[:, 3:5] / 2, boxes[:, :2] + boxes[:, 3:5] / 2, -boxes[:, 6]]
    assert lists_of(*ops.nms(corners, scores, max_iou, convention="open3d", splits=splits)) == want


@pytest.mark.parametrize("kind", KINDS)
def test_points_in_boxes(kind):
    (points, splits), boxes, box_splits = batch(kind, (700, 0, 3, 40000)), random_boxes(40, 2), [0, 10, 12, 12, 40]
    boxes[20], points[-1] = [0, 0, 0, 1, 2, 1, 0], np.nan  # faces on the lattice
    got = ops.points_in_boxes(points, boxes, splits=splits, box_splits=box_splits)
    pairs = zip(items(splits), items(box_splits), strict=True)
    assert lists_of(*got) == [rows[mask].tolist() for rows, own in pairs for mask in holds(boxes[own], points[rows])]


def to_cube(step, mapping):
    length, (x, y, z) = np.linalg.norm(step), step
    if mapping == "identity" or length == 0:
        return step
    if mapping == "ball_to_cube_radial":
        return step * length / np.abs(step).max()
    is_polar, angle = abs(z) > 2 / 3 * length, np.arctan2(y, x)
    radius = np.sqrt(3 * length * (length - abs(z))) if is_polar else length
    quarter = np.round(angle / (np.pi / 2))
    flat = radius * (1 + 1j * (angle * 4 / np.pi - 2 * quarter)) * 1j**quarter
    return np.array([flat.real, flat.imag, np.sign(z) * length if is_polar else 1.5 * z])


def filter_at(filters, step, options):
    sizes = np.array(filters.shape[2::-1])
    step = to_cube(step, options["coordinate_mapping"])
    place = (step + 0.5) * (sizes - 1) if options["align_corners"] else (step + 0.5) * sizes - 0.5 + options["offset"]
    place = place if options["interpolation"] == "linear_border" else place.clip(0, sizes - 1)
    place = np.floor(place + 0.5) if options["interpolation"] == "nearest_neighbor" else place
    x, y, z = (np.maximum(1 - np.abs(np.arange(size) - at), 0) for size, at in zip(sizes, place, strict=True))
    return np.einsum("z,y,x,zyxio->io", z, y, x, filters)


@pytest.mark.parametrize("mapping", ["ball_to_cube_radial", "ball_to_cube_volume_preserving", "identity"])
@pytest.mark.parametrize("interpolation", ["linear", "linear_border", "nearest_neighbor"])
@pytest.mark.parametrize("transposed", [False, True])
def test_continuous_convolution(mapping, interpolation, transposed):
    random = np.random.default_rng(0)
    inputs, outputs, splits = random.random((30, 3)), random.random((27, 3)), np.r_[0, 0, 45 + np.arange(26) * 3]
    indices = random.integers(0, 30, splits[-1])
    owners = np.repeat(range(27), np.diff(splits))
    inputs[indices[0]] = outputs[1]
    for (width, align_corners), normalize in itertools.product([(3, False), (20, True)], [False, True]):
        filters, features = random.normal(size=(2, 3, 5, width, 7)), random.normal(size=(30, width))
        extents = random.uniform(1, 2, (30 if transposed else 27, 3 if normalize else 1))
        options = {"coordinate_mapping": mapping, "interpolation": interpolation, "align_corners": align_corners}
        options |= {
            "offset": [0.1, -0.2, 0.3],
            "normalize": normalize,
            "neighbor_importance": random.random(len(indices)),
        }
        options |= {"in_importance": random.random(30), "out_importance": random.random(27)}
        want, centers = np.zeros((27, 7)), indices if transposed else owners
        totals = np.bincount(centers, options["neighbor_importance"])
        for i, o, center, weight in zip(indices, owners, centers, options["neighbor_importance"], strict=True):
            step = (inputs[i] - outputs[o]) / extents[center] * (-1 if transposed else 1)
            weight *= options["in_importance"][i] * options["out_importance"][o] / (totals[center] if normalize else 1)
            want[o] += weight * features[i] @ filter_at(filters, step, options)
        convolve = ops.continuous_conv_transpose if transposed else ops.continuous_conv
        assert_allclose(
            convolve(filters, inputs, outputs, features, indices, splits, extents, **options), want, atol=1e-4
        )


def test_channel_shuffle_and_the_anchor_mask():
    x = np.arange(2 * 6 * 4 * 6, dtype="i2").reshape(2, 6, 4, 6)[:, :, ::2]
    assert_array_equal(ops.channel_shuffle(x, 2), x[:, [0, 3, 1, 4, 2, 5]])
    assert_array_equal(ops.channel_shuffle(x, 3, "nhwc"), x[..., [0, 2, 4, 1, 3, 5]])
    rects = [[-0.5, -0.5, 2.5, 2.5], [0.5, 0.5, 1.5, 1.5], [1.5, -0.5, 2.5, 0.5]]
    assert ops.anchor_mask(np.eye(3), rects, (0, 0), (1, 1)).tolist() == [True, False, False]
