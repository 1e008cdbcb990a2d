"""The network's loss, and the steps that lower it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from pickapart.learning.model import Network
from pickapart.learning.muon import Muon
from pickapart.learning.targets import ENDING, KNOWN, SIGN, Example
from pickapart.segmentation.fibers.network import (
    BEARINGS,
    BRIGHT,
    CELL_PX,
    CLEAR,
    END,
    OFFSET,
    PRESENCE,
    TURN,
    USUAL_WIDTH_PX,
    WIDTH,
)

WARM_UP_STEPS = 50
FALLING_SHARE = 0.6  # of the steps, over which the rate falls to nothing


class Batch(NamedTuple):
    cells: torch.Tensor
    votes: torch.Tensor
    traits: torch.Tensor


def batch_of(examples: Iterable[Example]) -> Batch:
    """Of examples whose `pixels` are levels: one plane, or (planes, rows, columns)."""
    levels, votes, traits = (torch.from_numpy(np.stack(arrays)) for arrays in zip(*examples, strict=True))
    cells = functional.pixel_unshuffle(levels.view(len(levels), -1, *levels.shape[-2:]), CELL_PX)
    return Batch(cells.contiguous(memory_format=torch.channels_last), votes, traits)


def losses(output: torch.Tensor, batch: Batch) -> torch.Tensor:
    """One loss for each of the outputs. Crowded fields weigh less a fiber, so that they do not drown the rest."""
    surprise = functional.binary_cross_entropy_with_logits
    votes, presence = output.movedim(1, -1), batch.votes[:, PRESENCE].movedim(1, -1).float().contiguous()
    weight = (presence.sum((1, 2, 3)) + 300) ** -0.7
    weight = weight / (weight * (presence.sum((1, 2, 3)) + 50)).sum()
    field, row, column, bearing = torch.nonzero(presence > 0.1, as_tuple=True)
    channels = torch.cat([torch.arange(0, BRIGHT, BEARINGS)[:, None] + bearing, torch.full_like(bearing, BRIGHT)[None]])
    given, right = votes[field, row, column, channels], batch.votes[field, :, bearing, row, column].float().T
    share, signs = right[PRESENCE] * weight[field], batch.traits[field, SIGN, row, column]
    error = functional.smooth_l1_loss(given[:-1], right, reduction="none", beta=0.03)
    leeway = (right[WIDTH].exp() * USUAL_WIDTH_PX / 16).clamp(min=1)
    covered = surprise(given[CLEAR], right[CLEAR], reduction="none")
    bright = surprise(given[-1], (signs > 0).float(), reduction="none") * (signs != 0)
    parts = (1.2 * error[OFFSET] / leeway, 0.7 * error[TURN], 1.2 * error[WIDTH], 0.2 * covered, 0.1 * bright)
    known = batch.traits[:, KNOWN]
    emphasis = batch.traits[:, SIGN].abs().clamp(min=1) * known
    lines = (surprise(votes[..., :BEARINGS], presence, reduction="none").sum(3) * emphasis).sum((1, 2))
    ends = (surprise(votes[..., END], batch.traits[:, ENDING], reduction="none") * known).sum((1, 2))
    return torch.stack([lines @ weight, *(part @ share for part in parts), 0.7 * ends @ weight])


def falling_rates(rate: float, steps: int) -> np.ndarray:
    return rate * np.minimum((1 - np.arange(steps) / steps) / FALLING_SHARE, 1)


def train(network: Network, stream: Iterator[Batch], rates: np.ndarray, bfloat16: bool = False) -> Iterator[np.ndarray]:
    """Take a step at each rate, and yield its losses. `bfloat16` is twice as fast on a CPU with instructions for it."""
    network.to(memory_format=torch.channels_last)
    kernels = [value for name, value in network.named_parameters() if value.ndim == 4 and "head" not in name]
    others = [value for name, value in network.named_parameters() if value.ndim < 4 or "head" in name]
    optimisers = [Muon(kernels, 0, weight_decay=0.03), torch.optim.AdamW(others, 0, weight_decay=0, fused=True)]
    for step, (rate, batch) in enumerate(zip(rates.tolist(), stream, strict=False)):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            output = network(batch.cells)
        loss = losses(output.float(), batch)
        network.zero_grad()
        loss.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP_STEPS, 1)
            optimiser.step()
        yield loss.detach().numpy()
