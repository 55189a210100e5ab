"""Comparisons with the ocnn package. They run under build/ocnn's Python, with the build's package on its path."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "tests/command")]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(scope="session")
def samples():
    """Three shells, of which one reaches the faces of the box."""
    random, shells = np.random.default_rng(0), []
    for count, radii in ((900, [0.7, 0.5, 0.3]), (400, [0.999, 0.999, 0.2]), (60, [0.2, 0.6, 0.6])):
        normals = random.normal(size=(count, 3))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        parts = {"points": normals * radii, "normals": normals, "features": random.random((count, 2))}
        shells.append({name: values.astype("f") for name, values in parts.items()})
    return shells


@pytest.fixture
def golden():
    folder = ROOT.parent / "shared/data/octree/ocnn-pytorch"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return lambda name: dict(np.load(folder / f"{name}.npz"))
