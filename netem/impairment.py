"""tc-netem's words, parsed into an `Impairment`."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

from netem.inputs import InputError
from netem.timing import HOUR_US, SECOND_US

MAX_TEXT_CHARS = 1000
MAX_DELAY_US = HOUR_US
MAX_RATE_BITS = 1e13
MAX_LIMIT_PACKETS = 1_000_000
DEFAULT_LIMIT_PACKETS = 1000
NORMAL_CUTOFF = 4  # in standard deviations, where tc's tables end


class Chance(NamedTuple):
    """How often something happens to a packet, and the correlation between neighbouring packets."""

    probability: float
    correlation: float = 0.0


class GilbertElliott(NamedTuple):
    """Loss from a chain of two states. tc calls the fields p, r, 1-h and 1-k."""

    turn_bad: float
    turn_good: float
    loss_when_bad: float
    loss_when_good: float


class Rate(NamedTuple):
    """A line speed, with what the link layer adds to each packet."""

    bits_per_second: float
    packet_overhead_bytes: int = 0
    cell_bytes: int = 0
    cell_overhead_bytes: int = 0

    def airtime_us(self, size_bytes: int) -> int:
        """How long a packet occupies the line: at least a microsecond."""
        size_bytes += self.packet_overhead_bytes
        if self.cell_bytes:
            size_bytes = ceil(size_bytes / self.cell_bytes) * (self.cell_bytes + self.cell_overhead_bytes)
        return ceil(size_bytes * 8 * SECOND_US / self.bits_per_second) if size_bytes > 0 else 1


class Impairment(NamedTuple):
    """What a link does to packets. The default does nothing."""

    loss: Chance | GilbertElliott | None = None
    duplicate: Chance | None = None
    corrupt: Chance | None = None
    delay_us: int = 0
    jitter_us: int = 0
    jitter_correlation: float = 0.0
    distribution: str = "uniform"
    reorder: Chance | None = None
    reorder_gap: int = 1
    rate: Rate | None = None
    limit_packets: int | None = None

    @property
    def worst_delay_us(self) -> int:
        return self.delay_us + self.jitter_us * (NORMAL_CUTOFF if self.distribution == "normal" else 1)


IDEAL = Impairment()

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)([a-z%]*)", re.ASCII)
_TIME_UNITS_US = {
    prefix + suffix: scale
    for prefix, scale in (("", SECOND_US), ("m", 1000), ("u", 1))
    for suffix in ("s", "sec", "secs")
}
_RATE_UNITS_BITS = {"": 1} | {
    prefix + suffix: scale * bits
    for power, letter in enumerate(("", "k", "m", "g", "t"))
    for prefix, scale in ((letter, 1000**power), (letter and letter + "i", 1024**power))
    for suffix, bits in (("bit", 1), ("bps", 8))
}


class _Words:
    """The words still to be read. Every complaint names the option that was being read."""

    def __init__(self, text: str) -> None:
        self.left = text.lower().split()[::-1]
        self.option = ""

    def take(self, word: str) -> bool:
        found = self.left[-1:] == [word]
        if found:
            self.left.pop()
        return found

    def has_number(self) -> bool:
        return bool(self.left) and self.left[-1][0] in "0123456789.+-"

    def complaint(self, wanted: str) -> InputError:
        found = f", not {self.left[-1][:40]!r}" if self.left else ""
        return InputError(f"netem '{self.option}' needs {wanted}{found}")

    def quantity(self, units: dict[str, int], low: float, high: float, wanted: str) -> float:
        match = _QUANTITY.fullmatch(self.left[-1]) if self.left else None
        if not match or match[2] not in units or not low <= float(match[1]) * units[match[2]] <= high:
            raise self.complaint(wanted)
        self.left.pop()
        return float(match[1]) * units[match[2]]

    def share(self) -> float:
        return self.quantity({"%": 1, "": 1}, 0, 100, "a percentage from 0% to 100%") / 100

    def share_or(self, default: float) -> float:
        return self.share() if self.has_number() else default

    def time_us(self) -> int:
        # tc reads a bare number as microseconds while its manual says milliseconds, so only 0 may be bare.
        if self.take("0"):
            return 0
        wanted = "a time of at most an hour with its unit (s, ms or us), such as 200ms"
        return round(self.quantity(_TIME_UNITS_US, 0, MAX_DELAY_US, wanted))

    def whole(self, low: int, high: int) -> int:
        wanted = f"a whole number from {low:,} to {high:,}"
        if self.left and not self.left[-1].lstrip("+-").isdecimal():
            raise self.complaint(wanted)
        return int(self.quantity({"": 1}, low, high, wanted))


def _chance(words: _Words) -> Chance | None:
    chance = Chance(words.share(), words.share_or(0.0))
    return chance if chance.probability else None


def _loss(words: _Words) -> dict[str, Any]:
    if words.take("state"):
        raise InputError("netem 'loss state' is not supported; 'loss gemodel' gives bursts")
    if words.take("gemodel"):
        turn_bad = words.share()
        chain = GilbertElliott(turn_bad, words.share_or(1 - turn_bad), words.share_or(1), words.share_or(0))
        return {"loss": chain}
    words.take("random")
    chance = _chance(words)
    if chance and chance.correlation:
        raise InputError("netem loss correlation is not supported (tc deprecates it); use 'loss gemodel'")
    return {"loss": chance}


def _delay(words: _Words) -> dict[str, Any]:
    return {
        "delay_us": words.time_us(),
        "jitter_us": words.time_us() if words.has_number() else 0,
        "jitter_correlation": words.share_or(0.0),
    }


def _distribution(words: _Words) -> dict[str, Any]:
    for name in ("uniform", "normal"):
        if words.take(name):
            return {"distribution": name}
    for name in ("pareto", "paretonormal"):
        if words.take(name):
            raise InputError(f"netem 'distribution {name}' is not supported; use uniform or normal")
    raise words.complaint("uniform or normal")


def _rate(words: _Words) -> dict[str, Any]:
    wanted = "a speed from 1bit to 10tbit, such as 9600bit or 250kbit (kbps is kilobytes a second)"
    speed = words.quantity(_RATE_UNITS_BITS, 1, MAX_RATE_BITS, wanted)
    framing = [words.whole(low, 65_535) for low in (-65_535, 0, -65_535) if words.has_number()]
    return {"rate": Rate(speed, *framing)}


_OPTIONS: dict[str, Callable[[_Words], dict[str, Any]]] = {
    "loss": _loss,
    "delay": _delay,
    "distribution": _distribution,
    "duplicate": lambda words: {"duplicate": _chance(words)},
    "corrupt": lambda words: {"corrupt": _chance(words)},
    "reorder": lambda words: {"reorder": _chance(words)},
    "gap": lambda words: {"reorder_gap": words.whole(1, MAX_LIMIT_PACKETS)},
    "rate": _rate,
    "limit": lambda words: {"limit_packets": words.whole(1, MAX_LIMIT_PACKETS)},
}
_UNSUPPORTED = ("ecn", "slot", "seed")


def _unknown(word: str) -> InputError:
    if word in _UNSUPPORTED:
        return InputError(f"netem '{word}' is not supported")
    nearest = get_close_matches(word, _OPTIONS, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"the words are {', '.join(_OPTIONS)}"
    return InputError(f"netem has no word {word[:40]!r}; {hint}")


@lru_cache(maxsize=256)
def parse_netem(text: str) -> Impairment:
    """Read what follows `netem` on a tc command line, such as "loss 5% delay 200ms 50ms rate 9600bit"."""
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"netem text has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}")
    words = _Words(text)
    fields: dict[str, Any] = {}
    while words.left:
        words.option = words.left.pop()
        if words.option not in _OPTIONS:
            raise _unknown(words.option)
        given = _OPTIONS[words.option](words)
        if given.keys() & fields.keys():
            raise InputError(f"netem '{words.option}' is given twice")
        fields |= given
    impairment = Impairment(**fields)
    if impairment.reorder and not impairment.delay_us:
        raise InputError("netem 'reorder' needs a delay to overtake, as in 'delay 10ms reorder 25%'")
    if "reorder_gap" in fields and not impairment.reorder:
        raise InputError("netem 'gap' needs 'reorder', as in 'delay 10ms reorder 25% gap 5'")
    if "distribution" in fields and not impairment.jitter_us:
        raise InputError("netem 'distribution' needs jitter, as in 'delay 100ms 20ms distribution normal'")
    return impairment
