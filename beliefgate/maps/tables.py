"""Numbers from delimited text, as scripts and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.arrays import Floats
from beliefgate.maps.files import read_text
from netem.inputs import InputError

MAX_TITLE_LINES = 100

_EMPTY_CELLS = " \t,;|"  # a spreadsheet pads each row with these, up to its widest
_PADDING = _EMPTY_CELLS + '"\xa0'
# A row that starts with a spreadsheet's error, such as #DIV/0!, is not a comment.
_COMMENT = re.compile(r"#(?![A-Z#][^\s,;]*[,;\t] *\"?[-\d.#])")
# For each mark: a number in which it may set off thousands, and one in which it can only mark decimals.
_THOUSANDS = {mark: re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE])") for mark in ",."}
_DECIMALS = {
    mark: re.compile(rf"(?<![\d.,])0[{mark}]\d|[{mark}](?:\d{{1,2}}|\d{{4,}})(?!\d)|[{mark}]\d+[eE]")
    for mark in ",."
}


class Lines(NamedTuple):
    """A file's lines that hold something, and the number of each."""

    texts: list[str]
    numbers: list[int]

    def after(self, skipped: int) -> "Lines":
        return Lines(self.texts[skipped:], self.numbers[skipped:])


def read_lines(path: Path) -> Lines:
    """Leaves out `#` comments, blank lines and a spreadsheet's rows of empty cells."""
    lines = Lines([], [])
    for number, text in enumerate(read_text(path).split("\n"), 1):
        content = text.strip(_PADDING)
        if content and not _COMMENT.match(content):
            lines.texts.append(text)
            lines.numbers.append(number)
    return lines


def separator_of(text: str) -> str | None:
    """None stands for white space. A comma comes last, because beside another it is the decimal mark."""
    filled = text.rstrip(_EMPTY_CELLS)
    between = filled if len(re.split(r"[\s,;|]", filled.lstrip(), maxsplit=1)) > 1 else text
    return next((mark for mark in ";\t|," if mark in between), None)


def cells_of(text: str, separator: str | None) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=separator)) if separator else text.split()
    except csv.Error as error:
        raise InputError(f"it is not CSV: {error}") from None
    return [cell.strip().strip('"') for cell in cells]


def fields_of(text: str, separator: str | None) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    return cells_of(text.rstrip(_EMPTY_CELLS), separator)


def is_number(field: str) -> bool:
    try:
        float(field.replace(",", "."))
    except ValueError:
        return False
    return True


def _check_unambiguous(lines: Lines, mark: str) -> None:
    if any(map(_DECIMALS[mark].search, lines.texts)):
        return
    for text, number in zip(*lines, strict=True):
        if doubtful := _THOUSANDS[mark].search(text):
            raise InputError(
                f"the {mark!r} of {doubtful[0]!r} on line {number} may mark decimals or thousands; "
                "save it with commas between the values, decimal points and no thousands separator"
            )


def _usual_width(lines: Lines, separator: str | None) -> int:
    """The cells in most lines, so that the odd line is blamed. A column that is empty throughout is padding."""
    widths = Counter(len(cells_of(text, separator)) for text in lines.texts)
    return min(widths.most_common(1)[0][0], max(len(fields_of(text, separator)) for text in lines.texts))


def _first_fault(lines: Lines, separator: str | None, columns: Sequence[int] | None) -> str:
    width = max(columns) + 1 if columns else _usual_width(lines, separator)
    for text, number in zip(*lines, strict=True):
        fields = fields_of(text, separator)
        if len(fields) < width:
            fields = cells_of(text, separator)[:width]
        if len(fields) < width or (len(fields) > width and not columns):
            return f"line {number} should have {width} values, but has {len(fields)}: {text[:40]!r}"
        for column in columns or range(width):
            field = fields[column]
            if not is_number(field) or not field.isascii() or (separator == "," and "," in field):
                found = repr(field[:40]) if field else "empty"
                return f"value {column + 1} on line {number} is {found}, not a plain number"
    return "it holds something other than plain numbers"


def parse_numbers(lines: Lines, separator: str | None, columns: Sequence[int] | None = None) -> Floats:
    """One row for each line: the given columns, or all of them."""
    if not lines.texts:
        raise InputError("it has no line of numbers")
    texts = [text.rstrip(_EMPTY_CELLS) for text in lines.texts]
    if separator != ",":
        # Where spreadsheets separate with semicolons, they also write a thousand as 1.000.
        for mark in ",." if separator == ";" else ",":
            _check_unambiguous(lines, mark)
        texts = [text.replace(",", ".") for text in texts]
    try:
        return np.loadtxt(texts, delimiter=separator, quotechar='"', comments=None, usecols=columns, ndmin=2)
    except ValueError:
        raise InputError(_first_fault(lines, separator, columns)) from None
