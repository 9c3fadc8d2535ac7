"""Codecs: how the snapshot of a map travels. All of them decode to the same merge."""

import hashlib
import zlib
from typing import Any

import msgpack
import numpy as np

from agent.arrays import Bytes, Cells, Floats
from agent.core import HIT, MISS, Log
from agent.direct import direct
from agent.grid import Grid
from agent.jit import kernel
from agent.packets import BadPacket
from agent.search.belief import Belief, make_belief, resum
from agent.search.contact import FALLBACK
from agent.search.encoding import PAIR_BYTES, decode_belief, decode_counts, encode_belief, encode_counts
from agent.search.searcher import Knowledge
from agent.search.sensor import Sensor

_MALFORMED = -2
_NO_CELL = -1
_BYTE = np.dtype(np.uint8)
_NAME_BYTES = 8
_KEPT_BASES = 4


@direct
@kernel
def _write_dense(belief: Belief, cell: int, visits: Cells, data: Bytes) -> int:
    at = 4 * belief.weight.size
    encode_belief(belief, data[:at].view(np.uint32))
    if cell != _NO_CELL:
        data[at : at + 4].view(np.int32)[0] = cell
        at += 4
    return encode_counts(visits, data, at)


@direct
@kernel
def _read_dense(data: Bytes, grid: Grid, has_cell: bool, beliefs: Floats, visits: Cells, member: int) -> int:
    size = grid.moves.size
    at = 4 * size + 4 * has_cell
    if data.size < at or not decode_counts(data[at:], visits[member]):
        return _MALFORMED
    decode_belief(data[: 4 * size].view(np.uint32), beliefs[member])
    if not has_cell:
        return _NO_CELL
    cell = int(data[at - 4 : at].view(np.int32)[0])
    return cell if 0 <= cell < size and grid.moves[cell] else _MALFORMED


