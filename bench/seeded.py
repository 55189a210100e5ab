"""State dicts of stock detectors with seeded weights, for those that have no trained fixture."""

import math

import numpy as np
from peers import Array


def he_scaled(random: np.random.Generator, shape: tuple[int, ...], transposed: bool = False) -> Array:
    fan_in = shape[0] if transposed else math.prod(shape[1:])
    return random.normal(0, (2 / fan_in) ** 0.5, shape).astype("f")


class Weights(dict[str, Array]):
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)

    def layer(self, name: str, norm: str, *shape: int, transposed: bool = False) -> None:
        """With a batch norm near the identity."""
        self[f"{name}.weight"] = he_scaled(self.random, shape, transposed)
        for role, mean in ("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1):
            self[f"{norm}.{role}"] = self.random.normal(mean, 0.02, shape[transposed]).astype("f")

    def step(self, sequence: str, index: int, *shape: int, transposed: bool = False) -> None:
        self.layer(f"{sequence}.{index}", f"{sequence}.{index + 1}", *shape, transposed=transposed)

    def block(self, sequence: str, first: int, inputs: int, width: int, layers: int) -> None:
        for i in range(layers):
            self.step(sequence, first + 3 * i, width, width if i else inputs, 3, 3)

    def output(self, name: str, *shape: int) -> None:
        """Small, so that boxes have likely sizes."""
        self[f"{name}.weight"] = he_scaled(self.random, shape) / np.float32(10)
        self[f"{name}.bias"] = np.zeros(shape[0], "f")


def pointpillars() -> Weights:
    """MMDetection3D's, for KITTI. Few anchors pass, as in a trained one."""
    weights, encoder = Weights(), "voxel_encoder.pfn_layers.0"
    weights.layer(f"{encoder}.linear", f"{encoder}.norm", 64, 10)
    for index, (inputs, width, layers) in enumerate([(64, 64, 4), (64, 128, 6), (128, 256, 6)]):
        weights.block(f"backbone.blocks.{index}", 0, inputs, width, layers)
        weights.step(f"neck.deblocks.{index}", 0, width, 128, 2**index, 2**index, transposed=True)
    for name, width in ("cls", 18), ("reg", 42), ("dir_cls", 12):
        weights.output(f"bbox_head.conv_{name}", width, 384, 1, 1)
    weights["bbox_head.conv_cls.bias"] -= 2.5
    return weights


def centerpoint() -> Weights:
    """MMDetection3D's, on pillars, for nuScenes."""
    weights, encoder = Weights(), "pts_voxel_encoder.pfn_layers.0"
    weights.layer(f"{encoder}.linear", f"{encoder}.norm", 64, 11)
    weights[f"{encoder}.linear.weight"][:, :4] /= np.array([30, 30, 1, 50])  # metres, and intensities up to 255
    for index, sizes in enumerate([(64, 64, 4), (64, 128, 6), (128, 256, 6)]):
        weights.block(f"pts_backbone.blocks.{index}", 0, *sizes)
    for index, shape in enumerate([(128, 64, 2, 2), (128, 128, 1, 1), (256, 128, 2, 2)]):
        weights.step(f"pts_neck.deblocks.{index}", 0, *shape, transposed=index == 2)
    weights.layer("pts_bbox_head.shared_conv.conv", "pts_bbox_head.shared_conv.bn", 64, 384, 3, 3)
    for task, classes in enumerate([1, 2, 2, 1, 2, 2]):
        for name, width in {"heatmap": classes, "reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}.items():
            branch = f"pts_bbox_head.task_heads.{task}.{name}"
            weights.layer(f"{branch}.0.conv", f"{branch}.0.bn", 64, 64, 3, 3)
            weights.output(f"{branch}.1", width, 64, 3, 3)
    return weights


def second() -> Weights:
    """OpenPCDet's, for KITTI."""
    weights, inputs = Weights(), 4
    widths = {"conv_input": 16, "conv1.0": 16}
    widths |= {f"conv{stage}.{i}": width for stage, width in ((2, 32), (3, 64), (4, 64)) for i in range(3)}
    for name, width in widths.items():
        weights.step(f"backbone_3d.{name}", 0, width, 3, 3, 3, inputs)
        inputs = width
    weights.step("backbone_3d.conv_out", 0, 128, 3, 1, 1, inputs)
    for index, (inputs, width) in enumerate([(256, 128), (128, 256)]):
        weights.block(f"backbone_2d.blocks.{index}", 1, inputs, width, 6)
        weights.step(f"backbone_2d.deblocks.{index}", 0, width, 256, index + 1, index + 1, transposed=True)
    for name, width in ("cls", 18), ("box", 42), ("dir_cls", 12):
        weights.output(f"dense_head.conv_{name}", width, 512, 1, 1)
    return weights
