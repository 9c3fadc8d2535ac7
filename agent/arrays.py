"""Array types, and msgpack for values that hold arrays: settings, reports and journals."""

from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Cells = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Array = NDArray[Any]

_ARRAY = 1  # msgpack extension type


def _encode(value: object) -> object:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot store a {type(value).__name__}")


def _decode(code: int, data: bytes) -> Array:
    kind, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, kind).reshape(shape).copy()  # NumPy refuses object arrays here


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_encode)
    return packed


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_decode)
