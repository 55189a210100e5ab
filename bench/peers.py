"""Runs a Sparsight model's dense network, from the canvas to the head's maps, in one of the peers.
spconv runs its sparse backbone instead.

Each peer gets a process of its own, so that its peak memory is its own and its idle threads disturb no other.
"""

import argparse
import importlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from measure import PRECISIONS, median_ms
from numpy.typing import NDArray
from safetensors import safe_open

Array = NDArray[np.float32]
Node = dict[str, Any]
Network = Callable[[], Array]
GRID_OPS = {"conv2d", "upconv2d", "batch_norm", "relu", "concat"}
VOXEL_OPS = GRID_OPS | {"sparse_conv"}
NORM_ROLES = ("norm_scale", "norm_shift", "norm_mean", "norm_variance")


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    with safe_open(path, "np") as file:
        names = file.keys()
        return json.loads(file.metadata()["sparsight"]), {name: file.get_tensor(name) for name in names}


def folded_layers(model: Path, ops: set[str] = GRID_OPS) -> list[Node]:
    """The layers of these kinds, with each batch norm folded into its convolution, as a careful user would have it."""
    description, weights = read_model(model)
    layers: list[Node] = []
    for node in (node for node in description["nodes"] if node["op"] in ops):
        tensors = {role: weights[name] for role, name in node["weights"].items()}
        if node["op"] != "batch_norm":
            layers.append(node | tensors)
            continue
        scale, shift, mean, variance = (tensors[role] for role in NORM_ROLES)
        factor, conv = scale / np.sqrt(variance + np.float32(node["settings"]["epsilon"])), layers[-1]
        shape = (1, -1, 1, 1) if conv["op"] == "upconv2d" else (-1,) + (1,) * (conv["weight"].ndim - 1)
        conv.update(name=node["name"], weight=conv["weight"] * factor.reshape(shape), bias=shift - mean * factor)
    return layers


def outputs_of(layers: list[Node]) -> list[str]:
    """The head's maps; the class scores come first."""
    read = {name for layer in layers for name in layer["inputs"]}
    return [layer["name"] for layer in layers if layer["name"] not in read]


def write_onnx(model: Path, canvas_shape: tuple[int, ...], path: Path) -> None:
    import onnx

    layers, nodes, weights = folded_layers(model), [], []
    for layer in layers:
        name, settings = layer["name"], layer["settings"]
        roles = [role for role in ("weight", "bias") if role in layer]
        weights += [onnx.numpy_helper.from_array(layer[role], f"{name}/{role}") for role in roles]
        op = {"conv2d": "Conv", "upconv2d": "ConvTranspose", "relu": "Relu", "concat": "Concat"}[layer["op"]]
        attributes: dict[str, Any] = {"axis": 1} if op == "Concat" else {}
        if roles:
            attributes = {"strides": [settings["stride"]] * 2, "pads": [settings.get("pad", 0)] * 4}
            attributes["kernel_shape"] = layer["weight"].shape[2:]
        nodes.append(onnx.helper.make_node(op, layer["inputs"] + [f"{name}/{r}" for r in roles], [name], **attributes))
    canvas = onnx.helper.make_tensor_value_info(layers[0]["inputs"][0], onnx.TensorProto.FLOAT, canvas_shape)
    maps = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs_of(layers)]
    graph = onnx.helper.make_graph(nodes, "network", [canvas], maps, weights)
    onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)]), path)


def quantise(source: Path, given: Array, path: Path) -> None:
    """With per-channel weights, in the form that both OpenVINO and ONNX Runtime run in int8."""
    import onnx
    from onnxruntime import quantization

    graph = onnx.load(source)
    if graph.opset_import[0].version < 13:  # the first with per-channel scales
        graph = onnx.version_converter.convert_version(graph, 13)
    batches = iter([{graph.graph.input[0].name: given}])
    logging.disable(logging.WARNING)
    quantization.quantize_static(
        graph,
        path,
        SimpleNamespace(get_next=lambda: next(batches, None)),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["Conv", "ConvTranspose", "Relu", "Concat"],
    )


def file_for(precision: str, model: Path, given: Array) -> Path:
    if precision != "int8":
        return model
    if not (path := model.with_suffix(".int8.onnx")).exists():
        quantise(model.with_suffix(".onnx"), given, path)
    return path


