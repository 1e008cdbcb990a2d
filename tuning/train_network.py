"""Train the fiber network on simulated fields, and write its weights. See docs/how-to/retrain-the-network.md."""

import argparse
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from examples import Example, make_example, random_view
from export import export
from model import Network
from muon import Muon
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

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

BATCH = 8
POOL = 2500  # drawing a field takes as long as learning from four, so the latest are reused
FIRST_FIELDS = 200  # until the pool holds these, it fills faster
WARM_UP_STEPS = 50
FALLING_SHARE = 0.6  # of the steps, over which the rate falls to nothing
HARD_SHARE = 0.4
AVERAGED_STEPS = 200  # the weights that are kept are a running mean over about so many
REPORT_STEPS = 250
SAMPLE_BATCHES = 12  # from which the ranges of the 8-bit activations are set


class Batch(NamedTuple):
    cells: torch.Tensor
    votes: torch.Tensor
    traits: torch.Tensor


def losses(output: torch.Tensor, batch: Batch) -> torch.Tensor:
    """One loss for each of the outputs. Crowded fields weigh less a fiber, so that they do not drown the rest."""
    surprise = functional.binary_cross_entropy_with_logits
    votes, presence = output.movedim(1, -1), batch.votes[:, PRESENCE].movedim(1, -1).float().contiguous()
    weight = (presence.sum((1, 2, 3)) + 300) ** -0.7
    weight = weight / (weight * (presence.sum((1, 2, 3)) + 50)).sum()
    field, row, column, bearing = torch.nonzero(presence > 0.1, as_tuple=True)
    channels = torch.cat([torch.arange(0, BRIGHT, BEARINGS)[:, None] + bearing, torch.full_like(bearing, BRIGHT)[None]])
    given, right = votes[field, row, column, channels], batch.votes[field, :, bearing, row, column].float().T
    share, signs = right[PRESENCE] * weight[field], batch.traits[field, 0, row, column]
    error = functional.smooth_l1_loss(given[:-1], right, reduction="none", beta=0.03)
    leeway = (right[WIDTH].exp() * USUAL_WIDTH_PX / 16).clamp(min=1)
    covered = surprise(given[CLEAR], right[CLEAR], reduction="none")
    bright = surprise(given[-1], (signs > 0).float(), reduction="none") * (signs != 0)
    parts = (1.2 * error[OFFSET] / leeway, 0.7 * error[TURN], 1.2 * error[WIDTH], 0.2 * covered, 0.1 * bright)
    emphasis = batch.traits[:, 0].abs().clamp(min=1)
    lines = (surprise(votes[..., :BEARINGS], presence, reduction="none").sum(3) * emphasis).sum((1, 2))
    ends = surprise(votes[..., END], batch.traits[:, 1], reduction="none").sum((1, 2))
    return torch.stack([lines @ weight, *(part @ share for part in parts), 0.7 * ends @ weight])


def batches(rng: np.random.Generator, hard_share: float) -> Iterator[Batch]:
    pool: deque[Example] = deque(maxlen=POOL)
    while True:
        pool.extend(make_example(rng, hard_share) for _ in range(1 if len(pool) > FIRST_FIELDS else 4))
        views = [random_view(rng, pool[index]) for index in rng.integers(len(pool), size=BATCH)]
        levels, votes, traits = (torch.from_numpy(np.stack(arrays)) for arrays in zip(*views, strict=True))
        cells = functional.pixel_unshuffle(levels[:, None], CELL_PX).contiguous(memory_format=torch.channels_last)
        yield Batch(cells, votes, traits)


def samples(seed: int, count: int = SAMPLE_BATCHES) -> torch.Tensor:
    return torch.cat([batch.cells for batch in islice(batches(np.random.default_rng(seed), 0), count)])


def train(network: Network, stream: Iterator[Batch], rates: np.ndarray) -> Iterator[np.ndarray]:
    """Take a step at each rate, and yield its losses."""
    kernels = [value for name, value in network.named_parameters() if value.ndim == 4 and "head" not in name]
    others = [value for name, value in network.named_parameters() if value.ndim < 4 or "head" in name]
    optimisers = [Muon(kernels, 0, weight_decay=0.03), torch.optim.AdamW(others, 0, weight_decay=0, fused=True)]
    for step, (rate, batch) in enumerate(zip(rates.tolist(), stream, strict=False)):
        loss = losses(network(batch.cells), batch)
        network.zero_grad()
        loss.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP_STEPS, 1)
            optimiser.step()
        yield loss.detach().numpy()


def practise(network: Network, stream: Iterator[Batch], rates: np.ndarray, checkpoint: Path) -> None:
    """Train, and leave the running mean of the weights in the network and in `checkpoint`."""
    mean = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / AVERAGED_STEPS), use_buffers=True)
    recent: deque[np.ndarray] = deque(maxlen=REPORT_STEPS)
    for step, loss in enumerate(train(network, stream, rates), 1):
        recent.append(loss)
        mean.update_parameters(network)
        if step % REPORT_STEPS == 0 or step == len(rates):
            print(step, "presence, offset, turn, width, clear, bright, end:", np.mean(recent, 0).round(3), flush=True)
            torch.save(mean.module.state_dict(), checkpoint)
    network.load_state_dict(mean.module.state_dict())


def stages(broad_steps: int, hard_steps: int, rate: float, seed: int) -> Iterator[tuple[Iterator[Batch], np.ndarray]]:
    """The first stage is on every kind of field, and the second dwells on the hard ones."""
    steps = broad_steps + hard_steps
    rates = rate * np.minimum((1 - np.arange(steps) / steps) / FALLING_SHARE, 1)
    for number, (part, hard_share) in enumerate(zip(np.split(rates, [broad_steps]), (0, HARD_SHARE), strict=True)):
        yield batches(np.random.default_rng(seed + 1000 * number), hard_share), part


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the ONNX file to write; a .pt checkpoint is kept beside it")
    parser.add_argument("--steps", type=int, nargs=2, default=[15_500, 13_500], help="for each of the two stages")
    parser.add_argument("--rate", type=float, default=0.004)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample-batches", type=int, default=SAMPLE_BATCHES)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # so that the sums, and with them the weights, do not depend on the number of cores
    cv2.setNumThreads(1)
    network, checkpoint = Network().to(memory_format=torch.channels_last), options.weights.with_suffix(".pt")
    for stream, rates in stages(*options.steps, options.rate, options.seed):
        practise(network, stream, rates, checkpoint)
    export(checkpoint, options.weights, samples(options.seed, options.sample_batches))


if __name__ == "__main__":
    main()
