"""Numbers from delimited text, as scripts and spreadsheets save it."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.arrays import Floats
from beliefgate.maps.files import read_text
from netem.inputs import InputError

MAX_TITLE_LINES = 100

_PADDING = ' \t,;|"\xa0'
# A row that starts with a spreadsheet's error, such as #DIV/0!, is not a comment.
_COMMENT = re.compile(r"#(?![A-Z#][^\s,;]*[,;\t] *\"?[-\d.#])")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2},\d{3}(?![\deE])")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])0,\d|,(?:\d{1,2}|\d{4,})(?!\d)|,\d+[eE]")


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
            lines.texts.append(text.rstrip(" \t,;|"))
            lines.numbers.append(number)
    return lines


def separator_of(text: str) -> str | None:
    """None stands for white space. A comma comes last, because beside another it is the decimal mark."""
    return next((mark for mark in ";\t|," if mark in text), None)


def fields_of(text: str, separator: str | None) -> list[str]:
    try:
        fields = next(csv.reader([text], delimiter=separator)) if separator else text.split()
    except csv.Error as error:
        raise InputError(f"it is not CSV: {error}") from None
    return [field.strip().strip('"') for field in fields]


def is_number(field: str) -> bool:
    try:
        float(field.replace(",", "."))
    except ValueError:
        return False
    return True


def _with_decimal_points(lines: Lines) -> list[str]:
    if not any(map(_DECIMAL_COMMA.search, lines.texts)):
        for text, number in zip(*lines, strict=True):
            if doubtful := _THOUSANDS.search(text):
                raise InputError(
                    f"the comma of {doubtful[0]!r} on line {number} may mark decimals or thousands; "
                    "use a decimal point and no thousands separator"
                )
    return [text.replace(",", ".") for text in lines.texts]


def _first_fault(lines: Lines, separator: str | None, columns: Sequence[int] | None) -> str:
    width = max(columns) + 1 if columns else len(fields_of(lines.texts[0], separator))
    for text, number in zip(*lines, strict=True):
        fields = fields_of(text, separator)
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
    texts = lines.texts if separator == "," else _with_decimal_points(lines)
    try:
        return np.loadtxt(texts, delimiter=separator, quotechar='"', comments=None, usecols=columns, ndmin=2)
    except ValueError:
        raise InputError(_first_fault(lines, separator, columns)) from None
