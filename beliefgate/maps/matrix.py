"""A number for each cell, from a `.npy` or CSV file."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from agent.arrays import Floats
from beliefgate.maps.files import check_cells, reading
from beliefgate.maps.tables import (
    MAX_TITLE_LINES,
    cells_of,
    fields_of,
    is_number,
    parse_numbers,
    read_lines,
    separator_of,
)
from netem.inputs import InputError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_MISSING = re.compile(r"|n/?a|null|none|-|#.*", re.IGNORECASE)
_COORDINATES = (
    {"row", "col"},
    {"row", "column"},
    {"x", "y"},
    {"lat", "lon"},
    {"lat", "lng"},
    {"latitude", "longitude"},
)
_NOT_NPY = {b"\x80": "a pickle, which is never loaded", b"P": "an archive"}  # by the first byte
_MAX_LIST_COLUMNS = 8  # a wider grid may have columns lettered up to x and y
_MAX_CHANCE_COUNT = 3  # a row of whole numbers may well be 0, 1, 2


def _read_npy(path: Path) -> Floats:
    """Checks the header first: it may promise objects, or more cells than the file or the memory holds."""
    with path.open("rb") as file:
        start = file.read(len(npy.MAGIC_PREFIX))
        if start != npy.MAGIC_PREFIX:
            found = _NOT_NPY.get(start[:1], "not an array")
            raise InputError(f"it is {found}; write one array of numbers with numpy.save")
        file.seek(0)
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        try:
            shape, _, kind = read_header(file)
        except Exception:  # NumPy lets its tokenizer's and parser's own errors through
            raise InputError("its .npy header is damaged") from None
        if kind.hasobject:
            raise InputError("it holds pickled objects, which are never loaded; save an array of numbers")
        if kind.kind not in "biuf":
            raise InputError(f"it holds {kind.name} values, not real numbers")
        if len(shape) != 2:
            raise InputError(f"its shape is {shape}; it must have two dimensions, rows and columns")
        check_cells(*shape)
        if path.stat().st_size - file.tell() < shape[0] * shape[1] * kind.itemsize:
            raise InputError("it is cut short")
        file.seek(0)
        return np.ascontiguousarray(npy.read_array(file, allow_pickle=False), np.float64)


def _is_title(text: str, body_separator: str | None) -> bool:
    """A title or column names: it starts with a word, and is mostly words or not split as the numbers are."""
    separator = separator_of(text)
    words = [not is_number(field) and not _MISSING.fullmatch(field) for field in fields_of(text, separator)]
    return words[0] and (2 * sum(words) > len(words) or separator != body_separator)


def _check_is_grid(names: list[str], values: Floats) -> None:
    """Under column names, a table may well be something other than a value for each cell."""
    if any(pair <= set(names) for pair in _COORDINATES) and len(names) <= _MAX_LIST_COLUMNS:
        raise InputError(
            "its header names coordinates, so it lists places; save a grid, one line for each row"
        )
    if len(values) > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all():
        raise InputError(
            "its first column may be row numbers or values; delete it (in pandas, index=False), "
            "or else the column names"
        )


def _read_csv(path: Path) -> Floats:
    lines = read_lines(path)
    heads = lines.texts[:MAX_TITLE_LINES]
    titles = list(takewhile(lambda text: _is_title(text, separator_of(lines.texts[-1])), heads))
    lines = lines.after(len(titles))
    separator = separator_of(lines.texts[0]) if lines.texts else None
    first = fields_of(lines.texts[0], separator) if lines.texts else []
    if first[:3] == ["", "0", "1"]:
        raise InputError(
            f"line {lines.numbers[0]} looks like column numbers; save the values alone "
            "(in pandas, header=False and index=False)"
        )
    if len(first) > 1 and not first[0] and _is_title(first[1], None):
        raise InputError(
            f"line {lines.numbers[0]} looks like column names beside an index column; save the values alone "
            "(in pandas, index=False; in R, row.names=FALSE)"
        )
    values = parse_numbers(lines, separator)
    check_cells(*values.shape)
    counts_up = [str(column) for column in range(max(values.shape[1], 2))]
    if first == counts_up and (len(first) > _MAX_CHANCE_COUNT or (values != values.round()).any()):
        raise InputError(
            f"line {lines.numbers[0]} may be column numbers or values; "
            "delete it (in pandas, header=False), or write its values as 0.0, 1.0, …"
        )
    names, width = fields_of(titles[-1].lower(), separator) if titles else [], values.shape[1]
    if len(names) == width:
        _check_is_grid(names, values)
    elif all(names) and width < len(names) <= len(cells_of(lines.texts[0], separator)):
        raise InputError(f"column {width + 1} has a name, {names[width][:40]!r}, but no values")
    return values


def load_matrix(path: Path) -> Floats:
    """As `read_matrix`, for a caller that names the file in errors itself."""
    suffix = path.suffix.lower()
    if suffix != ".npy" and suffix not in TEXT_SUFFIXES:
        raise InputError(f"its name must end in .npy, {', '.join(TEXT_SUFFIXES)}")
    values = _read_npy(path) if suffix == ".npy" else _read_csv(path)
    check_finite(values)
    return values


def check_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        row, col = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"cell [{row}, {col}] is {'NaN' if np.isnan(values[row, col]) else 'infinite'}")


def read_matrix(path: Path, what: str) -> Floats:
    """A 2-D array of finite numbers. `what` names the file's key in errors, such as "world.prior"."""
    with reading(path, what):
        return load_matrix(path)
