"""Fit the judges of links and of candidates to the shipped network. See docs/how-to/retrain-the-network.md."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from torch import nn
from trials import simulated, strewn

from pickapart.fibers.field import Field, fields_of
from pickapart.fibers.judges import Judge, Weights, weights_file, widened
from pickapart.fibers.linking import link_runs
from pickapart.fibers.links import LinkSigns
from pickapart.fibers.pieces import pieces_of
from pickapart.fibers.signs import SIGNS
from pickapart.geometry.curves import resample
from pickapart.images.decoding import decode_pages
from pickapart.learning.cases import Cases, evened, joined, judged_in, vetting_cases
from pickapart.learning.verdicts import TIP_STATIONS, Label, Labelled
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import trace_field

MEMBERS, UNITS = 3, 32
MOST_PAIRS = 400  # kept from one round in one field
REAL_WEIGHT = 6.0  # of a case from a real picture, beside a simulated one
UNLABELLED_WEIGHT = 0.4  # of a line with no label, where others have one: people leave faint fibers out
STREWN_EVERY = 6  # simulated fields for each one that is strewn on a real picture without fibers
BATCH, RATE, DECAY = 512, 0.01, 0.1


Traced = tuple[Labelled, Traces]


def real(folder: Path, set_aside: bool) -> Iterator[Labelled]:
    """The pictures in `folder`/scenes, by `folder`/truth.json. `set_aside` leaves out the second of every three."""
    truth = json.loads((folder / "truth.json").read_bytes())
    for index, (name, fibers) in enumerate(sorted(truth["scenes"].items())):
        if set_aside and index % 3 == 1:
            continue
        pixels = next(decode_pages((folder / "scenes" / name).read_bytes(), name, tints=True))
        unsure = np.zeros(pixels.shape, np.uint8)
        for area in truth.get("ignore", {}).get(name, []):
            cv2.fillPoly(unsure, [np.int32(area)], 1)
        labels = [
            Label(
                resample(np.array(each["centerline"], float), 1, False),
                each.get("diameter_px"),
                each.get("doubtful", False),
            )
            for each in fibers
        ]
        yield Labelled(pixels, labels, exact=False, unsure=unsure > 0)


def link_cases(labelled: Labelled, traces: Traces, field: Field, judge: Judge | None) -> list[Cases]:
    """The pairs that come up while `judge` links a field, or the truth does."""
    cases, corner, known = [], np.array(traces.region[:2]), {}

    def tip(run: np.ndarray, end: int) -> tuple[int, float, float]:
        stations = run[:: 1 - 2 * end][:TIP_STATIONS, :2]
        if (key := stations.tobytes()) not in known:
            known[key] = labelled.tip((stations + 0.5) * field.zoom - 0.5 + corner)
        return known[key]

    def weigh(runs: list[np.ndarray], pairs: np.ndarray, signs: np.ndarray) -> np.ndarray:
        tips = np.zeros((2 * len(runs), 3))
        for number in np.unique(pairs).tolist():
            tips[number] = tip(runs[number // 2], number % 2)
        (fiber, place, way), (other, other_place, other_way) = tips[pairs].transpose(1, 2, 0)
        ahead = (other_place - place) * way / field.zoom
        right = (
            (fiber >= 0)
            & (fiber == other)
            & (way != other_way)
            & (ahead > -40)
            & (ahead < 2 * np.exp(signs[:, 0]) + 30)
        )
        every = len(signs) // MOST_PAIRS + 1
        cases.append(evened(signs[::every], right[::every, None]))
        return judge(signs)[:, 0] if judge else np.where(right, 6 - signs[:, 0], -9)

    if pieces := pieces_of(field):
        link_runs(field, pieces, weigh)
    return cases


def fit(names: Sequence[str], cases: Cases, steps: int) -> Weights:
    """The mean of a few small judges, which varies less from fit to fit than one large one."""
    mean, spread = cases.signs.mean(axis=0), cases.signs.std(axis=0) + 1e-3
    scaled = cases._replace(signs=(cases.signs - mean) / spread)
    first, first_bias, second, second_bias = zip(
        *(fit_member(scaled, steps, seed) for seed in range(MEMBERS)), strict=True
    )
    hidden = np.hstack(first) / spread[:, None]
    hidden = np.vstack([hidden, np.hstack(first_bias) - mean @ hidden])
    output = np.vstack([*second, sum(second_bias)]) / MEMBERS
    return Weights(list(names), hidden.round(4).tolist(), output.round(4).tolist())


def fit_member(cases: Cases, steps: int, seed: int) -> list[np.ndarray]:
    """Two layers' weights and biases. The loss is the log loss, so that the outputs are calibrated log odds."""
    torch.manual_seed(seed)
    signs, verdicts = torch.tensor(cases.signs).float(), torch.tensor(cases.verdicts).float()
    model = nn.Sequential(nn.Linear(signs.shape[1], UNITS), nn.ReLU(), nn.Linear(UNITS, verdicts.shape[1]))
    optimiser, losses = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY, fused=True), []
    draws = torch.multinomial(torch.tensor(cases.weights), steps * BATCH, replacement=True).view(steps, BATCH)
    for step, drawn in enumerate(draws):
        loss = nn.functional.binary_cross_entropy_with_logits(model(signs[drawn]), verdicts[drawn])
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)
        optimiser.step()
        losses.append(loss.item())
    print(f"{len(signs)} cases, of which {verdicts[:, 0].mean():.0%} are true; loss {np.mean(losses[-100:]):.4f}")
    return [values.detach().double().numpy().T for values in model.parameters()]


