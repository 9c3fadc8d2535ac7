"""The scenario's `[search]` table."""

import dataclasses
from collections.abc import Collection
from difflib import get_close_matches
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from agent.evidence.settings import Motion, read_motion
from agent.plugins import is_plugin, load
from agent.search.policies import FUSIONS, GATES, POLICIES, Policy
from netem.inputs import InputError, Settings

PARTS = ("gate", "fusion", "planner")  # of a policy, which a scenario may replace one by one
_BUILT_IN: dict[str, Collection[str]] = {"policy": POLICIES, "gate": GATES, "fusion": FUSIONS, "planner": ()}


class SearchSettings(Settings):
    policy: str = "eg-tdp"
    threshold: float = Field(0.6, ge=0, le=2, strict=True)
    gated: bool = Field(True, strict=True)
    gain: Literal["expected", "assume-miss"] = "expected"
    horizon: int = Field(3, ge=1, le=10, strict=True)
    candidates: int = Field(50, ge=1, le=10_000, strict=True)
    overlap_penalty: float = Field(0.5, ge=0, strict=True)
    codec: Literal["dense", "zlib", "delta"] = "dense"
    decay_toward: Literal["previous", "prior"] = "previous"
    gate: str | None = None
    fusion: str | None = None
    planner: str | None = None
    motion: Motion = "unknown"

    @field_validator("motion", mode="before")
    @classmethod
    def _read_motion(cls, motion: object) -> Motion:
        return read_motion(motion)

    @field_validator(*_BUILT_IN)
    @classmethod
    def _check_name(cls, name: str | None, info: ValidationInfo) -> str | None:
        known = _BUILT_IN[str(info.field_name)]
        if name is None or name in known or is_plugin(name):
            return name
        hint = "".join(f" (did you mean '{near}'?)" for near in get_close_matches(name.lower(), known, 1))
        raise ValueError(f"{name!r} is unknown{hint}: use {', '.join([*known, 'your own module:object'])}")

    def plugins(self) -> list[str]:
        """The user's own code that these settings name."""
        return [name for name in (getattr(self, part) for part in _BUILT_IN) if is_plugin(name)]

    def resolve_policy(self) -> Policy:
        """The policy, with any part that the scenario replaces. Loads the user's code."""
        policy = POLICIES.get(self.policy) or load(self.policy)
        if not isinstance(policy, Policy):
            raise InputError(f"search.policy: {self.policy} is not a beliefgate.Policy")
        for part in PARTS:
            if (name := getattr(self, part)) is None:
                continue
            if policy.shares != "maps" and (part != "planner" or policy.shares == "evidence"):
                raise InputError(f"search.{part} has no effect on the policy {self.policy}")
            value = load(name) if is_plugin(name) else name
            if is_plugin(name) and not callable(value):
                raise InputError(f"search.{part}: {name} is not a function")
            policy = dataclasses.replace(policy, **{part: value})
            if part == "fusion" and policy.visits == "unused" and name == "visit-weighted":
                policy = dataclasses.replace(policy, visits="reset")
            elif part == "fusion" and name in FUSIONS and name != "visit-weighted":
                policy = dataclasses.replace(policy, visits="unused")
        return policy
