"""Whatever users hold, as the binding takes it."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
ArrayLike: TypeAlias = Any  # with the buffer protocol or DLPack, or a list
Path: TypeAlias = str | os.PathLike[str]


def as_array(value: ArrayLike) -> Array:
    """Copies only lists, foreign byte orders and bfloat16."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if value.__dlpack_device__()[0] not in (1, 3):  # the CPU's memory, pinned or not
            raise TypeError("got an array on an accelerator; move it to the CPU first")
        value = value.detach() if hasattr(value, "detach") else value
        value = np.from_dlpack(value.float() if str(getattr(value, "dtype", "")) == "torch.bfloat16" else value)
    array: Array = np.atleast_1d(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"got {type(value).__name__} of {array.dtype}, expected an array of real numbers")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def encoded(path: Path) -> bytes:
    return os.fsencode(path)


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{name}: got {value!r}, expected one of: {', '.join(choices)}")
    return choices.index(value)
