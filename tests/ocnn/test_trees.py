"""Trees against ocnn's, and against that project's golden arrays."""

import numpy as np
import ocnn
import ocnn_peer
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from ocnn_peer import build_ours
from sparsight import Model, Octree


def assert_same_shape(tree, peer):
    for depth in range(peer.depth + 1):
        assert_array_equal(tree.children(depth), peer.children[depth])
        for occupied in (False, True):
            assert_array_equal(tree.keys(depth, occupied), peer.key(depth, occupied))
            if depth > 0:
                assert_array_equal(tree.neighbors(depth, occupied), peer.get_neigh(depth, "333", 1, occupied))


@pytest.mark.parametrize(("depth", "full_depth"), [(2, 2), (5, 0), (6, 3), (9, 2), (16, 1)])
@pytest.mark.parametrize("merged", [False, True])
def test_a_batch_equals_ocnns(samples, depth, full_depth, merged):
    peer = ocnn_peer.build(samples, depth, full_depth)
    tree = build_ours(samples, depth, full_depth)
    if merged:
        tree = Octree.merge([build_ours(part, depth, full_depth) for part in (samples[:2], samples[2:])])
    assert_same_shape(tree, peer)
    for letters, occupied in (("FPLDN", False), ("nd", True), ("PF", True)):
        assert_allclose(tree.features(letters, occupied), peer.get_input_feature(letters, occupied), atol=1e-6)
    assert_allclose(tree.to_points(), peer.to_points().points, atol=1e-6)


def test_points_know_their_nodes(samples):
    nodes, peer = build_ours(samples[:1], 5).point_nodes, ocnn.octree.Octree(5)
    assert_array_equal(nodes, peer.build_octree(ocnn.octree.Points(torch.from_numpy(samples[0]["points"]))))


def test_normals_that_cancel_give_zero():
    sample = {"points": np.zeros((2, 3), "f"), "normals": np.float32([[0, 0, 1], [0, 0, -1]])}
    want = ocnn_peer.build([sample], 3).get_input_feature("ND", True)
    assert_array_equal(build_ours([sample], 3).features("ND", True), want)


def test_a_decoder_grows_the_same_tree():
    splits, peer = [], ocnn.octree.init_octree(2, 2, 3)
    for depth, share in ((2, 0.3), (3, 0.5), (4, 0), (5, 0.6)):
        split = (torch.rand(peer.nnum[depth]) < share).long()
        peer.octree_split(split, depth)
        splits.append(split)
        if depth < 5:
            peer.octree_grow(depth + 1)
    tree = Octree.from_splits(3, 2, splits)
    assert_same_shape(tree, peer)
    assert_allclose(tree.to_points(), (torch.stack(peer.xyzb(5, True)[:3], 1) + 0.5) / 16 - 1)


def golden_tree(golden, *numbers):
    return Octree.merge([build_ours([golden(f"octree/test_00{number}")], 6, 3) for number in numbers])


@pytest.mark.parametrize("numbers", [[1], [2], [3], [4], [5], [4, 5]])
def test_golden_trees(golden, numbers):
    tree, levels = golden_tree(golden, *numbers), range(7)
    want = golden("batch_45" if len(numbers) > 1 else f"octree/test_00{numbers[0]}")
    assert_array_equal([tree.count(depth) for depth in levels], want["nnum"])
    assert_array_equal([tree.count(depth, True) for depth in levels], want["nnum_nempty"])
    assert_array_equal(np.concatenate([tree.keys(depth) for depth in levels]), want["key"])
    assert_array_equal(np.concatenate([tree.children(depth) for depth in levels]), want["child"])
    assert_allclose(tree.features("ND", True, convention="o-cnn"), want["feature"], atol=1e-5)
    if "neigh" in want:
        assert_array_equal(np.concatenate([tree.neighbors(depth) for depth in levels[1:]]), want["neigh"])


@pytest.mark.parametrize(("occupied", "suffix"), [(False, ""), (True, "_ne")])
def test_golden_queries(golden, occupied, suffix):
    tree, search, interp = golden_tree(golden, 4, 5), golden("search_key"), golden("interp")
    keys = ocnn.octree.xyz2key(*torch.from_numpy(search["xyzb"]).T, 5).numpy()
    assert_array_equal(tree.search(keys, 5, occupied), search["idx" + suffix])
    rows = interp["data"][tree.children(5) >= 0] if occupied else interp["data"]
    for method, name in (("linear", "linear"), ("nearest", "near")):
        settings = {"method": method, "in_cells": True, "wrap": True}
        network = Model.of_operator("octree_interpolate", settings, [(5, occupied, 2)], {})
        assert_allclose(network.run_octree(tree, [rows], interp["pts"])[0][0], interp[name + suffix], atol=1e-5)
