"""The brief: everything that an agent is handed when it joins."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from agent.arrays import Array, pack, unpack
from agent.core import Seat
from agent.search.settings import SearchSettings
from agent.settings import SensorSettings, WorldSettings
from agent.survey.settings import SurveySettings
from netem.inputs import Settings
from netem.settings import RadioProfile

_TABLES: dict[str, type[Settings]] = {
    "world": WorldSettings,
    "sensor": SensorSettings,
    "search": SearchSettings,
    "survey": SurveySettings,
}


@dataclass(frozen=True)
class Brief:
    """It holds the seed, and with it the truth, so a core is built from parts of it and never sees it."""

    mission: str
    seed: int
    steps: int
    agents: int
    step_us: int
    slack_us: int  # what a round trip may take beyond the radio's own time
    audit: bool
    radio: RadioProfile
    shape: tuple[int, int]
    world: WorldSettings
    sensor: SensorSettings
    search: SearchSettings
    survey: SurveySettings
    files: dict[str, Array]  # the content of the scenario's files: "prior", "free", "track", "field"
    robots: bool = False  # whether the scenario names a platform

    def seat(self, agent: int) -> Seat:
        cols = self.shape[1]
        return Seat(agent, self.agents, self.steps, cols, self.step_us, self.slack_us, self.audit, self.radio)

    def free(self) -> Array:
        """Whether each cell is open."""
        return self.files.get("free", np.ones(self.shape, np.bool_))

    def to_bytes(self) -> bytes:
        tables = {name: getattr(self, name).model_dump(mode="json") for name in _TABLES}
        return pack(vars(self) | tables)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields: dict[str, Any] = unpack(data)
        fields |= {name: table.model_validate(fields[name]) for name, table in _TABLES.items()}
        fields |= {"radio": RadioProfile(*fields["radio"]), "shape": tuple(fields["shape"])}
        return cls(**fields)
