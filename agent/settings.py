"""The scenario's tables that every mission shares: `[world]` and `[sensor]`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from netem.inputs import Settings

MAX_CELLS = 2048 * 2048

Index = Annotated[int, Field(ge=0, strict=True)]
Side = Annotated[int, Field(ge=1, strict=True)]
Rate = Annotated[float, Field(ge=0, lt=1, strict=True)]


class WorldSettings(Settings):
    size: tuple[Side, Side] = (100, 100)
    target: Literal["stationary", "random", "evasive", "patrol", "corner"] = "stationary"
    prior_spread: float = Field(0.15, ge=0.001, le=1000, strict=True)
    prior_offset: float = Field(0.0, ge=0, le=1, strict=True)
    last_seen: tuple[Index, Index] | None = None
    starts: tuple[tuple[Index, Index], ...] | None = None
    track: Path | None = None
    prior: Path | None = None
    downsample: int = Field(1, ge=1, le=1024, strict=True)
    obstacles: Path | None = None

    @field_validator("size", mode="before")
    @classmethod
    def _one_side_is_a_square(cls, size: object) -> object:
        if not isinstance(size, int | list | tuple):
            raise ValueError(f"give one whole number, or [rows, cols], not {size!r}")
        return (size, size) if isinstance(size, int) else size

    @field_validator("size")
    @classmethod
    def _check_size(cls, size: tuple[int, int]) -> tuple[int, int]:
        if size[0] * size[1] > MAX_CELLS:
            raise ValueError(f"{size[0]}×{size[1]} is past the limit of {MAX_CELLS:,} cells")
        return size


class SensorSettings(Settings):
    """Each rate is one number for the team, or a list with one for each agent."""

    false_positive: tuple[Rate, ...] = Field((0.1,), min_length=1)
    false_negative: tuple[Rate, ...] = Field((0.2,), min_length=1)

    @field_validator("false_positive", "false_negative", mode="before")
    @classmethod
    def _one_rate_is_for_all(cls, rates: object) -> object:
        return rates if isinstance(rates, list | tuple) else (rates,)

    def rates(self, agent: int) -> tuple[float, float]:
        """One agent's false-positive and false-negative rates."""
        positive, negative = self.false_positive, self.false_negative
        return positive[agent % len(positive)], negative[agent % len(negative)]

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        for agent in range(max(len(self.false_positive), len(self.false_negative))):
            if sum(self.rates(agent)) > 1:
                raise ValueError("false_positive and false_negative must add up to at most 1")
        return self
