"""A set of steps, kept as its stretches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter

Stretch = tuple[int, int]
"""(first, last). It is empty if `first` is the greater."""


class Stretches:
    """`parts` are in order, and no two touch."""

    def __init__(self) -> None:
        self.parts: list[Stretch] = []

    def _meeting(self, first: int, last: int) -> slice:
        return slice(
            bisect_left(self.parts, first, key=itemgetter(1)),
            bisect_right(self.parts, last, key=itemgetter(0)),
        )

    def add(self, first: int, last: int) -> None:
        if first <= last:
            met = self.parts[span := self._meeting(first - 1, last + 1)]
            self.parts[span] = [(min(first, met[0][0]), max(last, met[-1][1])) if met else (first, last)]

    def remove(self, first: int, last: int) -> None:
        if first <= last and (met := self.parts[span := self._meeting(first, last)]):
            ends = (met[0][0], first - 1), (last + 1, met[-1][1])
            self.parts[span] = [(start, end) for start, end in ends if start <= end]

    def outside(self, first: int, last: int) -> Iterator[Stretch]:
        """What is left of a stretch without this set."""
        for start, end in self.parts[self._meeting(first, last)]:
            if first < start:
                yield first, start - 1
            first = end + 1
        if first <= last:
            yield first, last
