"""Messages between the broker and its members: one ZeroMQ frame of msgpack each. docs/protocol.md lists them."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from msgpack import packb, unpackb

MAX_CONTROL_BYTES = 128 << 20  # a brief or a report with the largest grid in it
MAX_RADIO_BYTES = 512 << 10
BATCH_BYTES = 512 << 10  # taken from a socket at a time, so that a flood cannot keep a process from all else
_FULL_RADIO_BYTES = 256 << 10
_PACKET_HEADER_BYTES = 3
_BATCH_HEADER_BYTES = 48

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
    lists = list(map(itemgetter(1), batches))
    if lists and all(lists) and _size_bytes(list(chain(*lists)), len(lists)) <= _FULL_RADIO_BYTES:
        yield batches
        return
    group: list[tuple[Label, list[bytes]]] = []
    filled = 0
    for label, packets in batches:
        for part, size in _parts(packets):
            if group and filled + size > _FULL_RADIO_BYTES:
                yield group
                group, filled = [], 0
            group.append((label, part))
            filled += size
    if group:
        yield group


def _size_bytes(packets: list[bytes], batches: int) -> int:
    """A bound on what they take in a message."""
    return sum(map(len, packets)) + _PACKET_HEADER_BYTES * len(packets) + _BATCH_HEADER_BYTES * batches


def _parts(packets: list[bytes]) -> Iterator[tuple[list[bytes], int]]:
    """A batch and its size; or, of one that is too large, parts that each count as a full message."""
    if (size := _size_bytes(packets, 1)) > _FULL_RADIO_BYTES:
        count = _FULL_RADIO_BYTES // (max(map(len, packets)) + _PACKET_HEADER_BYTES)
        for start in range(0, len(packets), count):
            yield packets[start : start + count], _FULL_RADIO_BYTES
    elif packets:
        yield packets, size
