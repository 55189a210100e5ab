"""Layers that commute with quarter turns of the scan.

Each set of channels comes with a matrix that says how a quarter turn permutes them. Weights are kept in the subspace
that respects it. A sample then teaches four headings at once, and the exported layers are ordinary ones.
"""

from typing import Any

import torch
from torch.nn import functional

Tensor = Any
SCALAR = torch.ones(1, 1)
VECTOR = torch.tensor([[0.0, -1], [1, 0]])


def join(*turns: Tensor) -> Tensor:
    return torch.block_diag(*turns)


def hidden(channels: int, scalars: int) -> Tensor:
    """Some channels that a turn leaves alone, and cycles of four."""
    return join(*[SCALAR] * scalars, *[torch.eye(4).roll(1, 0)] * ((channels - scalars) // 4))


class Layer(torch.nn.Module):
    """A convolution. With a kernel of 2 it halves the grid, or if it is `transposed` doubles it."""

    def __init__(self, inputs: Tensor, outputs: Tensor, kernel: int = 1, norm: bool = True, transposed: bool = False):
        super().__init__()
        self.register_buffer("inputs", inputs, persistent=False)
        self.register_buffer("outputs", outputs, persistent=False)
        self.kernel, self.transposed = kernel, transposed
        self.stride, self.pad = (2, 0) if kernel == 2 else (1, kernel // 2)
        fan_in = kernel * kernel * len(inputs)
        self.weight = torch.nn.Parameter(torch.randn(len(outputs), fan_in) * 2 * fan_in**-0.5)  # a matrix, for Muon
        self.norm = torch.nn.BatchNorm2d(len(outputs), momentum=0.02) if norm else None
        self.bias: Tensor = None if norm else torch.nn.Parameter(torch.zeros(len(outputs)))
        self.keep_symmetric(gradients=False)

    def taps(self, matrix: Tensor) -> Tensor:
        return matrix.view(len(self.outputs), self.kernel, self.kernel, len(self.inputs))

    def turn(self, value: Tensor) -> Tensor:
        if value.ndim == 1:
            return self.outputs @ value
        return self.outputs @ (self.taps(value).rot90(-1, (1, 2)).flatten(0, 2) @ self.inputs.T).view_as(value)

    @torch.no_grad()
    def keep_symmetric(self, gradients: bool) -> None:
        statistics = [self.norm.running_mean, self.norm.running_var] if self.norm else []
        for value in [p.grad for p in self.parameters()] if gradients else [*self.parameters(), *statistics]:
            if value is not None:
                value.lerp_(self.turn(value), 0.5).lerp_(self.turn(self.turn(value)), 0.5)

    def forward(self, x: Tensor) -> Tensor:
        """A grid, or without a norm rows of channels."""
        if not self.norm:
            return functional.linear(x, self.weight, self.bias)
        weight = self.taps(self.weight)
        if self.transposed:
            x = functional.conv_transpose2d(x, weight.permute(3, 0, 1, 2), stride=self.stride)
        else:
            x = functional.conv2d(x, weight.permute(0, 3, 1, 2), stride=self.stride, padding=self.pad)
        return self.norm(x).relu_()
