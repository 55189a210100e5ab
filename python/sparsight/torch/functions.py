"""Octree layers with backward passes in C, on the CPU in float32. They take either kind of tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ocnn
import torch
from torch.autograd.function import once_differentiable

from .. import _core
from ..model import Model
from ..octree import Octree
from .trees import shape_of

Tensor = Any


class Window(NamedTuple):
    tree: Octree
    depth: int  # of the finer side
    nempty: bool
    kernel: tuple[int, ...] = (2, 2, 2)
    stride: int = 2

    def apply(self, op: str, inputs: Sequence[tuple[Tensor, bool]], weight: Tensor = None, **settings: Any) -> Tensor:
        """Each input is its rows, and whether they are on the coarser side."""
        kinds = [
            (self.depth - (is_coarse and self.stride == 2), self.nempty, rows.shape[-1]) for rows, is_coarse in inputs
        ]
        weights = None if weight is None else {"weight": weight}
        model = Model.of_operator(op, settings, kinds, weights, threads=torch.get_num_threads())
        with model._runner() as runner:
            (view,), _ = _core.octree_run(runner, self.tree._handle, tuple(rows for rows, _ in inputs), None)
            return torch.from_numpy(view).clone(memory_format=torch.contiguous_format)

    def convolve(self, rows: Tensor, weights: Tensor, transposed: bool) -> Tensor:
        op, channels = ("octree_deconv", weights.shape[1]) if transposed else ("octree_conv", weights.shape[2])
        return self.apply(op, [(rows, transposed)], weights, channels=channels, kernel=self.kernel, stride=self.stride)

    def gradient(self, coarse: Tensor, fine: Tensor = None) -> Tensor:
        level = self.tree._handle, self.depth, self.nempty
        threads = torch.get_num_threads()
        return torch.from_numpy(_core.octree_gradient(*level, *self.kernel, self.stride, threads, coarse, fine)[0])


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, data: Tensor, weights: Tensor, window: Window, transposed: bool) -> Tensor:
        context.save_for_backward(data, weights)
        context.window, context.transposed = window, transposed
        return window.convolve(data, weights, transposed)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        (data, weights), window, transposed = context.saved_tensors, context.window, context.transposed
        sides = (data, gradient) if transposed else (gradient, data)
        of_data = window.convolve(gradient, weights, not transposed) if context.needs_input_grad[0] else None
        return of_data, window.gradient(*sides) if context.needs_input_grad[1] else None, None, None


class MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, data: Tensor, window: Window) -> Tensor:
        context.save_for_backward(data)
        context.window = window
        return window.apply("octree_max_pool", [(data, False)])

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.window.apply("octree_unpool", [(gradient, True), (context.saved_tensors[0], False)]), None


class Mean(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, data: Tensor, window: Window) -> Tensor:
        context.window = window
        if window.stride == 0:
            return window.apply("octree_global_pool", [(data, False)])
        return window.apply("octree_avg_pool", [(data, False)], kernel=window.kernel, stride=window.stride)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.window.gradient(gradient), None


def sides_of(kernel_size: Sequence[int]) -> tuple[int, ...]:
    return tuple(ocnn.utils.resize_with_last_val(list(kernel_size)))


def check_weights(weights: Tensor) -> Tensor:
    if weights.ndim != 3:
        raise ValueError(f"weights: got {list(weights.shape)}, expected [taps, channels, channels]")
    return weights


def octree_conv(
    data: Tensor,
    weights: Tensor,
    octree: Any,
    depth: int,
    kernel_size: Sequence[int] = (3,),
    stride: int = 1,
    nempty: bool = False,
) -> Tensor:
    """As ocnn.nn.OctreeConv without a bias."""
    window = Window(shape_of(octree), depth, nempty, sides_of(kernel_size), stride)
    return Convolution.apply(data, check_weights(weights), window, False)


def octree_deconv(
    data: Tensor,
    weights: Tensor,
    octree: Any,
    depth: int,
    kernel_size: Sequence[int] = (3,),
    stride: int = 1,
    nempty: bool = False,
) -> Tensor:
    """As ocnn.nn.OctreeDeconv without a bias."""
    window = Window(shape_of(octree), depth + (stride == 2), nempty, sides_of(kernel_size), stride)
    return Convolution.apply(data, check_weights(weights), window, True)


def octree_max_pool(data: Tensor, octree: Any, depth: int, nempty: bool = False) -> Tensor:
    return MaxPool.apply(data, Window(shape_of(octree), depth, nempty))


def octree_avg_pool(
    data: Tensor, octree: Any, depth: int, kernel_size: Sequence[int], stride: int = 2, nempty: bool = False
) -> Tensor:
    return Mean.apply(data, Window(shape_of(octree), depth, nempty, sides_of(kernel_size), stride))


def octree_global_pool(data: Tensor, octree: Any, depth: int, nempty: bool = False) -> Tensor:
    return Mean.apply(data, Window(shape_of(octree), depth, nempty, stride=0))


class OctreeConv(ocnn.nn.OctreeConv):
    def forward(self, data: Tensor, octree: Any, depth: int) -> Tensor:
        out = octree_conv(data, self.weights, octree, depth, self.kernel_size, self.stride, self.nempty)
        if self.use_bias and self.stride == 2 and not self.nempty:  # ocnn pads the empty nodes after the bias
            return out + torch.from_numpy(shape_of(octree).children(depth - 1) >= 0)[:, None] * self.bias
        return out + self.bias if self.use_bias else out


class OctreeDeconv(ocnn.nn.OctreeDeconv):
    def forward(self, data: Tensor, octree: Any, depth: int) -> Tensor:
        out = octree_deconv(data, self.weights, octree, depth, self.kernel_size, self.stride, self.nempty)
        return out + self.bias if self.use_bias else out


class OctreeMaxPool(ocnn.nn.OctreeMaxPool):
    def forward(self, data: Tensor, octree: Any, depth: int) -> Tensor:
        return octree_max_pool(data, octree, depth, self.nempty)


class OctreeAvgPool(ocnn.nn.OctreeAvgPool):
    def forward(self, data: Tensor, octree: Any, depth: int) -> Tensor:
        return octree_avg_pool(data, octree, depth, self.kernel_size, self.stride, self.nempty)


class OctreeGlobalPool(ocnn.nn.OctreeGlobalPool):
    def forward(self, data: Tensor, octree: Any, depth: int) -> Tensor:
        return octree_global_pool(data, octree, depth, self.nempty)


FASTER = {kind.__base__: kind for kind in (OctreeConv, OctreeDeconv, OctreeMaxPool, OctreeAvgPool, OctreeGlobalPool)}


def accelerate(module: Any) -> Any:
    """Makes the module's convolutions and poolings run in C, in place. Its parameters and their names stay."""
    for layer in module.modules():
        if type(layer) in FASTER and not getattr(layer, "return_indices", False):
            layer.__class__ = FASTER[type(layer)]
    return module
