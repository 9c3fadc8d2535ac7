"""The scenario: every package's settings, put together and checked against each other."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from agent.brief import Brief
from agent.evidence.settings import check_size
from agent.plugins import is_plugin
from agent.search.policies import POLICIES
from agent.search.settings import SearchSettings
from agent.settings import SensorSettings, WorldSettings
from agent.survey.settings import SurveySettings
from beliefgate.dotted import flatten, set_dotted
from beliefgate.faults import Fault, Health
from beliefgate.maps import load_world
from beliefgate.survey_field import load_field
from beliefgate.validation import validated
from netem.inputs import InputError, Settings
from netem.settings import LinkSettings

MAX_AGENTS = 250
MAX_STEPS = 2_000_000
MAX_AGENT_STEPS = 50_000_000
MAX_HELD_CELLS = 500_000_000  # at a merge every agent holds every map: agents² × cells
MAX_FAULTS = 10_000
SURVEY_STEPS, SURVEY_SIZE = 50_000, (10, 10)


class SweepSettings(Settings):
    """Read by `sweep` alone."""

    trials: int = Field(30, ge=1, le=1_000_000, strict=True)
    axes: dict[str, list[Any]] = Field(default_factory=dict)
    independent: tuple[str, ...] = ()  # axes whose values each get seeds of their own
    report: str | None = None  # a chapter that the report adds, such as "paper"

    @field_validator("axes", mode="before")
    @classmethod
    def _join_dotted_keys(cls, axes: object) -> object:
        """TOML reads an unquoted dotted key as tables within tables."""
        return flatten(axes) if isinstance(axes, dict) else axes


class Scenario(Settings):
    """A mission, with a default for every key. Get one from `load_scenario`."""

    seed: int = Field(1, ge=0, lt=2**63, strict=True)
    steps: int = Field(2500, ge=1, le=MAX_STEPS, strict=True)
    agents: int = Field(3, ge=1, le=MAX_AGENTS, strict=True)
    step_seconds: float = Field(1.0, ge=0.001, le=86_400, strict=True)
    mission: Literal["search", "survey"] = "search"
    platform: str | None = None
    world: WorldSettings = WorldSettings()
    sensor: SensorSettings = SensorSettings()
    search: SearchSettings = SearchSettings()
    survey: SurveySettings = SurveySettings()
    link: LinkSettings = LinkSettings()
    faults: tuple[Fault, ...] = Field((), max_length=MAX_FAULTS)
    sweep: SweepSettings = SweepSettings()

    @model_validator(mode="after")
    def _use_survey_defaults(self) -> Self:
        """A survey needs many looks at every cell, so by default it has fewer cells and more steps than a search."""
        if self.mission == "survey" and "steps" not in self.model_fields_set:
            vars(self)["steps"] = SURVEY_STEPS  # past the frozen model, and without counting as given
        if self.mission == "survey" and "size" not in self.world.model_fields_set:
            vars(self)["world"] = self.world.model_copy()
            vars(self.world)["size"] = SURVEY_SIZE
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.agents * self.steps > MAX_AGENT_STEPS:
            raise InputError(f"agents × steps is past the limit of {MAX_AGENT_STEPS:,}")
        if self.platform is not None and not is_plugin(self.platform):
            raise InputError(f"platform: {self.platform!r} is not of the form module:object")
        for name, rates in self.sensor:
            if len(rates) not in (1, self.agents):
                raise InputError(f"sensor.{name} has {len(rates)} rates for {self.agents} agents")
        health = Health(self.agents)
        for fault in self.ordered_faults():
            if fault.at > self.steps:
                raise InputError(
                    f"faults: {fault.do} at step {fault.at} comes after the last step, {self.steps}"
                )
            health.apply(fault)
        return self

    @property
    def step_us(self) -> int:
        return round(self.step_seconds * 1e6)

    def ordered_faults(self) -> list[Fault]:
        """By step, and within a step as they are written."""
        return sorted(self.faults, key=lambda fault: fault.at)

    def effective_link(self) -> LinkSettings:
        """`full-comm` is the reference with unconstrained contact, so its link is always up."""
        policy = POLICIES.get(self.search.policy)
        if self.mission == "search" and policy is not None and policy.shares == "looks":
            return self.link.model_copy(update={"mean_gap": 0, "trace": None, "range_cells": None})
        return self.link

    def given(self) -> dict[str, Any]:
        """The keys that were set, as plain data. `from_data` undoes it."""
        return self.model_dump(mode="json", exclude_unset=True)

    def with_values(self, values: Mapping[str, Any]) -> "Scenario":
        """A copy with other values for some dotted keys, such as `{"link.mean_gap": 5}`."""
        return self.from_data(self.given(), values)

    @classmethod
    def from_data(cls, data: dict[str, Any], values: Mapping[str, Any] | None = None) -> "Scenario":
        """Checks the tables of a scenario file, with `values` for dotted keys set in them first."""
        for key, value in (values or {}).items():
            set_dotted(data, key, value)
        return validated(cls, data)

    def brief(self, *, realtime: bool = False, audit: bool = False) -> Brief:
        """Reads the scenario's files, and makes the last checks that need them."""
        if self.mission == "survey":
            shape, files = load_field(self.survey, self.world, self.agents)
        else:
            shape, files = load_world(self.world, self.agents)
            shares = self.search.resolve_policy().shares
            if self.agents**2 * shape[0] * shape[1] > MAX_HELD_CELLS and shares == "maps":
                raise InputError(
                    f"agents² × cells is past the limit of {MAX_HELD_CELLS:,}: shrink the team or grid"
                )
            if shares == "evidence":
                check_size(self.search.motion, self.agents, shape[0] * shape[1])
        link = self.effective_link()
        link.check_team(self.agents)
        # In virtual time nothing but the radio takes time. On the wall clock, sockets and processors do too.
        slack_us = min(max(self.step_us // 10, 5_000), 50_000) if realtime else min(self.step_us // 64, 1_000)
        brief = Brief(
            mission=self.mission,
            seed=self.seed,
            steps=self.steps,
            agents=self.agents,
            step_us=self.step_us,
            slack_us=slack_us,
            audit=audit,
            radio=link.profile(self.agents, self.step_us),
            shape=shape,
            world=self.world,
            sensor=self.sensor,
            search=self.search,
            survey=self.survey,
            files=files,
            robots=self.platform is not None,
        )
        if brief.robots:
            from agent.platform import check_prior  # which loads numba

            check_prior(brief)
        return brief
