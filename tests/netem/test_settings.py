import pytest
from pydantic import ValidationError

from netem.inputs import InputError
from netem.settings import LinkSettings, RadioProfile

PAIR = {"from": 0, "to": 2, "netem": "delay 1s"}


@pytest.mark.parametrize("keys", [{}, {"radio": "LoRa-SF7", "mtu": 64}, {"trace": "a.txt", "pairs": [PAIR]}])
@pytest.mark.parametrize("exclude_unset", [False, True])
def test_round_trip(keys, exclude_unset):
    settings = LinkSettings(**keys)
    dumped = settings.model_dump(mode="json", exclude_unset=exclude_unset)
    assert LinkSettings.model_validate(dumped) == settings
    assert dumped.get("pairs", []) == keys.get("pairs", [])


@pytest.mark.parametrize(
    ("keys", "profile"),
    [
        ({}, (1400, 0, False, False, 0)),
        ({"mean_gap": 0, "netem": "delay 100ms 10ms distribution normal"}, (1400, 280_000, True, False, 1)),
        ({"mean_gap": 0, "range_cells": 3, "pairs": [PAIR]}, (1400, 2_000_000, False, True, 1)),
        ({"radio": "acoustic"}, (32, 9_600_000, False, False, 60_000_000)),
        (
            {"radio": "acoustic", "mtu": 100, "netem": "rate 100bps"},
            (100, 3_000_000, False, False, 60_000_000),
        ),
    ],
)
def test_profile(keys, profile):
    assert LinkSettings(**keys).profile(3) == RadioProfile(*profile)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"netem": "lose 5%"}, "did you mean 'loss'"),
        ({"radio": "wifi"}, "the presets are lora-sf7"),
        ({"mtu": 31}, "32"),
        ({"mean_gap": -1}, "0"),
        ({"trace": "a.txt", "range_cells": 2}, "keep one"),
        ({"duty_cycle": 0.1}, "needs a rate"),
        ({"radio": "lora-sf12", "mtu": 1400}, "more airtime"),
        ({"pairs": [PAIR, PAIR]}, "twice"),
        ({"pairs": [{"from": 1, "to": 1}]}, "two agents"),
    ],
)
def test_impossible_settings_get_one_line(keys, cause):
    with pytest.raises(ValidationError) as raised:
        LinkSettings(**keys)
    (error,) = raised.value.errors()
    assert cause in error["msg"] and "\n" not in error["msg"]


def test_the_team_must_hold_the_pairs():
    LinkSettings(pairs=[PAIR]).check_team(3)
    with pytest.raises(InputError, match="names agent 2, but the agents are 0 to 1"):
        LinkSettings(pairs=[PAIR]).check_team(2)
