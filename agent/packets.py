"""A radio packet: one msgpack array, then its CRC-32 (little-endian)."""

from typing import Any

from msgpack import Packer, unpackb
from zlib_ng.zlib_ng import crc32  # the standard library's is three times slower

__all__ = ["CRC_BYTES", "RESIDUE", "BadPacket", "crc32", "seal", "unseal", "with_crc"]

CRC_BYTES = 4
RESIDUE = 0x2144DF1C  # the CRC-32 of any data that is followed by its own CRC-32
_pack = Packer().pack  # it holds the interpreter's lock from start to end, so threads can share it


class BadPacket(ValueError):
    """A packet to count and drop. Its argument is the counter's name."""

    def __init__(self, cause: str = "malformed_packets") -> None:
        super().__init__(cause)


def with_crc(body: bytes, salt: int = 0) -> bytes:
    return body + crc32(body, salt).to_bytes(CRC_BYTES, "little")


def seal(fields: tuple[object, ...]) -> bytes:
    return with_crc(_pack(fields))


def unseal(packet: bytes) -> tuple[Any, ...]:
    if crc32(packet) != RESIDUE:
        raise BadPacket("corrupt_packets")
    try:
        fields = unpackb(packet[:-CRC_BYTES], use_list=False)
    except (ValueError, TypeError) as error:
        raise BadPacket from error
    if type(fields) is not tuple:
        raise BadPacket
    return fields
