"""A tracker's state as bytes."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.parts import Part
from pickapart.tracking.belt import Belt
from pickapart.tracking.foreign import Lookout
from pickapart.tracking.speed import Moment, Speedometer
from pickapart.tracking.state import STATE_VERSION, TrackerState
from pickapart.tracking.tracks import Offer, Sighting, Track


class _Versioned(msgspec.Struct):
    version: int


def encode_state(state: TrackerState | Lookout) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=lambda number: (number.real, number.imag))


def decode_state(data: bytes) -> TrackerState:
    try:
        version = msgspec.msgpack.decode(data, type=_Versioned).version
        if version > STATE_VERSION:
            raise UsageError("the feed's counts were stored by a newer pickapart")
        if version == 1:
            return _from_version_1(msgspec.msgpack.decode(data))
        return msgspec.msgpack.decode(data, type=TrackerState, dec_hook=lambda _, pair: complex(*pair))
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"the feed's stored counts are damaged ({error}): restore a backup of its store") from error


def decode_lookout(data: bytes) -> Lookout:
    """It is stored beside a tracker's state, whose version is its own too."""
    return msgspec.msgpack.decode(data, type=Lookout, dec_hook=lambda _, pair: complex(*pair))


def _from_version_1(old: dict[str, Any]) -> TrackerState:
    motion, time = old["motion"], old["time"]
    velocity, heading = (motion[key] and complex(*motion[key]) for key in ("velocity", "heading"))
    belt = Belt(
        travel=complex(*motion["travel"]),
        moment=Moment(motion["time"] - time if motion["time"] else 0.0, 0),
        speed=Speedometer(velocity=velocity, step=(velocity or 0j) * old["interval_s"]),
        heading=heading,
        top_speed=motion["top_speed"],
    )
    return TrackerState(
        tracks=[_track_from_version_1(track, time) for track in old["tracks"]],
        belt=belt,
        last_id=old["last_id"],
        counts=old["counts"],
        frame=Frame(source="", captured_at=datetime.fromtimestamp(time, UTC)) if time else None,
        interval_s=old["interval_s"],
    )


def _track_from_version_1(old: dict[str, Any], time: float) -> Track:
    last, travel = old["last"], complex(*old["travel"])
    frame = Frame(source="", sequence=last["sequence"], captured_at=last["captured_at"])
    seen = Sighting(msgspec.convert(last["part"], Part), frame, travel=travel)
    moment = Moment(frame.captured_at.timestamp() - time, 0)
    track = Track.begin(old["id"], seen, complex(*old["place"]) + travel, moment)
    track.proof, track.unseen_s, track.missed = old["proof"], old["unseen_s"], int(old["unseen_s"] > 0)
    track.counted_as = seen.part.model if old["counted"] else None
    if old["ordered"]:  # whether it was ready then is not known, and a second pick would be worse than none
        track.offer = Offer("sent", "ready")
    return track
