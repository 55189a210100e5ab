"""Each operator against ocnn's, on all nodes and on the occupied ones."""

import numpy as np
import ocnn.nn as nn
import ocnn_peer
import pytest
import torch
from sparsight import Model

DEPTH = 4
KERNELS = [[int(side) for side in name] for name in ("333", "222", "311", "131", "113", "331", "313", "133")]


class Bench:
    def __init__(self, samples, occupied):
        self.occupied = occupied
        self.peer, self.tree = ocnn_peer.build(samples, DEPTH + 2), ocnn_peer.build_ours(samples, DEPTH + 2)

    def rows(self, channels, depth=DEPTH):
        return torch.randn(self.tree.count(depth, self.occupied), channels)

    def check(self, want, op, x, settings=None, weights=None, queries=None, depths=(DEPTH,), occupied=None):
        inputs = x if isinstance(x, list) else [x]
        occupied = self.occupied if occupied is None else occupied
        kinds = [(depth, occupied, rows.shape[1]) for depth, rows in zip(depths, inputs, strict=True)]
        arrays = {role: value.detach().numpy() for role, value in (weights or {}).items() if value is not None}
        network = Model.of_operator(op, settings or {}, kinds, arrays)
        (got,), _ = network.run_octree(self.tree, inputs, queries)
        assert want.abs().max() > 0
        np.testing.assert_allclose(got, want, atol=1e-4, rtol=0)

    def check_layer(self, layer, op, x, settings):
        for parameter in layer.parameters():
            parameter.normal_(0, 0.3)
        self.check(layer(x, self.peer, DEPTH), op, x, settings, {"weight": layer.weights, "bias": layer.bias})


@pytest.fixture(scope="module", params=[False, True], ids=["all", "occupied"])
def bench(request, samples):
    return Bench(samples, request.param)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("stride", [1, 2])
def test_convolutions(bench, kernel, stride):
    shape, options = {"kernel": kernel, "stride": stride}, (kernel, stride, bench.occupied)
    conv, deconv = nn.OctreeConv(5, 19, *options, use_bias=True), nn.OctreeDeconv(19, 7, *options, use_bias=True)
    bench.check_layer(conv, "octree_conv", bench.rows(5), shape | {"channels": 19})
    bench.check_layer(deconv, "octree_deconv", bench.rows(19), shape | {"channels": 7})
    bench.check_layer(nn.OctreeDWConv(21, *options, use_bias=True), "octree_depthwise", bench.rows(21), shape)
    x = bench.rows(3)
    bench.check(nn.OctreeAvgPool(*options)(x, bench.peer, DEPTH), "octree_avg_pool", x, shape)


@pytest.mark.parametrize(("channels", "out", "groups"), [(6, 9, 3), (64, 32, 2), (40, 64, 8), (35, 56, 7)])
def test_grouped_convolution(bench, channels, out, groups):
    layer, x = nn.OctreeGroupConv(channels, out, [3], 1, bench.occupied, True, groups), bench.rows(channels).relu()
    weights = {"weight": torch.stack([conv.weights for conv in layer.convs])}
    weights["bias"] = torch.cat([conv.bias.normal_() for conv in layer.convs])
    settings = {"kernel": [3, 3, 3], "channels": out, "groups": groups}
    bench.check(layer(x, bench.peer, DEPTH), "octree_conv", x, settings, weights)


def test_an_input_that_is_zero_in_its_empty_nodes(samples):
    bench = Bench(samples, False)
    x = nn.octree_pad(nn.octree_depad(bench.rows(4), bench.peer, DEPTH), bench.peer, DEPTH)
    bench.check_layer(nn.OctreeConv(4, 8, use_bias=True), "octree_conv", x, {"kernel": [3, 3, 3], "channels": 8})
    bench.check(nn.octree2voxel(x, bench.peer, DEPTH), "octree_voxels", x)


def test_max_pool_and_its_undoing(bench):
    x, coarse = bench.rows(18).round(), bench.rows(18, DEPTH - 1)  # with ties
    pooled, indices = nn.octree_max_pool(x, bench.peer, DEPTH, bench.occupied, True)
    bench.check(pooled, "octree_max_pool", x)
    want = nn.octree_max_unpool(coarse, indices, bench.peer, DEPTH - 1, bench.occupied)
    bench.check(want, "octree_unpool", [coarse, x], depths=(DEPTH - 1, DEPTH))


def test_moving_rows(bench):
    x = bench.rows(5)
    bench.check(nn.octree2voxel(x, bench.peer, DEPTH, bench.occupied), "octree_voxels", x)
    bench.check(nn.octree_global_pool(x, bench.peer, DEPTH, bench.occupied), "octree_global_pool", x)
    if bench.occupied:
        bench.check(nn.octree_pad(x, bench.peer, DEPTH), "octree_pad", x)
        bench.check(nn.octree_pad(x, bench.peer, DEPTH, -2.5), "octree_pad", x, {"value": -2.5})
    else:
        bench.check(nn.octree_depad(x, bench.peer, DEPTH), "octree_depad", x)


@pytest.mark.parametrize("method", ["nearest", "linear"])
def test_interpolation_and_upsampling(bench, samples, method):
    x = bench.rows(6)
    queries = np.concatenate([np.c_[s["points"], np.full(len(s["points"]), i)] for i, s in enumerate(samples)])
    queries = np.r_[queries, queries * [0.8, 0.9, 0.7, 1]].astype("f")
    for wrap in (False, True):
        want = nn.OctreeInterp(method, bench.occupied, not wrap)(x, bench.peer, DEPTH, torch.tensor(queries))
        bench.check(want, "octree_interpolate", x, {"method": method, "wrap": wrap}, queries=queries)
    for levels in (1, 2):
        want = nn.OctreeUpsample(method, bench.occupied)(x, bench.peer, DEPTH, DEPTH + levels)
        bench.check(want, "octree_upsample", x, {"method": method, "wrap": True, "levels": levels})


def test_norms(bench):
    x = bench.rows(36) * 3 + 1
    for layer in (nn.OctreeGroupNorm(36, 3, bench.occupied), nn.OctreeInstanceNorm(36, bench.occupied)):
        bench.check_layer(layer, "octree_group_norm", x, {"groups": layer.group, "epsilon": 1e-5})
    norm = ocnn_peer.settle(nn.OctreeBatchNorm(36), x * 2)
    roles = {"scale": norm.weight, "shift": norm.bias, "mean": norm.running_mean, "variance": norm.running_var}
    bench.check(norm(x), "batch_norm", x, {"epsilon": 1e-5}, {f"norm_{role}": value for role, value in roles.items()})


def test_row_by_row(bench):
    x, y, layer, both = bench.rows(20), bench.rows(20), torch.nn.Linear(20, 33), (DEPTH, DEPTH)
    bench.check(layer(x), "dense", x, {"channels": 33}, {"weight": layer.weight, "bias": layer.bias})
    bench.check(x.relu(), "relu", x)
    bench.check(x + y, "add", [x, y], depths=both)
    bench.check(x.maximum(y), "maximum", [x, y], depths=both)
    bench.check(torch.cat([x, y[:, :7]], 1), "concat", [x, y[:, :7]], depths=both)
