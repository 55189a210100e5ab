"""Layers of networks, without gradients."""

from typing import Literal, TypedDict, Unpack

import numpy as np

from .. import _core
from .._arrays import Array, ArrayLike, as_array, choice


class FilterOptions(TypedDict, total=False):
    offset: ArrayLike
    in_importance: ArrayLike
    out_importance: ArrayLike
    neighbor_importance: ArrayLike
    coordinate_mapping: Literal["ball_to_cube_radial", "ball_to_cube_volume_preserving", "identity"]
    interpolation: Literal["linear", "linear_border", "nearest_neighbor"]
    align_corners: bool
    normalize: bool
    threads: int


def convolve(
    operands: tuple[ArrayLike, ...],
    extents: ArrayLike,
    transposed: bool,
    offset: ArrayLike = None,
    in_importance: ArrayLike = None,
    out_importance: ArrayLike = None,
    neighbor_importance: ArrayLike = None,
    coordinate_mapping: str = "ball_to_cube_radial",
    interpolation: str = "linear",
    align_corners: bool = False,
    normalize: bool = False,
    threads: int = 0,
) -> Array:
    mappings = "ball_to_cube_radial", "ball_to_cube_volume_preserving", "identity"
    mapping = choice("coordinate_mapping", coordinate_mapping, mappings)
    between = choice("interpolation", interpolation, ("linear", "linear_border", "nearest_neighbor"))
    sizes = as_array(extents)
    optional = offset, in_importance, out_importance, neighbor_importance
    flags = mapping, between, align_corners, normalize, transposed, threads
    return np.asarray(
        _core.continuous_conv(*operands, sizes[:, None] if sizes.ndim == 1 else sizes, *optional, *flags)[0]
    )


def continuous_conv(
    filters: ArrayLike,
    in_positions: ArrayLike,
    out_positions: ArrayLike,
    features: ArrayLike,
    indices: ArrayLike,
    splits: ArrayLike,
    extents: ArrayLike,
    **options: Unpack[FilterOptions],
) -> Array:
    """Filters are [z, y, x, in, out]. `indices` and `splits` list each output's inputs.

    `extents` is the filter's diameter: one number, one for each output, or [1 or outputs, 3].
    """
    return convolve((filters, in_positions, out_positions, features, indices, splits), extents, False, **options)


def continuous_conv_transpose(
    filters: ArrayLike,
    in_positions: ArrayLike,
    out_positions: ArrayLike,
    features: ArrayLike,
    indices: ArrayLike,
    splits: ArrayLike,
    extents: ArrayLike,
    **options: Unpack[FilterOptions],
) -> Array:
    """The same with the filter around each input, to which the extents and the normalisation then belong."""
    return convolve((filters, in_positions, out_positions, features, indices, splits), extents, True, **options)


def three_interpolate(features: ArrayLike, indices: ArrayLike, weights: ArrayLike, *, threads: int = 0) -> Array:
    """[queries, channels], from features [points, channels] and what `three_nn` gives."""
    return np.asarray(_core.interpolate(features, indices, weights, threads)[0])


def channel_shuffle(x: ArrayLike, groups: int, layout: Literal["nchw", "nhwc"] = "nchw", *, threads: int = 0) -> Array:
    """Moves channel k of group g to k * groups + g."""
    source = as_array(x)
    result = np.empty(source.shape, source.dtype)
    _core.channel_shuffle(result, source, groups, choice("layout", layout, ("nchw", "nhwc")), threads)
    return result
