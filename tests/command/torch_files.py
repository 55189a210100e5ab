"""Writes NumPy arrays as torch.save writes tensors, with Python's own pickler and without PyTorch."""

import collections
import io
import pickle
import struct
import sys
import types
import zipfile
from unittest import mock

import numpy as np

STORAGES = {"float32": "FloatStorage", "float16": "HalfStorage", "float64": "DoubleStorage", "int64": "LongStorage"}
MODULES = {name: types.ModuleType(name) for name in ("torch", "torch._utils")}


def stand_in(module, name):
    """Pickles as a reference to module.name."""
    return MODULES[module].__dict__.setdefault(name, type(name, (), {"__module__": module}))


class Parameter:
    def __init__(self, array):
        self.array = array

    def __reduce__(self):
        return stand_in("torch._utils", "_rebuild_parameter"), (self.array, True, collections.OrderedDict())


class Storage:
    def __init__(self, elements):
        self.elements = elements


class Pickler(pickle.Pickler):
    def __init__(self, stream, protocol, legacy):
        super().__init__(stream, protocol)
        self.storages, self.legacy = {}, legacy

    def reducer_override(self, value):
        if not isinstance(value, np.ndarray):
            return NotImplemented
        owner = value if value.base is None else value.base  # a view keeps its offset and strides
        offset = (value.ctypes.data - owner.ctypes.data) // value.itemsize
        strides = tuple(stride // value.itemsize for stride in value.strides)
        arguments = Storage(owner), offset, value.shape, strides, False, collections.OrderedDict()
        return stand_in("torch._utils", "_rebuild_tensor_v2"), arguments

    def persistent_id(self, value):
        if not isinstance(value, Storage):
            return None
        key = str(id(value.elements))
        self.storages[key] = value.elements
        kind = stand_in("torch", STORAGES[value.elements.dtype.name])
        return ("storage", kind, key, "cuda:0", value.elements.size) + (None,) * self.legacy


def pickled(content, protocol, legacy):
    stream = io.BytesIO()
    pickler = Pickler(stream, protocol, legacy)
    with mock.patch.dict(sys.modules, MODULES):
        pickler.dump(content)
    return stream.getvalue(), pickler.storages


def save_zip(path, content, protocol=2):
    data, storages = pickled(content, protocol, legacy=False)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("any name/data.pkl", data)
        archive.writestr("any name/byteorder", "little")
        for key, elements in storages.items():
            archive.writestr(f"any name/data/{key}", elements.tobytes("A"))


def save_legacy(path, content, protocol=2):
    data, storages = pickled(content, protocol, legacy=True)
    header = 0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True}
    parts = [*(pickle.dumps(item, protocol) for item in header), data, pickle.dumps(sorted(storages), protocol)]
    parts += [struct.pack("<q", storages[key].size) + storages[key].tobytes("A") for key in sorted(storages)]
    path.write_bytes(b"".join(parts))
