"""Presets for real radios."""

from collections.abc import Iterable
from typing import NamedTuple

from netem.impairment import Impairment, Rate


class Radio(NamedTuple):
    mtu: int
    rate: Rate | None
    window_seconds: float | None  # None is one step
    duty_cycle: float  # the share of any hour that one node may spend on air

    def round_trip_us(self, nodes: int, team: Impairment, pairs: Iterable[Impairment]) -> int:
        """A generous bound on a question and its answer. `pairs` are the links with an impairment of their own."""
        one_way_us = team.worst_delay_us
        for own in pairs:
            passage_us = own.rate.airtime_us(self.mtu) if own.rate else 0
            one_way_us = max(one_way_us, own.worst_delay_us + passage_us)
        rate = team.rate or self.rate
        return 2 * one_way_us + (nodes * rate.airtime_us(self.mtu) if rate else 0)


IDEAL_RADIO = Radio(mtu=1400, rate=None, window_seconds=None, duty_cycle=1.0)

RADIOS = {
    "lora-sf7": Radio(mtu=222, rate=Rate(5_470), window_seconds=30.0, duty_cycle=0.01),
    "lora-sf12": Radio(mtu=51, rate=Rate(250), window_seconds=60.0, duty_cycle=0.01),
    "acoustic": Radio(mtu=32, rate=Rate(80), window_seconds=60.0, duty_cycle=1.0),
    "xbee": Radio(mtu=100, rate=Rate(250_000), window_seconds=5.0, duty_cycle=1.0),
    "sik": Radio(mtu=252, rate=Rate(64_000), window_seconds=20.0, duty_cycle=1.0),
}
