"""Presets for real radios."""

from typing import NamedTuple

from netem.impairment import Rate


class Radio(NamedTuple):
    mtu: int
    rate: Rate | None
    window_seconds: float | None  # None is one step
    duty_cycle: float  # the share of any hour that one node may spend on air


IDEAL_RADIO = Radio(mtu=1400, rate=None, window_seconds=None, duty_cycle=1.0)

RADIOS = {
    "lora-sf7": Radio(mtu=222, rate=Rate(5_470), window_seconds=30.0, duty_cycle=0.01),
    "lora-sf12": Radio(mtu=51, rate=Rate(250), window_seconds=60.0, duty_cycle=0.01),
    "acoustic": Radio(mtu=32, rate=Rate(80), window_seconds=60.0, duty_cycle=1.0),
    "xbee": Radio(mtu=100, rate=Rate(250_000), window_seconds=5.0, duty_cycle=1.0),
    "sik": Radio(mtu=252, rate=Rate(64_000), window_seconds=20.0, duty_cycle=1.0),
}
