"""The three packets of the `evidence` policy. Each means the same whoever sends it, and whatever came before.

On a radio of 32 bytes a header is dear. So a packet is one little-endian number in mixed radix, and a CRC-32.
Its digits, from the lowest, are these, and then a 1:

    LOOKS, owner, first step, first cell, steps...      a run of one agent's looks
    AWAY, owner, first step, last step                  steps at which that agent was dead or paused
    WANT, helper, (owner, first step, last step)...     what the sender lacks, for `helper` to send

A step is a digit in base 19, which makes 4.25 bits: twice its move, plus 1 for a hit. The first step's move is
`STAY`. The digit 18 says that the next step's look failed. The other radices come from the scenario, so the CRC
starts from a hash of them: a packet of another mission or format fails it.
"""

from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from typing import NamedTuple

from agent.core import AWAY, HIT, NO_LOOK
from agent.evidence.logbook import ABSENT, Entry, offset
from agent.grid import STAY, Grid
from agent.packets import CRC_BYTES, BadPacket, crc32, with_crc

FORMAT = 1
_LOOKS, _AWAY, _WANT, _KINDS = range(4)
_STEP_RADIX, _FAILED = 19, 18
_MAX_BODY_BYTES = 256  # keeps arithmetic on the number quick


class Run(NamedTuple):
    origin: int
    first: int
    entries: list[Entry]


class Want(NamedTuple):
    origin: int
    first: int
    last: int


class Request(NamedTuple):
    helper: int
    wants: list[Want]


class _Number:
    """Digits go in at the top and come out at the bottom."""

    def __init__(self, value: int = 0) -> None:
        self.value, self.scale = value, 1

    def put(self, digit: int, radix: int) -> None:
        self.value += digit * self.scale
        self.scale *= radix

    def take(self, radix: int) -> int:
        if self.value < radix:  # the closing 1 is never part of a digit
            raise BadPacket
        self.value, digit = divmod(self.value, radix)
        return digit


def _digits_backwards(move: int, look: int) -> tuple[int, ...]:
    return (2 * move, _FAILED) if look == NO_LOOK else (2 * move + (look == HIT),)


class Wire:
    def __init__(self, grid: Grid, team: int, steps: int, mtu: int) -> None:
        self._cols, self._allowed = grid.cols, grid.moves.data
        self._team, self._steps = team, steps + 1
        self._salt = crc32(f"evidence {FORMAT} {team} {steps} {grid.rows} {grid.cols}".encode())
        body_bits = 8 * min(mtu - CRC_BYTES, _MAX_BODY_BYTES)
        room = (1 << body_bits - 1) // (_KINDS * team * self._steps * grid.moves.size)
        self._digits_per_run = next(digits for digits in count() if _STEP_RADIX ** (digits + 1) > room)
        head_bits, want_bits = (2 * _KINDS * team).bit_length(), (team * self._steps**2).bit_length()
        self.wants_per_request = (body_bits - head_bits) // want_bits

    def _begin(self, kind: int, agent: int) -> _Number:
        number = _Number()
        number.put(kind, _KINDS)
        number.put(agent, self._team)
        return number

    def _end(self, number: _Number) -> bytes:
        value = number.value + number.scale
        return self.seal(value.to_bytes((value.bit_length() + 7) // 8, "little"))

    def seal(self, body: bytes) -> bytes:
        return with_crc(body, self._salt)

    def pack_run(self, origin: int, newest_first: Iterator[tuple[int, int, int]]) -> tuple[bytes, int]:
        """A packet with as many of these (step, cell, look) as can go together, and the earliest step in it.

        There must be at least one, and no step may be skipped.
        """
        last, cell, look = next(newest_first)
        first = last
        number = self._begin(_AWAY if cell == AWAY else _LOOKS, origin)
        if cell == AWAY:
            first -= sum(1 for _ in takewhile(lambda entry: entry[1] == AWAY, newest_first))
            number.put(first, self._steps)
            number.put(last, self._steps)
            return self._end(number), first
        digits: list[int] = []  # of the steps after `first`, backwards
        for _, earlier_cell, earlier_look in newest_first:
            move = self._move(earlier_cell, cell)
            needed = len(digits) + 2 + (look == NO_LOOK) + (earlier_look == NO_LOOK)
            if move is None or needed > self._digits_per_run:
                break
            digits += _digits_backwards(move, look)
            first, cell, look = first - 1, earlier_cell, earlier_look
        number.put(first, self._steps)
        number.put(cell, len(self._allowed))
        for digit in reversed([*digits, *_digits_backwards(STAY, look)]):
            number.put(digit, _STEP_RADIX)
        return self._end(number), first

    def _move(self, cell: int, to: int) -> int | None:
        rows, cols = to // self._cols - cell // self._cols, to % self._cols - cell % self._cols
        move = 3 * rows + cols + STAY
        near = cell != AWAY and abs(rows) <= 1 and abs(cols) <= 1
        return move if near and self._allowed[cell] >> move & 1 else None

    def pack_request(self, helper: int, wants: Iterable[Want]) -> bytes:
        """At most `wants_per_request` fit."""
        number = self._begin(_WANT, helper)
        for origin, first, last in wants:
            number.put(origin, self._team)
            number.put(first, self._steps)
            number.put(last, self._steps)
        return self._end(number)

    def unpack(self, packet: bytes) -> Run | Request:
        """Raises `BadPacket` unless every step, cell and move in it is possible."""
        body = packet[:-CRC_BYTES]
        if self.seal(body) != packet:
            raise BadPacket("corrupt_packets")
        if len(body) > _MAX_BODY_BYTES:
            raise BadPacket
        number = _Number(int.from_bytes(body, "little"))
        kind, agent = number.take(_KINDS), number.take(self._team)
        if kind == _WANT:
            wants = []
            while number.value != 1:
                wants.append(self._stretch(number.take(self._team), number))
            return Request(agent, wants)
        if kind == _AWAY:
            _, first, last = self._stretch(agent, number)
            entries = [ABSENT] * (last - first + 1)
        else:
            first, entries = number.take(self._steps), self._entries(number)
        if number.value != 1 or not 0 < first < first + len(entries) <= self._steps:
            raise BadPacket
        return Run(agent, first, entries)

    def _stretch(self, origin: int, number: _Number) -> Want:
        first, last = number.take(self._steps), number.take(self._steps)
        if not 0 < first <= last:
            raise BadPacket
        return Want(origin, first, last)

    def _entries(self, number: _Number) -> list[Entry]:
        cell, entries = number.take(len(self._allowed)), []
        while number.value != 1:
            digit = number.take(_STEP_RADIX)
            move, look = divmod(number.take(_STEP_RADIX) if digit == _FAILED else digit, 2)
            if not self._allowed[cell] >> move & 1:
                raise BadPacket
            cell += offset(move, self._cols)
            entries.append((cell, NO_LOOK if digit == _FAILED else look))
        return entries