class DenseCodec:
    """The whole map; then the agent's cell and its visit counts, if the policy uses them."""

    def __init__(self, knowledge: Knowledge, agent: int, log: Log) -> None:
        self._knowledge, self._agent, self._log = knowledge, agent, log
        self._grid, self._size = knowledge.grid, knowledge.grid.moves.size
        self._has_cell = knowledge.policy.objective != "entropy" and knowledge.policy.planner is None
        dense_bytes = 4 * self._size + 4 + PAIR_BYTES * min(self._size, log.cells.size)
        self.max_payload_bytes = 3 * dense_bytes + 64  # room for what zlib and a delta may add
        self._buffer = np.empty(dense_bytes, np.uint8)

    def write(self, belief: Belief, cell: int, visits: Cells, first_step: int, last_step: int) -> bytes:
        """The snapshot: `belief` is the latest merged map with the looks of these steps on top."""
        end = _write_dense(belief, cell if self._has_cell else _NO_CELL, visits, self._buffer)
        return self._buffer[:end].tobytes()

    def fallback(self, payload: bytes) -> bytes:
        """This agent's own payload, for a peer that cannot read it."""
        return payload

    def can_read(self, payload: bytes) -> bool:
        return True

    def read(
        self, sender: int, form: int, payload: bytes, beliefs: Floats, visits: Cells, member: int
    ) -> int:
        """Fills one member's row of `beliefs` and `visits`, and returns its cell."""
        cell = _read_dense(np.frombuffer(payload, _BYTE), self._grid, self._has_cell, beliefs, visits, member)
        if cell == _MALFORMED:
            raise BadPacket
        return cell

    def merged(self, inputs: dict[int, tuple[int, bytes]], blackout_steps: int, belief: Belief) -> None:
        """`belief` is the merge of these (form, payload), by sender."""

    def snapshot(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Undoes `snapshot`."""


class ZlibCodec(DenseCodec):
    """The dense payload, compressed."""

    def write(self, belief: Belief, cell: int, visits: Cells, first_step: int, last_step: int) -> bytes:
        return zlib.compress(super().write(belief, cell, visits, first_step, last_step))

    def read(
        self, sender: int, form: int, payload: bytes, beliefs: Floats, visits: Cells, member: int
    ) -> int:
        stream = zlib.decompressobj()
        try:
            dense = stream.decompress(payload, self.max_payload_bytes)
        except zlib.error as error:
            raise BadPacket from error
        if not stream.eof:
            raise BadPacket
        return super().read(sender, form, dense, beliefs, visits, member)


@direct
@kernel
def _rebuild(belief: Belief, base: Floats, sensor: Sensor, hits: Cells, misses: Cells) -> None:
    for cell in range(base.size):
        belief.log_weight[cell] = (
            base[cell] + hits[cell] * sensor.hit_log_ratio + misses[cell] * sensor.miss_log_ratio
        )
    resum(belief)


def _name(history: bytes) -> bytes:
    return hashlib.blake2b(history, digest_size=_NAME_BYTES).digest()


class DeltaCodec(DenseCodec):
    """The name of a base map, and how often the sender has hit and missed each cell since.

    A base is the prior or a merged map. Its name is a hash of the payloads that went into it, which are whole
    numbers and earlier names, so machines whose floats differ still agree on it. The fallback is the hash of
    the delta and then the dense payload.
    """

    def __init__(self, knowledge: Knowledge, agent: int, log: Log) -> None:
        super().__init__(knowledge, agent, log)
        self._base = b""  # the prior's name
        self._bases: dict[bytes, Floats] = {}  # log weights, oldest first
        # Scratch. On a large grid, fresh memory for each peer's map would take most of a merge's time.
        self._counts, self._rebuilt = np.empty((3, self._size), np.int32), make_belief(knowledge.log_prior)

    def _sparse(self, counts: Cells) -> bytes:
        return self._buffer[: encode_counts(counts, self._buffer, 0)].tobytes()

    def write(self, belief: Belief, cell: int, visits: Cells, first_step: int, last_step: int) -> bytes:
        cells, looks = (column[first_step : last_step + 1] for column in self._log)
        tallies = [np.bincount(cells[looks == look]).astype(np.int32) for look in (HIT, MISS)]
        kept = self._sparse(visits) if self._knowledge.policy.visits == "kept" else b""
        payload: bytes = msgpack.packb((self._base, cell * self._has_cell, *map(self._sparse, tallies), kept))
        return payload

    def _fields(self, payload: bytes) -> tuple[bytes, int, list[bytes]]:
        try:
            fields = msgpack.unpackb(payload)
        except (ValueError, TypeError) as error:
            raise BadPacket from error
        match fields:
            case [bytes(base), int(cell), bytes(hits), bytes(misses), bytes(kept)] if 0 <= cell < self._size:
                return base, cell, [hits, misses, kept]
        raise BadPacket

    def can_read(self, payload: bytes) -> bool:
        try:
            base = self._fields(payload)[0]
        except BadPacket:
            return True  # `read` will count it
        return not base or base in self._bases

    def _dense(self, sender: int, payload: bytes) -> bytes:
        base, cell, sparse = self._fields(payload)
        hits, misses, kept = counts = self._counts
        if not all(decode_counts(np.frombuffer(s, np.uint8), c) for s, c in zip(sparse, counts, strict=True)):
            raise BadPacket
        sensor, visits = self._knowledge.sensors[sender], self._knowledge.policy.visits
        if visits == "reset":
            np.add(hits, misses, out=kept)
        visited = kept[:0] if visits == "unused" else kept
        if np.count_nonzero(visited) > self._log.cells.size:
            raise BadPacket
        _rebuild(
            self._rebuilt, self._bases[base] if base else self._knowledge.log_prior, sensor, hits, misses
        )
        return super().write(self._rebuilt, cell, visited, 0, 0)

    def fallback(self, payload: bytes) -> bytes:
        return _name(payload) + self._dense(self._agent, payload)

    def read(
        self, sender: int, form: int, payload: bytes, beliefs: Floats, visits: Cells, member: int
    ) -> int:
        dense = payload[_NAME_BYTES:] if form == FALLBACK else self._dense(sender, payload)
        return super().read(sender, form, dense, beliefs, visits, member)

    def merged(self, inputs: dict[int, tuple[int, bytes]], blackout_steps: int, belief: Belief) -> None:
        history: list[object] = [
            (sender, payload[:_NAME_BYTES] if form == FALLBACK else _name(payload))
            for sender, (form, payload) in sorted(inputs.items())
        ]
        if self._knowledge.policy.decay != "none":  # the result also depends on this agent's own past
            history += [self._base, blackout_steps]
        self._base = _name(msgpack.packb(history))
        self._bases.pop(self._base, None)
        self._bases[self._base] = belief.log_weight.copy()
        if len(self._bases) > _KEPT_BASES:
            del self._bases[next(iter(self._bases))]

    def snapshot(self) -> dict[str, Any]:
        return {"name": self._base, "log_weight": self._bases[self._base]} if self._base else {}

    def restore(self, state: dict[str, Any]) -> None:
        if state:
            self._base, self._bases = state["name"], {state["name"]: state["log_weight"]}


CODECS = {"dense": DenseCodec, "zlib": ZlibCodec, "delta": DeltaCodec}
