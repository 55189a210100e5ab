"""PointPillars in PyTorch, from the host's points to decoded boxes, without a step that waits for the host.

It does less than the real model, in PyTorch's favour: it caps neither pillars nor their points, and suppresses no box.
"""

from pathlib import Path
from typing import Any

import numpy as np
import peers
import torch


class Pipeline:
    def __init__(self, model: Path, points: peers.Array, device: str) -> None:
        description, weights = peers.read_model(model)
        settings = {node["op"]: node["settings"] for node in description["nodes"]}
        self.dtype = torch.float16 if device == "cuda" else torch.float32
        self.network = peers.torch_network(model, self.dtype, device)
        self.keep, self.parts = settings["select_anchors"]["keep"], settings["pillar_encoder"]["describe"]

        def constant(values: Any) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        self.low, self.high = constant(settings["pillarize"]["range"]).view(2, 3)
        self.size, self.anchors = (
            constant(settings["pillarize"]["size"]),
            constant(settings["decode_anchors"]["anchors"]),
        )
        self.width, self.height, _ = ((self.high - self.low) / self.size).round().int().tolist()
        layer = settings["pillar_encoder"]["layers"][0]
        scale, shift, mean, variance = (weights[layer["weights"][role]] for role in peers.NORM_ROLES)
        factor = scale / np.sqrt(variance + layer["epsilon"])
        self.weight = constant(weights[layer["weights"]["weight"]] * factor[:, None]).to(self.dtype)
        self.bias = constant(shift - mean * factor).to(self.dtype)
        self.given, self.device = torch.from_numpy(points), device
        self.pinned = torch.empty(points.shape, pin_memory=device == "cuda").copy_(self.given)
        self.boxes = torch.empty(self.keep, 10, pin_memory=device == "cuda")

    def canvas(self) -> torch.Tensor:
        points, cells = self.pinned.to(self.device, non_blocking=True), self.width * self.height
        xyz = points[:, :3]
        place = ((xyz - self.low) / self.size).floor()
        is_inside = ((xyz >= self.low) & (xyz < self.high)).all(1)
        spare = cells + torch.arange(len(points), device=self.device) % 4096  # so that their atomics do not queue
        cell = torch.where(is_inside, (place[:, 1] * self.width + place[:, 0]).long(), spare)
        sums = points.new_zeros(cells + 4096, 4).index_add_(0, cell, torch.nn.functional.pad(xyz, (0, 1), value=1))[
            cell
        ]
        parts = {
            "xyz": xyz,
            "extra": points[:, 3:],
            "from_mean": xyz - sums[:, :3] / sums[:, 3:],
            "from_center": xyz - ((place + 0.5) * self.size + self.low),
        }
        described = torch.cat([parts[name] for name in self.parts], 1).to(self.dtype)
        rows = torch.nn.functional.linear(described, self.weight, self.bias)
        canvas = rows.new_zeros(cells + 4096, rows.shape[1]).scatter_reduce_(
            0, cell[:, None].expand_as(rows), rows, "amax"
        )
        return canvas[:cells].view(1, self.height, self.width, -1).permute(0, 3, 1, 2)

    def run(self) -> None:
        maps = self.network(self.canvas())
        count, width = len(self.anchors), maps[0].shape[3]
        logits, shapes, turns = (one.permute(0, 2, 3, 1).reshape(-1, one.shape[1] // count) for one in maps)
        best, labels = logits.max(1)
        scores, chosen = best.topk(self.keep)
        anchor, shape, cell = self.anchors[chosen % count], shapes[chosen].float(), chosen // count
        xy = anchor[:, :2] + anchor[:, 3:5] * torch.stack([cell % width, cell // width], 1)
        columns = [
            xy + shape[:, :2] * anchor[:, 5:7].norm(dim=1, keepdim=True),
            anchor[:, 2:3] + shape[:, 2:3] * anchor[:, 7:8],
            anchor[:, 5:8] * shape[:, 3:6].exp(),
            anchor[:, 8:] + shape[:, 6:],
            torch.stack([turns[chosen].argmax(1), labels[chosen], scores.sigmoid()], 1),
        ]
        self.boxes.copy_(torch.cat(columns, 1), non_blocking=True)
