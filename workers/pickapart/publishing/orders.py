"""A part as the message that a robot gets."""

import math
from datetime import datetime
from urllib.parse import quote

from pickapart.records.parts import Part
from pickapart.records.picking import ORDER_VERSION, PickOrder


def order_for(
    part: Part, feed: str, sequence: int, captured_at: datetime, velocity: tuple[float, float] | None
) -> PickOrder:
    pick = part.pick
    assert pick is not None and part.track_id is not None
    x, y = (pick.x, pick.y) if pick.x_mm is None or pick.y_mm is None else (pick.x_mm, pick.y_mm)
    return PickOrder(
        feed=feed,
        id=part.track_id,
        model=part.model,
        sequence=sequence,
        captured_at=captured_at,
        unit="px" if pick.x_mm is None else "mm",
        x=round(x, 3),
        y=round(y, 3),
        angle_deg=round(part.angle_deg if part.robot_angle_deg is None else part.robot_angle_deg, 3),
        flipped=part.flipped,
        free=pick.free,
        room=pick.room,
        confidence=part.confidence,
        belt_velocity=velocity and (round(velocity[0], 3), round(velocity[1], 3)),
    )


def line_of(order: PickOrder, now: float) -> bytes:
    """ASCII fields between commas. The model's name is percent-encoded, so it cannot hold a comma or a line break."""
    captured, velocity = order.captured_at.timestamp(), order.belt_velocity or (0.0, 0.0)
    fields = (
        f"PICK{ORDER_VERSION}",
        order.id,
        quote(order.model, safe=""),
        *(f"{number:z.3f}" for number in (order.x, order.y, order.angle_deg)),
        order.unit,
        *(int(flag) for flag in (order.flipped, order.free, order.room is not False)),
        f"{order.confidence:.3f}",
        f"{captured:.3f}",
        round((now - captured) * 1000),
        f"{math.hypot(*velocity):.3f}" if order.belt_velocity else -1,
        *(f"{number:z.3f}" for number in velocity),
    )
    return ",".join(map(str, fields)).encode("ascii") + b"\r\n"