def with_openvino(model: Path, canvas: Array, threads: int, precision: str) -> Network:
    import openvino

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if precision == "fp32":  # or it takes bf16 wherever the processor has it
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = openvino.Core().compile_model(model.with_suffix(".onnx"), "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:] = canvas

    def run() -> Array:
        request.start_async()
        request.wait()
        return np.asarray(request.get_output_tensor(0).data)

    return run


def with_onnxruntime(model: Path, canvas: Array, threads: int, _: str) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    runtime = onnxruntime.InferenceSession(model.with_suffix(".onnx"), options, providers=["CPUExecutionProvider"])
    return lambda: runtime.run(None, {runtime.get_inputs()[0].name: canvas})[0]


def torch_tensor(array: Array, dtype: Any, device: str = "cpu") -> Any:
    import torch

    value = torch.tensor(array, dtype=dtype, device=device)
    return value.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else value


def torch_network(model: Path, dtype: Any, device: str = "cpu") -> Callable[[Any], list[Any]]:
    """From a canvas to the head's maps."""
    import torch

    layers, functional = folded_layers(model), torch.nn.functional
    roles = "weight", "bias"
    parameters = [[torch_tensor(layer[role], dtype, device) for role in roles if role in layer] for layer in layers]
    last_reader = {name: layer["name"] for layer in layers for name in layer["inputs"]}

    def run(canvas: Any) -> list[Any]:
        values = {layers[0]["inputs"][0]: canvas}
        for layer, tensors in zip(layers, parameters, strict=True):
            inputs = [values.pop(n) if last_reader[n] == layer["name"] else values[n] for n in layer["inputs"]]
            if not tensors:
                values[layer["name"]] = inputs[0].relu_() if layer["op"] == "relu" else torch.cat(inputs, 1)
                continue
            convolve = functional.conv2d if layer["op"] == "conv2d" else functional.conv_transpose2d
            geometry = {"stride": layer["settings"]["stride"], "padding": layer["settings"].get("pad", 0)}
            values[layer["name"]] = convolve(inputs[0], *tensors, **geometry)
        return [values[name] for name in outputs_of(layers)]

    return run


def with_pytorch(model: Path, canvas: Array, threads: int, precision: str) -> Network:
    import torch

    torch.set_num_threads(threads)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    run, start = torch_network(model, dtype), torch_tensor(canvas, dtype)
    return lambda: np.asarray(run(start)[0].float())


def with_spconv(model: Path, voxels: Array, threads: int, _: str) -> Network:
    """From rows of a voxel's place and features to each output channel's mean, which no order of the rows changes."""
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    spconv = importlib.import_module("spconv.pytorch")
    settings = {node["name"]: node["settings"] for node in read_model(model)[0]["nodes"]}
    modules, level = [], 0
    for layer in (layer for layer in folded_layers(model, VOXEL_OPS) if layer["op"] == "sparse_conv"):
        outputs, *kernel, inputs = layer["weight"].shape
        if len(layer["inputs"]) == 1:  # the layers of one level share their table of neighbours
            module = spconv.SubMConv3d(inputs, outputs, kernel, bias=False, indice_key=str(level))
        else:
            stride, pad = (np.repeat(settings[layer["inputs"][1]][key], (1, 2)).tolist() for key in ("stride", "pad"))
            module, level = spconv.SparseConv3d(inputs, outputs, kernel, stride, pad, bias=False), level + 1
        module.weight.copy_(torch.tensor(layer["weight"]))
        modules.append((module.eval(), torch.tensor(layer["bias"])))  # on the CPU, spconv adds no bias itself
    grid = settings["voxels"]
    width, height, _ = np.rint(np.diff(np.reshape(grid["range"], (2, 3)), axis=0)[0] / grid["size"]).astype(int)
    places = torch.tensor(np.c_[np.zeros(len(voxels)), voxels[:, :3]], dtype=torch.int32).contiguous()
    features = torch.tensor(voxels[:, 3:], dtype=torch.float32).contiguous()

    def run() -> Array:
        value = spconv.SparseConvTensor(features, places, [grid["depth"], int(height), int(width)], 1)
        for module, bias in modules:
            value = module(value)
            value.features.add_(bias).relu_()
        return np.asarray(value.features.mean(0))

    return run


PEERS = {"OpenVINO": with_openvino, "ONNX Runtime": with_onnxruntime, "PyTorch": with_pytorch}
ALL_PEERS = PEERS | {"spconv": with_spconv}
RIVALS = {"fp32": list(PEERS), "bf16": ["OpenVINO", "PyTorch"], "int8": ["OpenVINO", "ONNX Runtime"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=ALL_PEERS)
    for name in ("model", "canvas", "scores"):
        parser.add_argument(name, type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--tolerance", type=float, default=5e-3)
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    args = parser.parse_args()
    given, want = np.load(args.canvas), np.load(args.scores)
    run = ALL_PEERS[args.peer](file_for(args.precision, args.model, given), given, args.threads, args.precision)
    if args.precision == "fp32":
        np.testing.assert_allclose(run(), want, atol=args.tolerance, err_msg="the peer's outputs differ")
    print(median_ms(run, args.repeats))


if __name__ == "__main__":
    main()
