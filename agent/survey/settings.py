"""The scenario's `[survey]` table."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from netem.inputs import Settings

Chance = Annotated[float, Field(ge=0, le=1, strict=True)]


class MethodSettings(Settings):
    """The keys that an agent may know."""

    strategy: Literal["bandit", "sweep"] = "bandit"
    bandit_share: Chance = 0.2
    threshold: Chance = 0.5
    tolerance: float = Field(0.001, ge=1e-9, lt=0.5, strict=True)
    error_rate: float = Field(0.001, ge=1e-100, lt=1, strict=True)
    bound: Literal["mixture", "paper"] = "mixture"
    pooling: bool = Field(False, strict=True)
    one_cell_a_step: bool = Field(False, strict=True)
    news_first: bool = Field(True, strict=True)

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if not 0 < self.threshold - self.tolerance < self.threshold + self.tolerance < 1:
            raise ValueError(
                f"threshold ± tolerance ({self.threshold:g} ± {self.tolerance:g}) must lie between 0 and 1"
            )
        return self


class SurveySettings(MethodSettings):
    field: Path | None = None
    interesting: int | None = Field(None, ge=0, strict=True)  # a tenth of the cells if not given
    high: Chance = 0.85
    low: Chance = 0.15
    look_cost: float = Field(0.01, ge=0, le=1e9, strict=True)

    def method(self) -> MethodSettings:
        """These settings without any word of the field."""
        return MethodSettings(**{name: getattr(self, name) for name in MethodSettings.model_fields})
