"""What a robot needs to know about a part."""

import msgspec


class Pick(msgspec.Struct, frozen=True, kw_only=True):
    x: float
    y: float
    free: bool
