"""Whole numbers in LEB128, of at most `MAX_VARINT_BYTES`, for kernels that write and read packets."""

from agent.arrays import Bytes
from agent.jit import inline_kernel, kernel

MAX_VARINT_BYTES = 4


@kernel
def put_varint(data: Bytes, at: int, number: int) -> int:
    """Returns the place after it."""
    while number >= 128:
        data[at] = number & 127 | 128
        number, at = number >> 7, at + 1
    data[at] = number
    return at + 1


@inline_kernel
def get_varint(data: Bytes | bytes, at: int, end: int) -> tuple[int, int]:
    """The number and the place after it. The number is -1 if it runs past `end` or is too long."""
    number = 0
    for length in range(min(MAX_VARINT_BYTES, end - at)):
        number |= (data[at + length] & 127) << 7 * length
        if data[at + length] < 128:
            return number, at + length + 1
    return -1, at
