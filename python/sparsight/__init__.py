"""Runs trained point-cloud networks, and operators on points and octrees."""

from . import ops
from ._core import version as __version__
from .detection import Boxes, Camera, simulate
from .files import Frame, frames, read, write
from .graph import Graph
from .model import Calibration, Model, Prediction, Sweeps, load
from .octree import Octree

__all__ = [
    "Boxes", "Calibration", "Camera", "Frame", "Graph", "Model", "Octree", "Prediction", "Sweeps",
    "__version__", "frames", "load", "ops", "read", "simulate", "write",
]  # fmt: skip
