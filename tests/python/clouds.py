"""Awkward ragged batches."""

import itertools

import numpy as np

KINDS = "scattered", "lattice", "outliers"


def batch(kind, counts=(700, 0, 3, 1300), seed=0):
    """A lattice has many ties and copies."""
    random = np.random.default_rng(seed)
    points = random.normal(0, 1, (sum(counts), 3))
    if kind == "lattice":
        points = np.round(points * 2) / 2
    if kind == "outliers":
        points[::97] *= 3e7
    return points.astype("f"), np.cumsum([0, *counts])


def items(splits):
    return [np.arange(start, end) for start, end in itertools.pairwise(splits)]


def lists_of(indices, splits):
    return [indices[rows].tolist() for rows in items(splits)]
