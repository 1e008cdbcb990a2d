"""Train the fiber network on simulated fields, and write its weights. See docs/how-to/retrain-the-network.md."""

import argparse
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from examples import Example, make_example, random_view
from export import export
from model import VOTE_CHANNELS, Network
from torch.nn import functional

from pickapart.segmentation.fibers.network import (
    BEARINGS,
    CELL_PX,
    CLEAR,
    OFFSET,
    PRESENCE,
    TURN,
    USUAL_WIDTH_PX,
    WIDTH,
)

BATCH = 8
POOL = 1000  # drawing a field is slow, so the latest are reused
WARM_UP_STEPS = 50
REPORT_STEPS = 250


def losses(output: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """One loss for each of a vote's values. Crowded fields weigh less a fiber, so that they do not drown the rest."""
    votes, presence = output.movedim(1, -1), wanted[:, PRESENCE].movedim(1, -1).float().contiguous()
    weight = (presence.sum((1, 2, 3)) + 400) ** -0.6
    weight = weight / (weight * (presence.sum((1, 2, 3)) + 50)).sum()
    surprise = functional.binary_cross_entropy_with_logits(votes[..., :BEARINGS].float(), presence, reduction="none")
    field, row, column, bearing = torch.nonzero(presence > 0.1, as_tuple=True)
    given = votes[field, row, column, torch.arange(0, VOTE_CHANNELS, BEARINGS)[:, None] + bearing].float()
    right = wanted[field, :, bearing, row, column].float().T
    share = right[PRESENCE] * weight[field]
    error = functional.smooth_l1_loss(given, right, reduction="none", beta=0.03)
    leeway = (right[WIDTH].exp() * USUAL_WIDTH_PX / 16).clamp(min=1)
    covered = functional.binary_cross_entropy_with_logits(given[CLEAR], right[CLEAR], reduction="none")
    parts = (1.5 * error[OFFSET] / leeway, error[TURN], 1.5 * error[WIDTH], 0.3 * covered)
    return torch.stack([surprise.sum((1, 2, 3)) @ weight, *(part @ share for part in parts)])


def batches(rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    pool: deque[Example] = deque(maxlen=POOL)
    while True:
        pool.extend(make_example(rng) for _ in range(rng.integers(2) if len(pool) > POOL // 4 else 3))
        views = [random_view(rng, pool[index]) for index in rng.integers(len(pool), size=BATCH)]
        levels, votes = (torch.from_numpy(np.stack(arrays)) for arrays in zip(*views, strict=True))
        yield functional.pixel_unshuffle(levels[:, None], CELL_PX).contiguous(memory_format=torch.channels_last), votes


def train(network: Network, steps: int, rate: float, seed: int) -> Iterator[np.ndarray]:
    """Take the steps, and yield each one's losses. The rate falls to nothing over the last 60%."""
    kernels = [value for name, value in network.named_parameters() if value.ndim == 4 and "head" not in name]
    others = [value for name, value in network.named_parameters() if value.ndim < 4 or "head" in name]
    matrices = [kernel.detach().flatten(1) for kernel in kernels]  # Muon takes only matrices; these share memory
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    ]
    for step, (cells, wanted) in zip(range(steps), batches(np.random.default_rng(seed)), strict=False):
        with torch.autocast("cpu", torch.bfloat16):
            output = network(cells)
        loss = losses(output, wanted)
        network.zero_grad()
        loss.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.flatten(1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / 0.6)
            optimiser.step()
        yield loss.detach().numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the ONNX file to write; a .pt checkpoint is kept beside it")
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--rate", type=float, default=0.004)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    network = Network()
    if options.start:
        network.load_state_dict(torch.load(options.start))
    recent: deque[np.ndarray] = deque(maxlen=REPORT_STEPS)
    for step, loss in enumerate(train(network, options.steps, options.rate, options.seed), 1):
        recent.append(loss)
        if step % REPORT_STEPS == 0 or step == options.steps:
            print(f"step {step}: presence, offset, turn, width, clear", np.mean(recent, axis=0).round(3), flush=True)
            torch.save(network.state_dict(), options.weights.with_suffix(".pt"))
    export(network, options.weights, (cells for cells, _ in batches(np.random.default_rng(options.seed))))


if __name__ == "__main__":
    main()
