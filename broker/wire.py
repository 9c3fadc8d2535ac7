"""Messages between the broker and its members: one ZeroMQ frame of msgpack each. docs/protocol.md lists them."""

from collections.abc import Iterator
from typing import Any, TypeVar

from msgpack import packb, unpackb

MAX_CONTROL_BYTES = 128 << 20  # a brief or a report with the largest grid in it
MAX_RADIO_BYTES = 512 << 10
BATCH_BYTES = 512 << 10  # taken from a socket at a time, so that a flood cannot keep a process from all else
_FULL_RADIO_BYTES = 256 << 10
_PACKET_HEADER_BYTES = 3

HEARTBEAT_SECONDS = 0.5
ABSENT_SECONDS = 2.5  # on the wall clock, so long a silence takes the link down
PATIENCE_SECONDS = 15.0  # in virtual time, so long a silence fails the run

Label = TypeVar("Label", int, str)


def encode(*fields: object) -> bytes:
    data: bytes = packb(fields, buf_size=4096)
    return data


def decode(data: bytes) -> list[Any]:
    """The fields, or none if the message is malformed."""
    try:
        fields = unpackb(data)
    except (ValueError, TypeError):
        return []
    return fields if type(fields) is list else []


def in_messages(batches: list[tuple[Label, list[bytes]]]) -> Iterator[list[tuple[Label, list[bytes]]]]:
    """Groups labelled packets, in order, so that each group fits one radio message."""
    group: list[tuple[Label, list[bytes]]] = []
    filled = 0
    for label, packets in batches:
        size = sum(map(len, packets)) + _PACKET_HEADER_BYTES * len(packets) + 48
        count = (
            len(packets) if size <= _FULL_RADIO_BYTES else _FULL_RADIO_BYTES // (max(map(len, packets)) + 3)
        )
        size = min(size, _FULL_RADIO_BYTES)
        for start in range(0, len(packets), count or 1):
            if group and filled + size > _FULL_RADIO_BYTES:
                yield group
                group, filled = [], 0
            group.append((label, packets[start : start + (count or 1)]))
            filled += size
    if group:
        yield group
