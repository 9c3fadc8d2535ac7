"""The `[link]` table of a scenario."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from netem.impairment import parse_netem
from netem.inputs import InputError, Settings
from netem.radios import IDEAL_RADIO, RADIOS, Radio
from netem.timing import HOUR_US, SECOND_US
from netem.trace import team_contacts

MAX_NODES = 255
MAX_MTU = 65_000


def _checked_netem(text: str) -> str:
    parse_netem(text)
    return text


NetemText = Annotated[str, AfterValidator(_checked_netem)]


class RadioProfile(NamedTuple):
    """All that a robot may know of its radio."""

    mtu: int
    round_trip_us: int  # a generous bound on a question and its answer
    always_up: bool
    needs_positions: bool
    renew_us: int  # how long a link may stay up before it counts as a new contact; 0 if none lasts that long


class PairSettings(Settings):
    """One direction of one pair, whose netem replaces the team's."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    sender: int = Field(alias="from", ge=0, lt=MAX_NODES)
    receiver: int = Field(alias="to", ge=0, lt=MAX_NODES)
    netem: NetemText = ""

    @model_validator(mode="after")
    def _two_agents(self) -> Self:
        if self.sender == self.receiver:
            raise InputError(f"a pair needs two agents, but from and to are both {self.sender}")
        return self


class LinkSettings(Settings):
    """Who hears whom, when, and how well. `mtu`, `window_seconds` and `duty_cycle` default to the radio's."""

    schedule: Literal["poisson", "pairwise", "periodic"] = "poisson"
    mean_gap: float = Field(default=25, ge=0, le=1e9)
    window_seconds: float | None = Field(default=None, ge=1e-6, le=1e9)
    window_length: Literal["fixed", "exponential"] = "fixed"
    range_cells: float | None = Field(default=None, ge=0, le=1e9)
    trace: Path | None = None
    netem: NetemText = ""
    pairs: tuple[PairSettings, ...] = Field(default=(), max_length=MAX_NODES * (MAX_NODES - 1))
    radio: str | None = None
    mtu: int | None = Field(default=None, ge=32, le=MAX_MTU)
    duty_cycle: float | None = Field(default=None, gt=0, le=1)

    @field_validator("radio")
    @classmethod
    def _known_radio(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in RADIOS:
            raise InputError(f"there is no radio {name[:40]!r}; the presets are {', '.join(RADIOS)}")
        return name and name.lower()

    @field_validator("pairs")
    @classmethod
    def _distinct_pairs(cls, pairs: tuple[PairSettings, ...]) -> tuple[PairSettings, ...]:
        seen = set()
        for pair in pairs:
            if (pair.sender, pair.receiver) in seen:
                raise InputError(f"the pair from {pair.sender} to {pair.receiver} is given twice")
            seen.add((pair.sender, pair.receiver))
        return pairs

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        rules = {
            "trace": self.trace is not None,
            "range_cells": self.range_cells is not None,
            f'schedule = "{self.schedule}"': self.schedule != "poisson",
        }
        chosen = [rule for rule, given in rules.items() if given]
        if len(chosen) > 1:
            raise InputError(f"{' and '.join(chosen)} each decide who hears whom; keep one")
        return self

    @model_validator(mode="after")
    def _usable_duty_cycle(self) -> Self:
        radio = self.resolved_radio()
        if radio.duty_cycle == 1:
            return self
        rate = parse_netem(self.netem).rate or radio.rate
        if rate is None:
            raise InputError("duty_cycle needs a rate: name a radio, or put 'rate' in netem")
        if rate.airtime_us(radio.mtu) > radio.duty_cycle * HOUR_US:
            raise InputError(
                f"a packet of {radio.mtu} bytes takes more airtime than duty_cycle = {radio.duty_cycle:g} "
                "allows in an hour; lower mtu or raise duty_cycle"
            )
        return self

    def resolved_radio(self) -> Radio:
        """The preset with the explicit keys on top. A `rate` in netem overrides its rate in turn."""
        preset = RADIOS[self.radio] if self.radio else IDEAL_RADIO
        return Radio(
            self.mtu or preset.mtu,
            preset.rate,
            self.window_seconds or preset.window_seconds,
            self.duty_cycle or preset.duty_cycle,
        )

    def check_team(self, nodes: int) -> None:
        """Raise InputError unless a team of this size can use these settings."""
        if not 1 <= nodes <= MAX_NODES:
            raise InputError(f"the medium carries 1 to {MAX_NODES} agents, not {nodes}")
        for pair in self.pairs:
            if (highest := max(pair.sender, pair.receiver)) >= nodes:
                raise InputError(f"link.pairs names agent {highest}, but the agents are 0 to {nodes - 1}")
        if self.trace is not None:
            team_contacts(self.trace, nodes)

    def profile(self, nodes: int, step_us: int = SECOND_US) -> RadioProfile:
        radio = self.resolved_radio()
        pairs = [parse_netem(pair.netem) for pair in self.pairs]
        in_range = self.range_cells is not None
        return RadioProfile(
            mtu=radio.mtu,
            round_trip_us=radio.round_trip_us(nodes, parse_netem(self.netem), pairs),
            always_up=self.mean_gap == 0 and self.trace is None and not in_range,
            needs_positions=in_range,
            renew_us=self._renew_us(radio, step_us),
        )

    def _renew_us(self, radio: Radio, step_us: int) -> int:
        """Links with no windows renew at every step. Windows that run into each other renew as often as they come."""
        if self.mean_gap == 0 or self.trace is not None or self.range_cells is not None:
            return 1
        window_us = round((radio.window_seconds or 0) * SECOND_US) or step_us
        if window_us <= step_us and self.window_length == "fixed":
            return 0
        return max(window_us, round(self.mean_gap * step_us))
