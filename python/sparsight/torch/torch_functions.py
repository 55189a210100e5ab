"""PyTorch's functions as nodes. Each translation gets the tracer, the result, and then the call's own arguments."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from .._arrays import as_array
from .graph import Derived, NotTraceableError, Rows, Value
from .tracer import Tracer

Tensor = Any
MOST_INPUTS = 16


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotTraceableError(otherwise)


def matrix(tracer: Tracer, tensor: Tensor) -> Value:
    value = tracer.value(tensor)
    require(value.rows.kind != "flat voxels" or tensor.shape[-1] == value.channels, "flattened voxels")
    return value


def along_channels(tensor: Tensor, dim: int) -> None:
    require(dim in (-1, tensor.ndim - 1), "another axis than the channels")


def constant(tracer: Tracer, operand: Any, channels: int) -> Any:
    require(tracer.meaning(operand) is None, "weights that depend on the input")
    if operand is None:
        return None
    values = as_array(operand)
    require(values.size == values.shape[-1] and values.size in (1, channels), "a constant for each row")
    return values.ravel()


def unchanged(tracer: Tracer, result: Tensor, input: Tensor, *_: Any, **__: Any) -> Any:
    meaning = tracer.meaning(input)
    require(result.shape == input.shape, "another shape")
    require(not isinstance(meaning, Value) or result.dtype in (torch.float32, torch.float64), "another type")
    return meaning or tracer.value(input)


def reshape(tracer: Tracer, result: Tensor, input: Tensor, *_: Any, **__: Any) -> Any:
    value = tracer.value(input)
    if value.rows.kind == "voxels" and result.shape == (len(input), input[0].numel()):
        return replace(value, rows=Rows("flat voxels", None, value.rows.is_grown))
    return unchanged(tracer, result, input)


def dropout(
    tracer: Tracer, result: Tensor, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Any:
    require(not training or p == 0, "training=True; call eval() first")
    return unchanged(tracer, result, input)


def activation(
    op: str, tracer: Tracer, _: Tensor, input: Tensor, inplace: bool = False, approximate: str = "none"
) -> Value:
    require(approximate == "none", "an approximation")
    return tracer.graph.rowwise(op, [tracer.value(input)])


def leaky_relu(tracer: Tracer, _: Tensor, input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Value:
    require(negative_slope <= 1, "a slope above 1")
    value = tracer.value(input)
    return tracer.graph.rowwise("maximum", [value, tracer.graph.affine(value, negative_slope, 0)])


def silu(tracer: Tracer, _: Tensor, input: Tensor, inplace: bool = False) -> Value:
    value = tracer.value(input)
    return tracer.graph.rowwise("multiply", [value, tracer.graph.rowwise("sigmoid", [value])])


def softmax(tracer: Tracer, _: Tensor, input: Tensor, dim: int, _stacklevel: int = 0, dtype: Any = None) -> Value:
    along_channels(input, dim)
    return tracer.graph.rowwise("softmax", [matrix(tracer, input)])


def arithmetic(op: str, tracer: Tracer, result: Tensor, input: Any, other: Any) -> Value:
    graph, operands = tracer.graph, (input, other)
    values = [matrix(tracer, operand) for operand in operands if tracer.meaning(operand)]
    require(all(operand.shape == result.shape for operand in operands if tracer.meaning(operand)), "broadcasting")
    if len(values) == 2:
        return graph.rowwise(op, values)
    is_first = tracer.meaning(input) is not None
    number = constant(tracer, other if is_first else input, values[0].channels)
    if op in ("add", "multiply") or (is_first and op != "maximum"):
        steps = {"add": (1, number), "subtract": (1, -1.0 * number), "multiply": (number, 0)}
        return graph.affine(values[0], *(steps[op] if op in steps else (1 / number, 0)))
    filled = graph.affine(values[0], 0, number)
    return graph.rowwise(op, [*values, filled] if is_first else [filled, *values])


def linear(tracer: Tracer, _: Tensor, input: Tensor, weight: Tensor, bias: Tensor = None) -> Value:
    value, out = tracer.value(input), len(weight)
    require(tracer.meaning(weight) is None and value.rows.kind != "voxels", "voxels, or weights that are computed")
    weights = {"weight": weight, "bias": constant(tracer, bias, out)}
    if value.rows.kind == "flat voxels":
        return tracer.layer("dense", [value], "samples", out, {"channels": out}, **weights)
    return tracer.graph.rowwise("dense", [value], out, {"channels": out}, **weights)


def matmul(tracer: Tracer, result: Tensor, input: Tensor, other: Tensor) -> Value:
    require(other.ndim == 2 and tracer.meaning(other) is None, "anything but constant weights on the right")
    return linear(tracer, result, input, other.T)


def batch_norm(
    tracer: Tracer,
    _: Tensor,
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor = None,
    bias: Tensor = None,
    training: bool = False,
    momentum: float = 0,
    eps: float = 1e-5,
) -> Value:
    require(not training, "a batch's own statistics; call eval() first")
    require(input.ndim == 2, "voxels")
    value = matrix(tracer, input)
    scale, shift = (
        np.ones(value.channels) if weight is None else weight,
        np.zeros(value.channels) if bias is None else bias,
    )
    norm = {"norm_scale": scale, "norm_shift": shift, "norm_mean": running_mean, "norm_variance": running_var}
    return tracer.graph.rowwise("batch_norm", [value], 0, {"epsilon": eps}, **norm)


def joined(tracer: Tracer, op: str, values: list[Value]) -> Value:
    if len(values) > MOST_INPUTS:
        values = [joined(tracer, op, values[: 1 - MOST_INPUTS]), *values[1 - MOST_INPUTS :]]
    channels = sum(value.channels for value in values) if op == "concat" else 0
    return tracer.graph.rowwise(op, values, channels) if len(values) > 1 else values[0]


def cat(tracer: Tracer, result: Tensor, tensors: list[Tensor], dim: int = 0) -> Value:
    along_channels(result, dim)
    return joined(tracer, "concat", [matrix(tracer, tensor) for tensor in tensors])


def stack(tracer: Tracer, _: Tensor, tensors: list[Tensor], dim: int = 0) -> Derived:
    require(dim == 0, "another axis than 0")
    return Derived("stack", [matrix(tracer, tensor) for tensor in tensors])


def total(is_mean: bool, tracer: Tracer, _: Tensor, input: Tensor, dim: int) -> Value:
    values = tracer.derived(input, "stack")
    require(dim == 0, "another axis than 0")
    value = joined(tracer, "add", values)
    return tracer.graph.affine(value, 1 / len(values), 0) if is_mean else value


def argmax(tracer: Tracer, _: Tensor, input: Tensor, dim: int) -> Derived:
    along_channels(input, dim)
    require(input.shape[-1] == 2, "other than two channels")
    return Derived("choice between two logits", [matrix(tracer, input)])


def getitem(tracer: Tracer, _: Tensor, input: Tensor, index: Any) -> Value:
    is_pair = isinstance(index, tuple) and len(index) == 2 and all(isinstance(part, slice) for part in index)
    require(input.ndim == 2 and is_pair and index[0] == slice(None), "anything but a slice of the channels")
    return tracer.graph.pick(matrix(tracer, input), index[1])


def split(
    tracer: Tracer, result: list[Tensor], input: Tensor, sizes: Any = None, dim: int = 0, **_: Any
) -> list[Value]:
    along_channels(input, dim)
    ends = np.cumsum([part.shape[-1] for part in result])
    value = matrix(tracer, input)
    return [tracer.graph.pick(value, slice(end - part.shape[-1], end)) for part, end in zip(result, ends, strict=True)]


def reversed_arithmetic(op: str, tracer: Tracer, result: Tensor, input: Any, other: Any) -> Value:
    return arithmetic(op, tracer, result, other, input)


OPERATIONS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "truediv": "divide",
    "maximum": "maximum",
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["clone", "contiguous", "detach", "to", "cpu", "float", "int", "long"], unchanged),
    **dict.fromkeys(["flatten", "view", "reshape"], reshape),
    **{name: partial(activation, name) for name in ("relu", "sigmoid", "tanh", "gelu")},
    **{prefix + name: partial(arithmetic, op) for name, op in OPERATIONS.items() for prefix in ("", "i")},
    **{f"r{name}": partial(reversed_arithmetic, op) for name, op in OPERATIONS.items()},
    **{function.__name__: function for function in (dropout, leaky_relu, silu, softmax, linear, matmul, batch_norm)},
    **{function.__name__: function for function in (cat, stack, argmax, getitem, split)},
    "mm": matmul,
    "concat": cat,
    "chunk": split,
    "neg": partial(arithmetic, "multiply", other=-1),
    "sum": partial(total, False),
    "mean": partial(total, True),
}
