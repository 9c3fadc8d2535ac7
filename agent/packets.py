"""A radio packet: one msgpack array, then its CRC-32 (little-endian)."""

from typing import Any
from zlib import crc32

from msgpack import packb, unpackb

CRC_BYTES = 4
_RESIDUE = 0x2144DF1C  # the CRC-32 of any data that is followed by its own CRC-32


class BadPacket(ValueError):
    """A packet to count and drop. Its argument is the counter's name."""

    def __init__(self, cause: str = "malformed_packets") -> None:
        super().__init__(cause)


def seal(fields: tuple[object, ...]) -> bytes:
    body: bytes = packb(fields, buf_size=2048)
    return body + crc32(body).to_bytes(CRC_BYTES, "little")


def unseal(packet: bytes) -> tuple[Any, ...]:
    if crc32(packet) != _RESIDUE:
        raise BadPacket("corrupt_packets")
    try:
        fields = unpackb(packet[:-CRC_BYTES], use_list=False)
    except (ValueError, TypeError) as error:
        raise BadPacket from error
    if type(fields) is not tuple:
        raise BadPacket
    return fields
