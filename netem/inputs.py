"""What every package's settings share: one base model, and one error for a user's bad input."""

from pydantic import BaseModel, ConfigDict


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line that names the cause."""


class Settings(BaseModel):
    """A table of a scenario file: frozen, with no unknown key, NaN or infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