def fit_links(fields: list[Traced], steps: int) -> Weights:
    """First on the pairs that a faultless linker meets, and then also on those that the first fit meets."""
    cases, judge = [], None
    for part in (fields[: len(fields) // 8 + 1], fields[: len(fields) * 2 // 3 + 1]):  # each gives many pairs
        for labelled, traces in part:
            for field in fields_of(labelled.pixels, traces):
                cases += link_cases(labelled, traces, field, judge)
        weights = fit(LinkSigns._fields, joined(cases), steps)
        judge = Judge(weights)
    return weights


def fit_vetting(drawn: Cases, seen: list[Cases], steps: int) -> Weights:
    for number, each in enumerate(seen):
        doubt = np.where(each.verdicts[:, 1] | ~each.verdicts.any(), 1, UNLABELLED_WEIGHT)
        seen[number] = each._replace(weights=REAL_WEIGHT * doubt * each.weights)
    return fit(SIGNS, joined([drawn, *seen]), steps)


def blended(fresh: Weights, earlier: Weights, kept: float) -> Weights:
    """One judge whose log odds are the weighted mean of two judges'."""
    earlier = widened(earlier, fresh.signs)
    first, second = (1 - kept) * np.array(fresh.output), kept * np.array(earlier.output)
    output = np.vstack([first[:-1], second[:-1], first[-1] + second[-1]])
    return Weights(fresh.signs, np.hstack([fresh.hidden, earlier.hidden]).tolist(), output.round(4).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, nargs="*", default=[], help="folders of labelled pictures, for vetting")
    parser.add_argument("--real-thirds", type=Path, nargs="*", default=[], help="the same, with a third set aside")
    parser.add_argument("--earlier", type=Path, help="a vetting.json that knows pictures which are not at hand")
    parser.add_argument("--kept", type=float, default=0.75, help="its share of the say")
    parser.add_argument("--out", type=Path, default=weights_file("links").parent, help="where the two files go")
    parser.add_argument("--fields", type=int, default=4000, help="how many to simulate")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rng = np.random.default_rng(options.seed)
    fields = [(each := simulated(rng), trace_field(each.pixels)) for _ in range(options.fields)]
    links = fit_links(fields, options.steps)
    judge = Judge(links)
    folders = [list(real(each, False)) for each in options.real] + [
        list(real(each, True)) for each in options.real_thirds
    ]
    if empty := [each.pixels for folder in folders for each in folder if not each.labels]:
        added = (strewn(rng, empty[number % len(empty)]) for number in range(options.fields // STREWN_EVERY + 1))
        fields += [(each, trace_field(each.pixels)) for each in added]
    seen = [
        joined([vetting_cases(judged_in(each, trace_field(each.pixels), judge)) for each in folder])
        for folder in folders
    ]
    vetting = fit_vetting(joined([vetting_cases(judged_in(*each, judge)) for each in fields]), seen, options.steps)
    if options.earlier:
        vetting = blended(vetting, msgspec.json.decode(options.earlier.read_bytes(), type=Weights), options.kept)
    for name, weights in (("links", links), ("vetting", vetting)):
        (options.out / weights_file(name).name).write_bytes(msgspec.json.encode(weights) + b"\n")


if __name__ == "__main__":
    main()
