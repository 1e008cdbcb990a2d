"""What sees and judges fibers: the shipped network and vetting, or those of a lab's profile."""

import functools
from typing import NamedTuple

import msgspec
import numpy as np

from pickapart.config.profiles import decode_profile
from pickapart.fibers.judges import Judge, Weights, widened
from pickapart.fibers.signs import SIGNS
from pickapart.images.grey import as_grey
from pickapart.records.errors import UsageError
from pickapart.records.frame import Region
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import trace_field
from pickapart.segmentation.fibers.network import CELL_PX, COARSEST_PX, END
from pickapart.segmentation.fibers.runtime import Runner, open_network

COLOUR_PLANES = 3
VERDICTS = 3


class Eyes(NamedTuple):
    """None stands for what ships."""

    network: Runner | None = None
    vetting: Judge | None = None
    sees_colour: bool = False

    def trace(self, image: np.ndarray, region: Region | None, mask: np.ndarray | None) -> tuple[np.ndarray, Traces]:
        """The grey of any image, and its `trace_field`."""
        grey = as_grey(image, tints=True)
        if not self.sees_colour:
            return grey, trace_field(grey, region, mask, self.network)
        colour = in_colour(image)
        traces = trace_field(grey, region, mask, self.network, colour)
        return grey, msgspec.structs.replace(traces, lacks_colour=not (colour[..., 1:] != colour[..., :1]).any())


def in_colour(image: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) uint8 or uint16, of an image that `as_grey` takes. Grey gives three equal channels."""
    if np.ndim(image) != 3 or np.shape(image)[2] < 3:
        return np.dstack([as_grey(image)] * 3)
    rgb = np.asarray(image)[..., :3]
    return as_grey(rgb.reshape(len(rgb), -1)).reshape(rgb.shape)


@functools.lru_cache(maxsize=8)
def eyes_of(profile: bytes | None) -> Eyes:
    """From a profile's file. Raises UsageError."""
    if profile is None:
        return Eyes()
    notes, model, title = decode_profile(profile)
    if not isinstance(signs := notes.vetting.get("signs"), list) or any(sign not in SIGNS for sign in signs):
        raise UsageError(f"the profile {title} rests on measures of pickapart {notes.pickapart}: learn it again")
    side, planes = 2 * COARSEST_PX // CELL_PX, COLOUR_PLANES if notes.colour else 1
    try:
        network, vetting = open_network(model), Judge(widened(msgspec.convert(notes.vetting, Weights), SIGNS))
        votes = network(np.zeros((1, side, 2 * side, planes * CELL_PX**2), np.float32))
        verdicts = vetting(np.zeros((1, len(SIGNS))))
        if (votes.shape, verdicts.shape) != ((1, side, 2 * side, END + 1), (1, VERDICTS)):
            raise ValueError("its weights have the wrong shape")
    except Exception as error:  # the runtimes' errors have no common base
        raise UsageError(f"the profile {title} is damaged: {' '.join(str(error).split())}") from error
    return Eyes(network, vetting, notes.colour)
