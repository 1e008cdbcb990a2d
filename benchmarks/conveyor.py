"""How right a conveyor's millimetres, counts and picks are, on simulated pictures and with the real matcher.

python benchmarks/conveyor.py calibration|counting|picks [SEED] [back|front]
"""

import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import shapely
from measuring import parts_recipe

from pickapart.analysis.analyser import Analyser
from pickapart.calibration.board import find_board
from pickapart.calibration.fitting import fit_boards
from pickapart.calibration.robot import tie_to_robot
from pickapart.config.recipe import Recipe
from pickapart.drawings.dxf import write_drawing
from pickapart.geometry.poses import angle_between
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.records.result import Result
from pickapart.simulation.belt import BACK_LIT, FRONT_LIT, Belt, Look, Mix, catalogue, random_scene, score
from pickapart.simulation.rig import PIXEL_MM, SQUARE_MM, TOUCHES, Rig, on_belt
from pickapart.tracking.saving import decode_state, encode_state
from pickapart.tracking.tracker import Tracker

SHAPES = catalogue()
START, RATE = datetime.now(UTC), 20
PARTS, PARTS_A_STRETCH, SPEED_PX = 250, 5, 45
STOPS, DROPS, RESTARTS = 0.01, 0.02, 0.005
"""The chance, each frame, of a stop of 1 to 10 frames, of losing 1 to 4 frames, and of a recorder's restart."""


def analyse(analyser: Analyser, pixels: np.ndarray, sequence: int = 0) -> Result:
    frame = Frame(source="belt", sequence=sequence, captured_at=START + timedelta(seconds=sequence / RATE))
    return analyser.run(Picture(frame, pixels))


def calibration(seed: int, _: Look) -> None:
    drawings = {
        f"{name}.dxf": write_drawing([ring * (PIXEL_MM, -PIXEL_MM) for ring in shape.rings])
        for name, shape in SHAPES.items()
    }
    for aspect in 1.0, 1.3:
        rig = Rig(aspect=aspect)
        boards = [board for picture in rig.boards() if (board := find_board(picture))]
        fitted = fit_boards(boards, rig.size, SQUARE_MM).calibration
        fitted = tie_to_robot(fitted, boards[0].squares[list(TOUCHES)] * SQUARE_MM, np.array(list(TOUCHES.values())))
        analyser, errors, turns = Analyser(Recipe(analysis="parts", models=drawings, calibration=fitted)), [], []
        for number in range(seed * 100, seed * 100 + 100):
            scene = random_scene(SHAPES, number, 4, mix=Mix(heaping=0.2))
            for part in analyse(analyser, rig.view(scene, number)).parts or ():
                misses = [np.hypot(*on_belt((true.x, true.y), scene) - (part.x_mm, part.y_mm)) for true in scene.parts]
                truth = scene.parts[np.argmin(misses)]
                if part.pick and part.pick.free:
                    errors.append(min(misses) / fitted.pixel_mm)
                    period = 360 / (truth.shape.symmetry or 1)
                    turns.append(abs(angle_between(part.robot_angle_deg or 0, truth.angle_deg, period)))
        print(f"pixel aspect {aspect}: residual {fitted.residual_px:.3f} px, {len(errors)} free parts")
        for name, values in ("position, px", errors), ("angle, degrees", turns):
            print("  {}: median {:.3f}, p95 {:.3f}, worst {:.3f}".format(name, *np.percentile(values, [50, 95, 100])))


def counting(seed: int, look: Look) -> None:
    rng, analyser, tracker = np.random.default_rng(seed), Analyser(parts_recipe(SHAPES)), Tracker()
    belt = Belt(SHAPES, seed, SPEED_PX, PARTS_A_STRETCH, look=look, mix=Mix(scrap=1, heaping=0.4))
    passed, showing, identities, ordered, sequence, stopped = {}, {}, {}, [], 0, 0
    stretches = PARTS // PARTS_A_STRETCH
    while belt.travel_px < (stretches + 1) * belt.size[0]:
        stopped = rng.integers(1, 11) if rng.random() < STOPS else max(stopped - 1, 0)
        belt.speed_px, lost = SPEED_PX * (not stopped), int(rng.integers(1, 5)) * (rng.random() < DROPS)
        belt.travel_px, sequence = belt.travel_px + lost * belt.speed_px, sequence + lost + 1
        scene = next(belt)
        showing |= {part.identity: max(part.visible, showing.get(part.identity, 0)) for part in scene.parts}
        passed |= {
            part.identity: part.model for part in scene.parts if part.identity < stretches * (PARTS_A_STRETCH + 1)
        }
        update = tracker.update(analyse(analyser, scene.pixels, sequence))
        identities |= {(sequence, part.track_id): truth.identity for part, truth in score(update.parts, scene).pairs}
        ordered += [identities.get((seen.sequence, seen.part.track_id)) for seen in update.due]
        if rng.random() < RESTARTS:
            tracker = Tracker(state=decode_state(encode_state(tracker.state)))
    times, ever_found = Counter(ordered), set(identities.values())
    missed, twice = passed.keys() - times.keys(), sum(times[identity] - 1 for identity in passed if times[identity])
    print(
        f"{len(passed)} parts in {belt.frames} frames: {twice} counted twice, {times[None]} false, {len(missed)} missed"
    )
    for identity in missed:
        found = "sometimes" if identity in ever_found else "never"
        print(f"  missed: a {passed[identity]}, at most {showing[identity]:.0%} showing, {found} matched")


def picks(seed: int, look: Look) -> None:
    analyser, tally = Analyser(parts_recipe(SHAPES)), Counter[str]()
    for number in range(seed * 400, seed * 400 + 400):
        scene = random_scene(SHAPES, number, 5, look=look, mix=Mix(scrap=2, heaping=0.4))
        parts, things = analyse(analyser, scene.pixels).parts or [], scene.parts + scene.scrap
        polygons = {thing.layer: shapely.Polygon(thing.rings[0], thing.rings[1:]).buffer(0) for thing in things}
        layers = {parts.index(part): truth.layer for part, truth in score(parts, scene).pairs}
        for index, layer in layers.items():
            pick, polygon = parts[index].pick, polygons[layer]
            assert pick is not None
            if any(other > layer and polygon.intersection(thing).area > 6 for other, thing in polygons.items()):
                tally.update({"covered": 1, "covered but free": pick.free})
            elif all(other == layer or polygon.distance(thing) > 12 for other, thing in polygons.items()):
                tally.update({"alone": 1, "alone and free": pick.free})
            tally.update("on top: " + ("right" if layers[i] < layer else "wrong") for i in pick.above if i in layers)
    print(", ".join(f"{name} {int(count)}" for name, count in sorted(tally.items())))


if __name__ == "__main__":
    name, seed, light = (*sys.argv[1:], *("calibration", "0", "back")[len(sys.argv) - 1 :])
    {"calibration": calibration, "counting": counting, "picks": picks}[name](
        int(seed), {"back": BACK_LIT, "front": FRONT_LIT}[light]
    )
