"""Cuts a payload to the MTU, puts it together again, and names the fragments that are missing."""

from collections.abc import Iterator

from agent.packets import BadPacket, seal

# Bytes of a packet besides its data and its fragment numbers, at most: array 1, kind 1, sender 2, tag 3,
# the data's own header 3, CRC 4.
_FRAME_BYTES = 14
_ASK_BYTES = _FRAME_BYTES + 2 + 5  # with the owner and the first index


def _chunk_bytes(length: int, mtu: int) -> int:
    """An index and a count take 1, 3 or 5 bytes each in msgpack, at most, as they pass 127 and 65,535."""
    for number_bytes, most in ((1, 127), (3, 65_535)):
        size = mtu - _FRAME_BYTES - 2 * number_bytes
        if length <= size * most:
            return size
    return mtu - _FRAME_BYTES - 10


def fragment_count(length: int, mtu: int) -> int:
    return -(-length // _chunk_bytes(length, mtu))


def cut(kind: int, sender: int, tag: int, payload: bytes, mtu: int) -> list[bytes]:
    size = _chunk_bytes(len(payload), mtu)
    starts = range(0, len(payload), size)
    count = len(starts)
    return [
        seal((kind, sender, tag, index, count, payload[at : at + size])) for index, at in enumerate(starts)
    ]


class Assembly:
    """One peer's payload, as far as it has arrived."""

    __slots__ = ("chunks", "form", "missing")

    def __init__(self, form: int) -> None:
        self.form = form
        self.chunks: list[bytes] = []  # empty until a fragment tells how many there are
        self.missing = -1

    def add(self, fields: tuple[object, ...], most: int) -> bool:
        """Takes a fragment of a payload that may have `most`. True if it is new."""
        if len(fields) != 6:
            raise BadPacket
        _, _, _, index, count, chunk = fields
        if type(index) is not int or type(count) is not int or type(chunk) is not bytes:
            raise BadPacket
        if not (chunk and 0 <= index < count <= most):
            raise BadPacket
        chunks = self.chunks
        if count != len(chunks):
            if chunks:
                raise BadPacket
            chunks = self.chunks = [b""] * count
            self.missing = count
        if chunks[index]:
            return False
        chunks[index] = chunk
        self.missing -= 1
        return True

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
