"""What the head should give for a batch of windows, and the loss for giving something else."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from .dataset import CLASSES
from .layers import Tensor
from .network import PILLAR, STRIDE, describe
from .windows import SIDE, UNSURE, Window

CELL = PILLAR * STRIDE
PILLARS = round(SIDE / PILLAR)
CELLS = PILLARS // STRIDE
RADII = 0.7, 0.4, 0.45  # the cells within it of a centre predict the box, by class
POOR_OVERLAP = 0.35, 0.1, 0.1  # earns the lowest score, and 0.5 more the highest
CENTERS = (np.arange(CELLS) + 0.5) * CELL - SIDE / 2

Batch = dict[str, Tensor]


def make_batch(windows: Sequence[Window]) -> Batch:
    blame = np.ones((len(windows), CELLS, CELLS), "f")  # for a score where there is no centre
    cells, truths = [np.zeros(0, int)], [np.zeros((0, 9))]
    for sample, window in enumerate(windows):
        for box, kind in zip(window.boxes, window.classes, strict=True):
            distances = np.hypot(CENTERS - box[0], CENTERS[:, None] - box[1])
            radius = box[3] / 3 if kind == UNSURE else RADII[kind]
            blame[sample] *= np.clip(distances / radius - 0.9, 0, 1)
            y, x = np.nonzero((distances < radius) & (kind != UNSURE))
            cells.append((sample * CELLS + y) * CELLS + x)
            rest = np.tile([*box[2:], kind, (1.5 if kind == 0 else 1) / max(len(x), 1)], (len(x), 1))
            truths.append(np.c_[box[0] - CENTERS[x], box[1] - CENTERS[y], rest])
    features, starts, pillars = describe([window.points for window in windows], PILLARS)
    arrays = {"blame": blame.ravel(), "cells": np.concatenate(cells), "truths": np.concatenate(truths).astype("f")}
    return {"features": features, "starts": starts, "pillars": pillars} | {
        name: torch.from_numpy(array) for name, array in arrays.items()
    }


def box_errors(boxes: Tensor, truths: Tensor) -> tuple[Tensor, Tensor]:
    """Gives each box's loss, and about its overlap with the true one."""
    size, yaw = truths[:, 3:6], truths[:, 6]
    x, y = (boxes[:, :2] * CELL - truths[:, :2]).T
    shift = torch.stack([x * yaw.cos() + y * yaw.sin(), y * yaw.cos() - x * yaw.sin(), boxes[:, 2] - truths[:, 2]], 1)
    axis = boxes[:, 6:8] - torch.stack([(2 * yaw).sin(), (2 * yaw).cos()], 1)
    heading = boxes[:, 8:] - torch.stack([yaw.sin(), yaw.cos()], 1)
    own = boxes[:, 3:6].clamp(max=3).exp()
    common = ((own + size) / 2 - shift.abs()).minimum(own).minimum(size).clamp(min=0).prod(1)
    overlap = common / (own.prod(1) + size.prod(1) - common)
    slenderness = (size[:, 0] / size[:, 1] - 0.9).clamp(0.2, 1.2)  # the yaw of a square box matters little
    misses = (shift.abs() / size.sqrt()).sum(1) + (boxes[:, 3:6] - size.log()).abs().sum(1)
    turns = slenderness * axis.norm(dim=1) + 0.15 * heading.square().sum(1)
    askew = torch.sin(boxes[:, 6].atan2(boxes[:, 7]).detach() / 2 - yaw).abs()
    return misses + turns + (1 - overlap), overlap.detach() * (1 - slenderness * askew.clamp(max=0.6))


def losses(logits: Tensor, boxes: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """A centre's score should tell how well its box fits, so that the best box of an object wins."""
    truths, cells = batch["truths"], batch["cells"]
    kinds, weights = truths[:, 7].long(), truths[:, 8]
    errors, overlap = box_errors(boxes, truths)
    quality = 0.3 + 0.7 * ((overlap - overlap.new_tensor(POOR_OVERLAP)[kinds]) / 0.5).clamp(0, 1)
    wanted = functional.one_hot(kinds, len(CLASSES)) * quality[:, None]
    at_centers = logits.index_select(0, cells)
    missed = functional.binary_cross_entropy_with_logits(at_centers, wanted, reduction="none")
    missed = (missed * (at_centers.sigmoid() - wanted).abs()).sum(1)
    false = (functional.softplus(logits) * logits.sigmoid().square()).sum(1)
    total = weights.sum().clamp(min=1)
    return (missed @ weights + 0.2 * false @ batch["blame"]) / total, errors @ weights / total
