"""The base of every table in a config file."""

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Subclasses repeat `frozen=True, kw_only=True`, and give each field a docstring."""
