"""Contact traces in the format of the ONE simulator: `<seconds> CONN <a> <b> up|down`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from netem.inputs import InputError
from netem.timing import NEVER, SECOND_US

MAX_TRACE_BYTES = 64 << 20
MAX_LINE_CHARS = 1000
MAX_SECONDS = 1e12

_GAP = r"[\s,;]+"
_TIME = r"((?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)"
_NODE = r"([a-z_][a-z_.:-]*|)(\d{1,18})"
# The sixth field, which the ONE allows, names a network interface.
_CONNECTION = re.compile(_GAP.join([_TIME, "conn", _NODE, _NODE, "(up|down)"]) + rf"(?:{_GAP}\w+)?", re.ASCII)
# The ONE keeps its message events (create, send, deliver, abort, drop, remove) in the same files.
_MESSAGE = re.compile(_GAP.join([_TIME, "(?:c|s|de|a|dr|r)", ""]), re.ASCII)
# What a spreadsheet writes for a formula that failed, such as #N/A or #REF!. It is no comment.
_FAILED_CELL = re.compile(r"#(?:n/a|[a-z/0]+[!?])" + _GAP + "conn")


class Contact(NamedTuple):
    """A time during which two nodes hear each other. It may have no length, or never close."""

    open_us: int
    close_us: int
    low: int
    high: int


class _Event(NamedTuple):
    time_us: int
    pair: tuple[int, int]
    up: bool


def _events(lines: Iterable[str]) -> Iterator[_Event]:
    prefixes: dict[int, str] = {}
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARS:
            raise InputError(f"line {number} is longer than {MAX_LINE_CHARS:,} characters")
        text = line.lower().replace('"', "")
        if "#" in text and not _FAILED_CELL.match(text):
            text = text.partition("#")[0]
        text = text.strip(" \t\n,;")
        match = _CONNECTION.fullmatch(text)
        if not match:
            if not text.strip() or _MESSAGE.match(text):
                continue
            raise InputError(
                f"line {number} is {line.strip()[:60]!r}, not '<seconds> CONN <a> <b> up|down' or a # comment"
            )
        seconds, first, second = float(match[1]), int(match[3]), int(match[5])
        if seconds > MAX_SECONDS:
            raise InputError(f"line {number} has a time past the limit of {MAX_SECONDS:g} seconds")
        for prefix, node in ((match[2], first), (match[4], second)):
            if prefix and prefixes.setdefault(node, prefix) != prefix:
                raise InputError(
                    f"line {number} has {prefix}{node} after {prefixes[node]}{node}; "
                    "only the number identifies a node, so give each its own"
                )
        if first != second:
            pair = (first, second) if first < second else (second, first)
            yield _Event(round(seconds * SECOND_US), pair, match[6] == "up")


def parse_trace(lines: Iterable[str]) -> list[Contact]:
    """The contacts in order of opening. A repeated `up` and a `down` with no `up` change nothing."""
    opened_us: dict[tuple[int, int], int] = {}
    contacts = []
    for time_us, pair, up in sorted(_events(lines), key=itemgetter(0)):
        if up:
            opened_us.setdefault(pair, time_us)
        elif pair in opened_us:
            contacts.append(Contact(opened_us.pop(pair), time_us, *pair))
    contacts += [Contact(time_us, NEVER, *pair) for pair, time_us in opened_us.items()]
    return sorted(contacts)


def _among_busiest(contacts: list[Contact], nodes: int) -> tuple[Contact, ...]:
    activity = Counter(node for contact in contacts for node in (contact.low, contact.high))
    if not activity:
        raise InputError("it has no contact: no line of the form '<seconds> CONN <a> <b> up'")
    if len(activity) < nodes:
        raise InputError(f"it has contacts among {len(activity)} nodes, too few for {nodes} agents")
    busiest = sorted(activity, key=lambda node: (-activity[node], node))[:nodes]
    agent = {node: index for index, node in enumerate(sorted(busiest))}
    kept = [contact for contact in contacts if contact.low in agent and contact.high in agent]
    origin_us = kept[0].open_us if kept else 0
    return tuple(
        Contact(open_us - origin_us, NEVER if close_us == NEVER else close_us - origin_us, agent[a], agent[b])
        for open_us, close_us, a, b in kept
    )


@lru_cache(maxsize=4)
def _read(path: Path, nodes: int, _revision: tuple[int, int]) -> tuple[Contact, ...]:
    with path.open(encoding="utf-8-sig") as file:
        return _among_busiest(parse_trace(iter(partial(file.readline, MAX_LINE_CHARS + 1), "")), nodes)


def team_contacts(path: Path, nodes: int) -> tuple[Contact, ...]:
    """The contacts among the trace's busiest nodes, renumbered as agents, with the first at time 0.

    The trials of a sweep share one reading for as long as the file is unchanged.
    """
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise InputError("it is not a regular file")
        if status.st_size > MAX_TRACE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_TRACE_BYTES >> 20} MiB")
        return _read(path.absolute(), nodes, (status.st_mtime_ns, status.st_size))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"cannot use the trace {str(path)!r}: {cause}")
