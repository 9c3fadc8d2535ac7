"""Cuts a payload to the MTU, puts it together again, and names the fragments that are missing.

A fragment is (kind, sender, tag, count, data), where the data starts with the fragment's index. So all of a
payload's packets but the last start alike, and only one of them has to be packed or parsed.
"""

import functools
from collections.abc import Iterator

from agent.packets import CRC_BYTES, RESIDUE, BadPacket, crc32, seal

# Bytes of a packet besides its count and its data, at most: array 1, kind 1, sender 2, tag 3, the data's own
# header 3, CRC 4.
_FRAME_BYTES = 14
_ASK_BYTES = _FRAME_BYTES + 2 + 5  # with the owner and the first index
_FEW = 127  # up to here a count and an index take one byte each; above, at most five and three


@functools.lru_cache(maxsize=64)
def _indices(count: int) -> list[bytes]:
    return [index.to_bytes(1 if count <= _FEW else 3) for index in range(count)]


def _chunk_bytes(length: int, mtu: int) -> int:
    size = mtu - _FRAME_BYTES - 2
    return size if length <= size * _FEW else mtu - _FRAME_BYTES - 8


def fragment_count(length: int, mtu: int) -> int:
    return -(-length // _chunk_bytes(length, mtu))


def cut(kind: int, sender: int, tag: int, payload: bytes, mtu: int) -> list[bytes]:
    if len(payload) <= mtu - _FRAME_BYTES - 2:
        return [seal((kind, sender, tag, 1, b"\0" + payload))]
    size = _chunk_bytes(len(payload), mtu)
    count = -(-len(payload) // size)
    indices, end = _indices(count), (count - 1) * size
    data = indices[0] + payload[:size]
    packets = [seal((kind, sender, tag, count, data))]
    if count > 2:
        head, at = packets[0][: -CRC_BYTES - len(data)], 0
        for index in indices[1:-1]:
            at += size
            body = b"".join((head, index, payload[at : at + size]))
            packets.append(body + crc32(body).to_bytes(CRC_BYTES, "little"))
    packets.append(seal((kind, sender, tag, count, indices[-1] + payload[end:])))
    return packets


class Assembly:
    """One peer's payload, as far as it has arrived."""

    __slots__ = ("chunks", "form", "missing")

    def __init__(self, form: int) -> None:
        self.form = form
        self.chunks: list[bytes] = []  # empty until a fragment tells how many there are
        self.missing = -1

    def add(self, fields: tuple[object, ...], most: int) -> None:
        """Takes a fragment of a payload that may have `most`."""
        if len(fields) != 5:
            raise BadPacket
        _, _, _, count, data = fields
        if type(count) is not int or type(data) is not bytes or not 0 < count <= most:
            raise BadPacket
        index, chunk = (data[0], data[1:]) if data and count <= _FEW else (int.from_bytes(data[:3]), data[3:])
        chunks = self.chunks
        if index >= count or not chunk or (chunks and count != len(chunks)):
            raise BadPacket
        if not chunks:
            chunks = self.chunks = [b""] * count
            self.missing = count
        if not chunks[index]:
            chunks[index] = chunk
            self.missing -= 1

    def add_alike(self, model: bytes, data_bytes: int, packets: Iterator[bytes]) -> bytes | None:
        """Takes sound packets that differ from `model`, just added, in their data alone. Returns the first other."""
        chunks, length, count = self.chunks, len(model), len(self.chunks)
        index_at = length - CRC_BYTES - data_bytes
        head, chunk_at = model[:index_at], index_at + (1 if count <= _FEW else 3)
        for packet in packets:
            if len(packet) != length or not packet.startswith(head) or crc32(packet) != RESIDUE:
                return packet
            index = packet[index_at] if count <= _FEW else int.from_bytes(packet[index_at:chunk_at])
            if index >= count:
                return packet
            if not chunks[index]:
                chunks[index] = packet[chunk_at:-CRC_BYTES]
                self.missing -= 1
        return None

    def gaps(self, mtu: int) -> Iterator[tuple[int, bytes]]:
        """(first index, bitmap from there) for each packet of a request. An empty bitmap asks for everything."""
        if not self.chunks:
            yield 0, b""
        first, bitmap = 0, 0
        for index, chunk in enumerate(self.chunks):
            if chunk:
                continue
            if bitmap and index - first >= 8 * (mtu - _ASK_BYTES):
                yield first, _as_bytes(bitmap)
                bitmap = 0
            if not bitmap:
                first = index
            bitmap |= 1 << index - first
        if bitmap:
            yield first, _as_bytes(bitmap)


def _as_bytes(bitmap: int) -> bytes:
    return bitmap.to_bytes((bitmap.bit_length() + 7) // 8, "little")


def asked_for(first: int, bitmap: bytes, count: int) -> list[int]:
    """Undoes `Assembly.gaps`, for a payload of `count` fragments."""
    if not bitmap:
        return list(range(count))
    offsets = range(min(8 * len(bitmap), count - first))
    return [first + offset for offset in offsets if bitmap[offset >> 3] >> (offset & 7) & 1]
