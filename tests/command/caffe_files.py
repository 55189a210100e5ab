"""Seeded Caffe models, with a dense float64 computation of what each layer gives."""

import struct

import numpy as np


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def refine(volume):
    return volume.repeat(2, -3).repeat(2, -2).repeat(2, -1)


def siblings(volume):
    """[..., x, y, z] as [..., x / 2, y / 2, z / 2, 8]."""
    return np.stack([volume[..., x::2, y::2, z::2] for x, y, z in np.ndindex(2, 2, 2)], -1)


class Net:
    """`occupied` has a volume of flags for each depth. A blob is a volume [channels, x, y, z], or a vector."""

    def __init__(self, occupied):
        self.occupied, self.blobs, self.layers, self.random = occupied, {}, [], np.random.default_rng(0)

    def add(self, kind, bottoms, tops, value=None, weights=(), settings=b""):
        layer = field(1, f"{kind}/{len(self.layers)}") + field(2, kind) + settings
        layer += b"".join(field(3, name) for name in bottoms) + b"".join(field(4, name) for name in tops)
        for blob in weights:
            shape = field(7, field(1, b"".join(map(varint, blob.shape))))
            layer += field(7, shape + field(5, blob.astype("<f4").tobytes()))
        self.layers.append(field(100, layer))
        if value is not None and value.ndim == 4:
            depth = len(value[0]).bit_length() - 1
            value = value * (depth <= 2 or refine(self.occupied[depth - 1]))
        self.blobs[tops[0]] = value

    def normal(self, *shape):
        return self.random.normal(0, np.prod(shape[1:]) ** -0.5 * 2, shape).astype("f").astype(float)

    def data(self, top, volume, kind="OctreeDataBase"):
        settings = field(1, len(volume[0]).bit_length() - 1) + field(8, "feature") + field(12, len(volume))
        self.add(kind, [], [top, "label"], volume, settings=field(147, settings))

    def conv(self, bottom, top, channels):
        """With its batch norm, scale and ReLU."""
        x, side = np.pad(self.blobs[bottom], [(0, 0), (1, 1), (1, 1), (1, 1)]), len(self.blobs[bottom][0])
        weights, bias = self.normal(channels, len(x), 27, 1), self.normal(channels)
        taps = [x[:, i : i + side, j : j + side, k : k + side] for i, j, k in np.ndindex(3, 3, 3)]
        y = np.einsum("oct,tcxyz->oxyz", weights[..., 0], taps) + bias[:, None, None, None]
        self.add("OctreeConv", [bottom], [top], y, [weights, bias], field(106, field(4, 3) + field(6, 1)))
        mean, variance, scale, shift = self.random.uniform(0.5, 1.5, (4, channels, 1, 1, 1)).astype("f")
        y = (y - mean / 4) / np.sqrt(variance / 4 + 1e-5)
        self.add("BatchNorm", [top], [top], y, [mean.ravel(), variance.ravel(), np.array([4])])
        self.add("Scale", [top], [top], y * scale + shift, [scale.ravel(), shift.ravel()])
        self.add("ReLU", [top], [top], np.maximum(self.blobs[top], 0))

    def pool(self, bottom, top):
        grouped = siblings(self.blobs[bottom])
        self.blobs[top + " mask"] = grouped.argmax(-1)
        pooled = grouped.max(-1) * self.occupied[len(grouped[0]).bit_length() - 1]
        self.add("OctreePooling", [bottom], [top, top + " mask"], pooled)

    def unpool(self, bottom, pool, top):
        slots = np.einsum("a,axyz->xyz", [4, 2, 1], np.indices(refine(self.blobs[bottom][0]).shape) % 2)
        value = refine(self.blobs[bottom]) * (refine(self.blobs[pool + " mask"]) == slots)
        self.add("OctreeUnpooling", [bottom, pool + " mask"], [top], value)

    def classify(self, bottom, classes):
        weights = self.normal(classes, self.blobs[bottom].size)
        self.add("Octree2FullVoxel", [bottom], ["voxels"])
        self.add("Dropout", ["voxels"], ["voxels"])
        self.add("InnerProduct", ["voxels"], ["logits"], weights @ self.blobs[bottom].ravel(), [weights])
        self.add("SoftmaxWithLoss", ["logits", "label"], ["loss"])

    def segment(self, bottom, classes):
        weights = self.normal(classes, len(self.blobs[bottom]), 1, 1)
        logits = np.einsum("oc,cxyz->oxyz", weights[..., 0, 0], self.blobs[bottom])
        self.add("Convolution", [bottom], ["logits"], logits, [weights])

    def save(self, path):
        path.write_bytes(field(1, "seeded") + b"".join(self.layers))
        return path
