"""What an output for picks is."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Literal

from pickapart.records.picking import PickOrder

Fate = Literal["sent", "unheard", "expired"]


class Publisher(ABC):
    """For one thread."""

    name: str
    problem: str | None = None
    """Why nothing can be sent just now."""

    def __init__(self) -> None:
        self.fates: Counter[Fate] = Counter()
        """Each order is counted here once its fate is known. Whoever reports them may clear it."""

    @abstractmethod
    def send(self, order: PickOrder, deadline: float) -> None:
        """Now, or before `deadline` on the monotonic clock, or never."""

    @abstractmethod
    def subscribers(self) -> int:
        """Connected clients, or 1 for a connected broker. Call it now and then: it also tends the connections."""

    @abstractmethod
    def close(self) -> None: ...
