"""Writers of point files for the tests. Each takes a NumPy array with named fields."""

import ctypes
import struct

import laspy
import numpy as np
import plyfile
from numpy.lib import recfunctions


def named(points, names=("x", "y", "z", "intensity")):
    return recfunctions.unstructured_to_structured(np.asarray(points), names=list(names))


def lines_of(array, separator=" "):
    return "".join(separator.join(repr(v) for cell in row for v in np.ravel(cell).tolist()) + "\n" for row in array)


def lzf(data):
    packed = ctypes.create_string_buffer(2 * len(data) + 64)
    size = ctypes.CDLL("liblzf.so.1").lzf_compress(data, len(data), packed, len(packed))
    return struct.pack("<II", size, len(data)) + packed.raw[:size]


def save_pcd(path, array, encoding, height=1, pack_padding=False):
    """Fields whose names start with _ are padding."""
    types = [array.dtype[name] for name in array.dtype.names]
    real = [name for name in array.dtype.names if name[0] != "_"]
    header = {
        "VERSION": [0.7],
        "FIELDS": [name if name in real else "_" for name in array.dtype.names],
        "SIZE": [kind.base.itemsize for kind in types],
        "TYPE": [kind.base.kind.upper() for kind in types],
        "COUNT": [int(np.prod(kind.shape)) for kind in types],
        "WIDTH": [len(array) // height],
        "HEIGHT": [height],
        "POINTS": [len(array)],
        "DATA": [encoding],
    }
    text = "".join(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items()).encode()
    columns = b"".join(array[name].tobytes() for name in (array.dtype.names if pack_padding else real))
    data = {"ascii": lambda: lines_of(array[real]).encode(), "binary": array.tobytes}.get(
        encoding, lambda: lzf(columns)
    )
    path.write_bytes(text + data())


def save_ply(path, array, encoding, others=()):
    elements = [plyfile.PlyElement.describe(array, "vertex"), *others]
    plyfile.PlyData(elements, text=encoding == "ascii", byte_order=">" if encoding == "big" else "<").write(str(path))


def make_las(array, version="1.2", point_format=1, scale=0.001, offset=(0, 0, 0)):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.full(3, scale), np.array(offset)
    data = laspy.LasData(header)
    data.x, data.y, data.z, data.intensity = (array[name].astype(float) for name in ("x", "y", "z", "intensity"))
    return data
