"""Train the fiber network on simulated fields, and write its weights. See docs/how-to/retrain-the-network.md."""

import argparse
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import torch
from examples import make_example, random_view
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from pickapart.learning.export import export, imported
from pickapart.learning.model import Network
from pickapart.learning.targets import Example
from pickapart.learning.training import Batch, batch_of, falling_rates, train

BATCH = 8
POOL, DRAW_EVERY = 2500, 3  # drawing a field takes as long as a step, so one is drawn in so many, and the latest reused
FIRST_FIELDS = 600  # until the pool holds these, it fills faster
HARD_SHARE = 0.42
KERNEL_SIZE = 0.12  # the root mean square at which a kernel's decay and its updates balance
AVERAGED_STEPS = 200  # the weights that are kept are a running mean over about so many
REPORT_STEPS = 250
SAMPLE_BATCHES = 12  # from which the ranges of the 8-bit activations are set


def batches(rng: np.random.Generator, hard_share: float) -> Iterator[Batch]:
    pool: deque[Example] = deque(maxlen=POOL)
    for step in count():
        drawn = step % DRAW_EVERY == 0 if len(pool) > FIRST_FIELDS else 4
        pool.extend(make_example(rng, hard_share) for _ in range(drawn))
        yield batch_of([random_view(rng, pool[index]) for index in rng.integers(len(pool), size=BATCH)])


def samples(seed: int, batch_count: int) -> torch.Tensor:
    return torch.cat([batch.cells for batch in islice(batches(np.random.default_rng(seed), 0), batch_count)])


@torch.no_grad()
def unfolded(folded: Network, cells: torch.Tensor) -> Network:
    """The same function with batch normalisation, which bears a higher rate. `cells` are inputs of the network."""
    network, outputs = Network(), {}
    for layer in folded.convolutions:
        layer.register_forward_hook(lambda layer, _, output: outputs.update({layer: output.clone()}))
    folded(cells)
    norms = iter(each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d))
    for layer, trained in zip(network.convolutions, folded.convolutions, strict=True):
        if layer.bias is not None:
            layer.load_state_dict(trained.state_dict())
            continue
        gains, norm = KERNEL_SIZE / (trained.weight.square().mean((1, 2, 3)).sqrt() + 1e-9), next(norms)
        layer.weight.copy_(gains.view(-1, 1, 1, 1) * trained.weight)
        norm.weight.data, norm.bias.data = spread, mean = torch.std_mean(outputs[trained], (0, 2, 3))
        norm.running_var, norm.running_mean = (gains * spread) ** 2, gains * (mean - trained.bias)
    return network


def practise(network: Network, stream: Iterator[Batch], rates: np.ndarray, checkpoint: Path, bfloat16: bool) -> None:
    """Train, and leave the running mean of the weights in the network and in `checkpoint`."""
    mean = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / AVERAGED_STEPS), use_buffers=True)
    recent: deque[np.ndarray] = deque(maxlen=REPORT_STEPS)
    for step, loss in enumerate(train(network, stream, rates, bfloat16), 1):
        recent.append(loss)
        mean.update_parameters(network)
        if step % REPORT_STEPS == 0 or step == len(rates):
            print(step, "presence, offset, turn, width, clear, bright, end:", np.mean(recent, 0).round(3), flush=True)
            torch.save(mean.module.state_dict(), checkpoint)
    network.load_state_dict(mean.module.state_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the ONNX file to write; a .pt checkpoint is kept beside it")
    parser.add_argument("--start", type=Path, help="an ONNX file to go on from, in place of random weights")
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast on a CPU with instructions for it")
    parser.add_argument("--rate", type=float, default=0.003)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample-batches", type=int, default=SAMPLE_BATCHES)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # so that the sums, and with them the weights, do not depend on the number of cores
    cv2.setNumThreads(1)
    cells = samples(options.seed, options.sample_batches)
    network = unfolded(imported(options.start.read_bytes()), cells) if options.start else Network()
    stream, rates = batches(np.random.default_rng(options.seed), HARD_SHARE), falling_rates(options.rate, options.steps)
    practise(network, stream, rates, options.weights.with_suffix(".pt"), options.bfloat16)
    options.weights.write_bytes(export(network, cells))


if __name__ == "__main__":
    main()
