"""An endless belt that runs from left to right under the camera."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pickapart.records.shape import Shape
from pickapart.simulation.belt.heaps import PLAIN, Mix, scatter
from pickapart.simulation.belt.lighting import BACK_LIT, Look
from pickapart.simulation.belt.scenes import VGA, Placement, Scene, Size, draw_scene


@dataclass
class Belt(Iterator[Scene]):
    """Each `next` is a frame. A part keeps its `identity`, grey and wear all the way across.

    The belt is made of stretches one frame wide, each with `count` parts. Stretch 0 fills the first frame.
    """

    shapes: Mapping[str, Shape]
    seed: int = 0
    speed_px: float = 8.0
    """How far it moves from one frame to the next. Set it at any time: 0 stops the belt."""
    count: int = 4
    size: Size = VGA
    look: Look = BACK_LIT
    mix: Mix = PLAIN
    travel_px: float = 0.0
    """How far it has moved before the next frame."""
    frames: int = 0

    def __post_init__(self) -> None:
        self._stretches: dict[int, list[Placement]] = {}

    def __next__(self) -> Scene:
        position = self.travel_px / self.size[0]
        in_view = sorted({math.floor(position), math.ceil(position)})
        self._stretches = {index: self._stretches.get(index) or self._stretch(index) for index in in_view}
        placements = [placement for stretch in self._stretches.values() for placement in stretch]
        scene = draw_scene(placements, self.size, self.look, self.seed, self.frames, self.travel_px)
        self.frames += 1
        self.travel_px += self.speed_px
        return scene

    def _stretch(self, index: int) -> list[Placement]:
        things = scatter(
            self.shapes, np.random.default_rng([self.seed, 3, index % 2**63]), self.count, self.size, self.mix
        )
        return [
            thing._replace(x=thing.x - index * self.size[0], identity=index * len(things) + nth)
            for nth, thing in enumerate(things)
        ]
