"""Help with a mistyped name."""

import difflib
from collections.abc import Iterable


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message: the nearest choice or, if none is near, all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"the choices are {', '.join(choices)}"
