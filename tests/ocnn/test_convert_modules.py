"""sparsight.torch.convert against the modules themselves."""

import numpy as np
import ocnn
import ocnn_peer
import pytest
import sparsight
import torch
from ocnn import models, nn
from ocnn.nn import octree_pad as renamed_pad
from sparsight.torch import accelerate, convert
from torch.nn import functional

DEPTH = 5


def assert_close(got, want):
    assert got.shape == want.shape
    assert 0 <= (got - want).norm() <= 1e-4 * want.norm() > 0


def queries_of(samples):
    return torch.tensor(
        np.concatenate([np.c_[s["points"], np.full(len(s["points"]), i)] for i, s in enumerate(samples)])
    ).float()


@pytest.mark.parametrize(
    ("make", "nempty", "segments"),
    [
        (lambda: models.LeNet(4, 7, 3), False, False),
        (lambda: accelerate(models.ResNet(4, 7, 1, 2, True)), True, False),
        (lambda: models.HRNet(4, 7, 2), False, False),
        (lambda: models.SegNet(4, 7, 2), False, True),
        (lambda: models.UNet(4, 7, "linear", True), True, True),
    ],
    ids=["lenet", "resnet", "hrnet", "segnet", "unet"],
)
def test_a_stock_model_runs_on_other_trees_of_either_kind(samples, make, nempty, segments):
    def arguments(some, tree=None):
        peer = ocnn_peer.build(some, DEPTH)
        return peer.get_input_feature("ND", nempty), tree or peer, DEPTH, *[queries_of(some)] * segments

    module = ocnn_peer.settle(make(), *arguments(samples))
    fast = convert(module, arguments(samples[1:]))
    want = module(*arguments(samples))
    assert_close(fast(*arguments(samples)), want)
    assert_close(fast(*arguments(samples, ocnn_peer.build_ours(samples, DEPTH))), want)
    with pytest.raises(ValueError, match="converted with 5 where it now gets 4"):
        fast(*arguments(samples)[:2], 4, *arguments(samples)[3:])


