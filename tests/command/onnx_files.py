"""Small ONNX graphs with seeded weights, and what ONNX Runtime makes of them."""

import math

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

# The opset from which an operator takes these as inputs instead of attributes.
MOVED = {"Slice": 10, "Pad": 11, "Split": 13, "ReduceSum": 13, "Unsqueeze": 13, "ReduceMax": 18}


def evaluate(model, *arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return runtime.run(None, {port.name: np.float32(x) for port, x in zip(runtime.get_inputs(), arrays, strict=True)})


class Graph:
    """`graph.Relu(x)` adds a node and gives its output's name. Inputs that are no names become initializers."""

    def __init__(self, opset=13, seed=1):
        self.opset, self.random = opset, np.random.default_rng(seed)
        self.inputs, self.nodes, self.constants = [], [], []

    def __getattr__(self, op):
        def add(*inputs, count=1, output=None, **attributes):
            outputs = [output or f"value{len(self.nodes)}.{i}" for i in range(count)]
            self.nodes.append(helper.make_node(op, [self.name_of(x) for x in inputs], outputs, **attributes))
            return outputs if count > 1 else outputs[0]

        return add

    def name_of(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype("f4" if array.dtype.kind == "f" else "i8")
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def input(self, *shape):
        self.inputs.append(helper.make_tensor_value_info(f"input{len(self.inputs)}", onnx.TensorProto.FLOAT, shape))
        return self.inputs[-1].name

    def model(self, *outputs):
        ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, ports, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8)

    def listed(self, op, x, lists, **others):
        """The lists are attributes or inputs, as the opset has it."""
        add = getattr(self, op)
        return add(x, *lists.values(), **others) if self.opset >= MOVED[op] else add(x, **lists, **others)

    def weights(self, *shape, gain=1.0):
        return self.random.normal(0, gain / math.sqrt(math.prod(shape[1:])), shape)

    def conv(self, x, given, out, kernel=1, stride=1, group=1, pad=None, gain=1.0, **others):
        weights, bias = self.weights(out, given // group, kernel, kernel, gain=gain), self.weights(out, gain=0.1)
        pads = [kernel // 2 if pad is None else pad] * 4
        return self.Conv(x, weights, bias, strides=[stride] * 2, pads=pads, group=group, **others)

    def norm(self, x, channels):
        ranges = (0.08, 0.12), (-0.1, 0.2), (-0.1, 0.1), (5e-3, 1e-2)
        return self.BatchNormalization(x, *(self.random.uniform(*r, channels) for r in ranges), epsilon=1e-3)

    def layer(self, x, given, out, *window, **others):
        return self.Relu(self.norm(self.conv(x, given, out, *window, **others), out))

    def pool(self, op, x, kernel, stride, pad, **others):
        return getattr(self, op)(x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[pad] * 4, **others)

    def enlarge(self, x, factor):
        scales = [1.0, 1, factor, factor]
        return self.Upsample(x, scales) if self.opset < 10 else self.Resize(x, np.zeros(0), scales)

    def shuffle(self, x, groups, height, width):
        turned = self.Transpose(self.Reshape(x, [1, groups, -1, height, width]), perm=[0, 2, 1, 3, 4])
        return self.Reshape(turned, [0, -1, height, width])

    def unit_v1(self, x, channels, groups, *size):
        y = self.shuffle(self.layer(x, channels, channels, group=groups), groups, *size)
        y = self.norm(self.conv(y, channels, channels, 3, group=channels), channels)
        return self.Relu(self.Add(x, self.conv(y, channels, channels, group=groups)))

    def unit_v2(self, kept, x, half, *size):
        y = self.layer(self.conv(self.layer(x, half, half), half, half, 3, group=half), half, half)
        return self.shuffle(self.Concat(kept, y, axis=1), 2, *size)
