"""Training: gradients against ocnn's, and batches from worker processes."""

import copy
import subprocess
import sys

import ocnn
import ocnn_peer
import pytest
import torch
from ocnn import nn
from sparsight.torch import Collate, accelerate

DEPTH = 4


def gradients(module, x, tree, depth):
    x = x.clone().requires_grad_()
    torch.manual_seed(1)
    with torch.enable_grad():
        out = module(x, tree, depth)
        return out, *torch.autograd.grad(out, [x, *module.parameters()], torch.randn(out.shape))


def assert_same_gradients(module, x, tree, depth):
    fast = accelerate(copy.deepcopy(module))
    assert list(map(type, fast.modules())) != list(map(type, module.modules()))
    results = gradients(fast, x, tree, depth)
    for got, want in zip(results, gradients(module, x, tree, depth), strict=True):
        assert 0 <= (got - want).norm() <= 2e-4 * want.norm() > 0
    return results


@pytest.mark.parametrize("nempty", [False, True])
@pytest.mark.parametrize(("kernel", "stride"), [([3], 1), ([3], 2), ([2], 2), ([2], 1), ([3, 1, 3], 1)], ids=str)
def test_each_layer(samples, kernel, stride, nempty):
    tree, options = ocnn_peer.build(samples, DEPTH + 1), (kernel, stride, nempty)
    for channels, layer in [
        (5, nn.OctreeConv(5, 19, *options, use_bias=True)),
        (70, nn.OctreeDeconv(70, 35, *options, use_bias=True)),
        (3, nn.OctreeAvgPool(*options)),
        (18, nn.OctreeMaxPool(nempty)),
        (2, nn.OctreeGlobalPool(nempty)),
    ]:
        x = torch.randn(len(tree.key(DEPTH, nempty)), channels).round()  # with ties
        assert_same_gradients(layer, x, tree, DEPTH)


def test_a_whole_network_with_any_thread_count(samples):
    tree, module, before = ocnn_peer.build(samples * 3, 6), ocnn.models.LeNet(4, 5, 4), torch.get_num_threads()
    assert_same_gradients(module.eval(), tree.get_input_feature("ND"), tree, 6)
    layer, results = accelerate(nn.OctreeConv(4, 8)), []
    for threads in 1, 3:
        torch.set_num_threads(threads)
        results.append(gradients(layer, tree.get_input_feature("ND"), tree, 6))
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_a_tree_that_changes_is_read_again():
    tree, pool = ocnn.octree.init_octree(3, 2), accelerate(nn.OctreeGlobalPool(True))
    assert pool(torch.ones(64, 1), tree, 2) == 1
    tree.octree_split((torch.arange(64) < 5).long(), 2)
    assert pool(torch.arange(5.0)[:, None], tree, 2) == 2


@pytest.mark.parametrize("workers", [0, 2])
def test_collated_batches_equal_ocnns(samples, workers):
    clouds = [ocnn.octree.Points(*map(torch.from_numpy, sample.values())) for sample in samples]
    data = [{"points": cloud, "label": label, "octree": None} for label, cloud in enumerate(clouds)]
    want = ocnn_peer.build(samples, 5)
    ocnn_peer.build_ours(samples * 20, 8)  # the parent's threads are running when it forks
    (batch,) = torch.utils.data.DataLoader(data, 3, collate_fn=Collate(5), num_workers=workers, timeout=60 * workers)
    got = batch["octree"]
    assert batch["label"].tolist() == [0, 1, 2]
    for name in "nnum", "nnum_nempty", "batch_nnum", "batch_nnum_nempty":
        assert torch.equal(getattr(got, name), getattr(want, name))
    for name in "keys", "children", "neighs", "points", "normals", "features":
        torch.testing.assert_close(list(getattr(got, name)), getattr(want, name))
    assert_same_gradients(nn.OctreeConv(9, 4), got.get_input_feature("NDLF"), got, 5)


@pytest.mark.parametrize("order", ["torch, sparsight", "sparsight, torch"])
def test_either_import_order_and_torchs_tensors(order):
    program = f"""import {order}
x = torch.rand(5000, 3, requires_grad=True)
for points in x, x.bfloat16(), x.double().T.contiguous().T:
    assert (sparsight.ops.knn_search(points, points, 1)[1] == 0).all() and (x.T @ x).sum() > 0
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