class Own(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = ocnn.modules.OctreeConvGnRelu(9, 16, 4, nempty=True)
        self.grouped, self.depthwise = nn.OctreeGroupConv(16, 16, use_bias=True, group=2), nn.OctreeDWConv(16)
        self.down, self.up = nn.OctreeConvK2(16, 8, use_bias=True), nn.OctreeDeconvK2(8, 16)
        self.gain, self.mix = torch.nn.Parameter(torch.randn(1, 16)), torch.nn.Parameter(torch.randn(16, 3))
        self.interp = nn.OctreeInterp("linear", bound_check=True)

    def forward(self, tree, points, *, levels=1):
        x = renamed_pad(self.first(tree.get_input_feature("NDPF", True), tree, DEPTH), tree, DEPTH, 0.5)
        assert x.shape[0] == tree.nnum[DEPTH]
        y = functional.gelu(self.grouped(x, tree, DEPTH)) * self.gain
        y += functional.leaky_relu(self.depthwise(x, tree, DEPTH), 0.2)
        coarse = functional.silu(self.down(1 - y / 2, tree, DEPTH))
        low, high = self.up(coarse, tree, DEPTH - 1).chunk(2, dim=1)
        z = torch.cat([-high.tanh(), low[:, 1:], nn.OctreeUpsample()(coarse, tree, DEPTH - levels)[:, :1]], 1)
        pooled = nn.octree_global_pool(nn.octree_avg_pool(z, tree, DEPTH, "333"), tree, DEPTH - 1, True)
        return {"points": self.interp(z @ self.mix, tree, DEPTH, points.clone()).softmax(1), "more": [pooled, tree, 3]}


def test_a_users_own_module_can_be_saved(samples, tmp_path):
    module, peer, ours = Own().eval(), ocnn_peer.build(samples, DEPTH), ocnn_peer.build_ours(samples, DEPTH)
    fast = convert(module, (ocnn_peer.build_ours(samples[:1], DEPTH), queries_of(samples[:1])))
    want = module(peer, queries_of(samples))
    for tree in peer, ours:
        got = fast(tree, points=queries_of(samples))
        assert_close(got["points"], want["points"])
        assert_close(got["more"][0], want["more"][0])
        assert got["more"][1:] == [tree, 3]
    fast.save(tmp_path / "own.safetensors")
    (points, pooled), grown = sparsight.load(tmp_path / "own.safetensors").run_octree(ours, (), queries_of(samples))
    assert_close(torch.tensor(points), want["points"])
    assert_close(torch.tensor(pooled), want["more"][0])
    assert grown is None


@pytest.mark.parametrize("name", ["AutoEncoder", "OUNet", "teacher"])
def test_decoders_grow_the_same_tree(samples, name, tmp_path):
    depth = 4
    module = getattr(models, name, models.AutoEncoder)(4, 4, depth)
    more = {"AutoEncoder": (True,), "OUNet": (), "teacher": (False,)}[name]
    peer = ocnn_peer.build(samples[1:], depth)
    ocnn_peer.settle(module, peer, *more)
    fast = convert(module, (ocnn_peer.build(samples[2:], depth), *more))
    got, want = fast(peer, *more), module(peer, *more)
    assert 0 < want["octree_out"].nnum_nempty[depth] < want["octree_out"].nnum[depth]
    for level in range(2, depth + 1):
        assert_close(got["logits"][level], want["logits"][level])
        assert torch.equal(got["octree_out"].children[level], want["octree_out"].children[level])
        assert torch.equal(got["octree_out"].neighs[level], want["octree_out"].neighs[level])
    assert_close(got["signal"], want["signal"])
    if name != "teacher":
        assert_close(got["octree_out"].to_points().features, want["signal"])
        fast.save(tmp_path / "model")
        _, grown = sparsight.load(tmp_path / "model").run_octree(ocnn_peer.build_ours(samples[1:], depth))
        np.testing.assert_array_equal(grown.keys(depth, True), want["octree_out"].key(depth, True))


class Lambda(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, tree):
        return self.function(nn.octree_depad(x, tree, DEPTH), tree)


@pytest.mark.parametrize(
    ("function", "naming"),
    [
        (lambda x, tree: x.cumsum(0).relu(), "cumsum"),
        (lambda x, tree: x if x.sum() > 0 else -x, "__bool__"),
        (lambda x, tree: x + tree.batch_id(DEPTH, True)[:, None], "octree's own tensors"),
        (lambda x, tree: x + torch.ones(len(x), 1), "constant for each row"),
        (lambda x, tree: (x[:, :2].relu_(), x)[1], "view"),
        (lambda x, tree: functional.dropout(x), "eval"),
        (lambda x, tree: torch.add(x, x, alpha=2), "add with these arguments"),
        (lambda x, tree: torch.cat([x, x]), "another axis"),
    ],
)
def test_what_cannot_be_traced_is_named(samples, function, naming):
    peer = ocnn_peer.build(samples, DEPTH)
    with pytest.raises(ValueError, match=naming):
        convert(Lambda(function), (peer.get_input_feature("ND"), peer))


def test_a_graph_cannot_use_a_level_that_it_has_not_split():
    source = {"name": "x", "op": "octree_input", "settings": {"depth": 2, "occupied": False, "channels": 2}}
    seed = {"name": "seed", "op": "octree_align", "inputs": ["x"]}
    for op, inputs, naming in ("octree_depad", ["seed"], "before an octree_split"), ("add", ["x", "seed"], "joins"):
        with pytest.raises(ValueError, match=naming):
            sparsight.Model.define(
                {"version": 1, "nodes": [source, seed, {"name": "y", "op": op, "inputs": inputs}]}, {}
            )
