"""The three packets of the `evidence` policy. Each means the same whoever sends it, and whatever came before.

    (LOOKS, origin, first step, first cell, digits)     a run of one agent's looks
    (AWAY, origin, first step, count)                   steps at which that agent was dead or paused
    (WANT, helper, origin, first step, count, ...)      what the sender lacks, for `helper` to send

`digits` is a little-endian number in base 19, read from its highest digit after a leading 1. A digit below 18 is
a step: twice its move, plus 1 for a hit. The digit 18 says that the next step's look failed. That makes 4.25 bits
a step. The first step's move is `STAY`.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgpack import packb

from agent.core import AWAY, HIT, NO_LOOK
from agent.evidence.logbook import ABSENT, Entry
from agent.grid import STAY, Grid
from agent.packets import CRC_BYTES, BadPacket, seal, unseal

_LOOKS, _AWAY, _WANT = 16, 17, 18
_BASE, _FAILED = 19, 18
_MAX_DIGIT_BYTES = 255  # keeps msgpack's header at two bytes, and arithmetic on the number quick
_MAX_WANTS = 64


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


class Wire:
    def __init__(self, grid: Grid, team: int, steps: int, mtu: int) -> None:
        self._cols, self._allowed = grid.cols, grid.moves.data
        self._team, self._steps, self._mtu = team, steps, mtu
        head_bytes, want_bytes = len(seal((_WANT, team))) + 2, len(packb((team, steps, steps))) - 1
        self.wants_per_request = min((mtu - head_bytes) // want_bytes, _MAX_WANTS)

    def pack_run(self, origin: int, known: Iterator[tuple[int, int, int]]) -> tuple[bytes, int] | None:
        """A packet with as many of these (step, cell, look) as can go together, and the last step in it."""
        opening = next(known, None)
        if opening is None:
            return None
        first, cell, look = opening
        last = first
        if cell == AWAY:
            while next(known, None) == (last + 1, *ABSENT):
                last += 1
            return seal((_AWAY, origin, first, last - first + 1)), last
        head = (_LOOKS, origin, first, cell)
        limit = 256 ** min(self._mtu - len(packb((*head, b""))) - CRC_BYTES, _MAX_DIGIT_BYTES)
        number = _append(1, STAY, look)
        for step, next_cell, look in known:
            move = self._move(cell, next_cell)
            if step != last + 1 or move is None or (longer := _append(number, move, look)) >= limit:
                break
            number, cell, last = longer, next_cell, step
        return seal((*head, number.to_bytes(-(-number.bit_length() // 8), "little"))), last

    def _move(self, cell: int, to: int) -> int | None:
        rows, cols = to // self._cols - cell // self._cols, to % self._cols - cell % self._cols
        move = 3 * rows + cols + STAY
        near = to != AWAY and abs(rows) <= 1 and abs(cols) <= 1
        return move if near and self._allowed[cell] >> move & 1 else None

    def pack_request(self, helper: int, wants: Iterable[Want]) -> bytes:
        """At most `wants_per_request` fit."""
        fields = (field for origin, first, last in wants for field in (origin, first, last - first + 1))
        return seal((_WANT, helper, *fields))

    def unpack(self, packet: bytes) -> Run | Request:
        """Raises `BadPacket` unless every agent, step, cell and move in it is possible."""
        fields = unseal(packet)
        if any(type(field) not in (int, bytes) for field in fields):
            raise BadPacket
        match fields:
            case (kind, origin, first, int(cell), bytes(digits)) if kind == _LOOKS:
                entries = self._entries(cell, digits)
                self._stretch(origin, first, len(entries))
                return Run(origin, first, entries)
            case (kind, origin, first, count) if kind == _AWAY:
                self._stretch(origin, first, count)
                return Run(origin, first, [ABSENT] * count)
            case (kind, int(helper), *rest) if kind == _WANT and len(rest) in range(3, 3 * _MAX_WANTS + 1, 3):
                return Request(helper, [self._stretch(*rest[at : at + 3]) for at in range(0, len(rest), 3)])
        raise BadPacket

    def _stretch(self, *fields: Any) -> Want:
        origin, first, count = fields
        if bytes in map(type, fields) or not (
            0 <= origin < self._team and 0 < first < first + count <= self._steps + 1
        ):
            raise BadPacket
        return Want(origin, first, first + count - 1)

    def _entries(self, cell: int, packed: bytes) -> list[Entry]:
        if len(packed) > _MAX_DIGIT_BYTES or not 0 <= cell < len(self._allowed):
            raise BadPacket
        number, digits, entries, failed = int.from_bytes(packed, "little"), [], [], False
        while number >= _BASE:
            number, digit = divmod(number, _BASE)
            digits.append(digit)
        for digit in reversed(digits):
            if digit != _FAILED:
                move, look = divmod(digit, 2)
                if not self._allowed[cell] >> move & 1:
                    raise BadPacket
                cell += (move // 3 - 1) * self._cols + move % 3 - 1
                entries.append((cell, NO_LOOK if failed else look))
            failed = digit == _FAILED
        if number != 1 or failed:
            raise BadPacket
        return entries


def _append(number: int, move: int, look: int) -> int:
    if look == NO_LOOK:
        number = number * _BASE + _FAILED
    return number * _BASE + 2 * move + (look == HIT)
