import numpy as np
import pytest

from agent.core import Seat
from agent.evidence.sharer import EvidenceSharer
from agent.grid import make_grid
from agent.search.searcher import Knowledge
from agent.search.sensor import make_sensor
from agent.search.settings import SearchSettings
from netem.settings import LinkSettings

STEP_US = 1_000_000


@pytest.fixture(scope="session")
def know():
    """What a team knows at the start, from a map of free cells."""

    def make(free, motion="unknown", rates=((0.1, 0.2),) * 3, log_prior=None):
        settings = SearchSettings(policy="evidence", motion=motion)
        log_prior = np.where(free.ravel(), 0.0 if log_prior is None else log_prior, -np.inf)
        sensors = [make_sensor(*pair) for pair in rates]
        return Knowledge(
            make_grid(free), log_prior, sensors, settings, settings.resolve_policy(), False, 1, 2
        )

    return make


@pytest.fixture
def make_team(know):
    """Three cores on 20×20 that assume a still target."""

    def make(mtu=1400):
        radio = LinkSettings(mtu=mtu).profile(3, STEP_US)
        knowledge = know(np.ones((20, 20), np.bool_), "still")
        return [
            EvidenceSharer(Seat(a, 3, 1000, 20, STEP_US, 1000, False, radio), knowledge) for a in range(3)
        ]

    return make
