"""The errors that a user can cause. Each message is one line that names the cause."""


class PickapartError(Exception):
    """Anything that is the input's or the set-up's fault, not the program's."""


class UsageError(PickapartError):
    """A wrong call, config or model. Nothing can run until it is mended: exit status 2."""


class UnfitError(UsageError):
    """This installation cannot do work that another could: it is too old, or cannot write its cache."""


class FrameError(PickapartError):
    """One frame cannot be read or analysed. It gets a `failed` result, and the others go on."""
