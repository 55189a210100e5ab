"""Pillars, three scales of 3x3 layers, a way back up, and a centre head."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from .dataset import CLASSES, Array
from .layers import SCALAR, VECTOR, Layer, Tensor, hidden, join

PILLAR, STRIDE = 0.2, 2  # metres; the head's cell in pillars
DESCRIPTION = "z", "from_mean", "xy_from_center"
FEATURE_SCALES = np.array([1, 6, 6, 2, 6, 6], "f")  # bring them to like sizes
STAGES = (48, 2), (64, 4), (80, 2)  # channels, 3x3 layers
# The rotation is the sine and cosine of twice the yaw, which no doubt about front and back blurs, and then of the yaw.
BOX_PARTS = {"offset": VECTOR, "height": SCALAR, "size": torch.eye(3), "rotation": join(-torch.eye(2), VECTOR.T)}


def describe(clouds: Sequence[Array], side: int) -> tuple[Tensor, Tensor, Tensor]:
    """The points' features, by pillar; where each pillar starts; and its cell in the batch of grids."""
    points = np.concatenate(clouds)
    index = np.floor(points[:, :2] / np.float32(PILLAR)).astype(int)
    samples = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    cells = (samples * side + index[:, 1] + side // 2) * side + index[:, 0] + side // 2
    order = np.argsort(cells, kind="stable")
    points, index = points[order], index[order]
    cells, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    means = np.repeat(np.add.reduceat(points, starts) / counts[:, None], counts, 0)
    features = np.c_[points[:, 2], points - means, points[:, :2] - (index + 0.5) * PILLAR] * FEATURE_SCALES
    return torch.from_numpy(features.astype("f")), torch.from_numpy(starts), torch.from_numpy(cells)


def channels(count: int) -> Tensor:
    return hidden(count, count // 4)


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        point, pillar = hidden(16, 8), hidden(32, 16)
        self.point = Layer(join(SCALAR, VECTOR, SCALAR, VECTOR), point, norm=False)
        self.pillar = Layer(join(point, point), pillar, norm=False)
        self.point.bias.data[:8] = -torch.linspace(0, 2, 8) * self.point.weight.data[:8, 0]  # bends at several heights
        fine, middle, coarse = widths = [channels(width) for width, _ in STAGES]
        self.stages = torch.nn.ModuleList(
            torch.nn.Sequential(Layer(before, width, 2), *(Layer(width, width, 3) for _ in range(depth)))
            for (before, width), (_, depth) in zip(itertools.pairwise([pillar, *widths]), STAGES, strict=True)
        )
        self.up_coarse = Layer(coarse, middle, 2, transposed=True)
        self.blend = Layer(middle, middle, 3)
        self.up_middle = Layer(middle, fine, 2, transposed=True)
        self.heat_hidden = Layer(fine, channels(32))
        self.heat = Layer(channels(32), torch.eye(len(CLASSES)), norm=False)
        wide = channels(128)
        self.box_hidden = torch.nn.ModuleList([Layer(fine, wide, norm=False), Layer(wide, wide, norm=False)])
        self.box = Layer(wide, join(*BOX_PARTS.values()), norm=False)
        self.heat.bias.data.fill_(-4)
        for last in self.heat, self.box:
            last.weight.data *= 0.1

    def keep_symmetric(self, gradients: bool) -> None:
        for layer in self.modules():
            if isinstance(layer, Layer):
                layer.keep_symmetric(gradients)

    def encode(self, features: Tensor, starts: Tensor) -> Tensor:
        def largest(rows: Tensor) -> Tensor:
            return functional.embedding_bag(torch.arange(len(rows), device=rows.device), rows, starts, mode="max")

        # The pillar's half of the second layer's input is the same for all its points, so it goes round the largest.
        points, (own, shared) = self.point(features).relu_(), self.pillar.weight.chunk(2, 1)
        return (largest(points @ own.T) + functional.linear(largest(points), shared, self.pillar.bias)).relu_()

    def forward(self, pillars: Sequence[Tensor], count: int, side: int, wanted: Tensor, bf16: bool) -> Sequence[Tensor]:
        """Gives the logits of every cell of the head, and the boxes of the wanted cells."""
        features, starts, cells = pillars
        rows = self.encode(features, starts).to(torch.bfloat16 if bf16 else torch.float32)
        canvas = rows.new_zeros(count * side * side, rows.shape[1]).index_copy_(0, cells, rows)
        with torch.autocast(rows.device.type, torch.bfloat16, enabled=bf16):
            fine = self.stages[0](canvas.view(count, side, side, -1).permute(0, 3, 1, 2))
            middle = self.stages[1](fine)
            neck = fine + self.up_middle(self.blend(middle + self.up_coarse(self.stages[2](middle))))
            logits = self.heat(self.heat_hidden(neck).permute(0, 2, 3, 1)).flatten(0, 2)
        boxes = neck.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, wanted).float()
        for layer in self.box_hidden:
            boxes = layer(boxes).relu()
        return logits.float(), self.box(boxes)
