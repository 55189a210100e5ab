"""ocnn's networks on Sparsight: for inference, and for faster training. It needs PyTorch and ocnn."""

from .converted import Converted, convert
from .functions import accelerate, octree_avg_pool, octree_conv, octree_deconv, octree_global_pool, octree_max_pool
from .trees import Collate, from_ocnn, to_ocnn

__all__ = [
    "Collate", "Converted", "accelerate", "convert", "from_ocnn",
    "octree_avg_pool", "octree_conv", "octree_deconv", "octree_global_pool", "octree_max_pool", "to_ocnn",
]  # fmt: skip
