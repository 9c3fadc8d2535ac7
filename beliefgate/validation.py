"""Checks a user's tables against a settings model, and says in one line what is wrong."""

from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from beliefgate.dotted import dotted_keys, flatten
from netem.inputs import InputError

Model = TypeVar("Model", bound=BaseModel)

_NETEM_EXAMPLES = {"loss": "20%", "delay": "200ms", "rate": "9600bit", "corrupt": "1%", "duplicate": "1%"}
_WANTED = {"model_type": "should be a table", "tuple_type": "should be a list"}


def validated(model: type[Model], data: dict[str, Any], prefix: str = "") -> Model:
    """Raises `InputError`, whose message starts with `prefix`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(prefix + _explain(error, model)) from None


def _nearest(key: str, known: list[str]) -> str:
    last = key.lower().rpartition(".")[2]
    if last in _NETEM_EXAMPLES:
        return f'link.netem = "{last} {_NETEM_EXAMPLES[last]}"'
    misplaced = [other for other in known if other.rpartition(".")[2] == last]
    return get_close_matches(key.lower(), misplaced or known, 1, cutoff=0)[0]


def _explain(error: ValidationError, model: type[BaseModel]) -> str:
    """One line about the first thing that is wrong."""
    problems = error.errors()
    problem = next((unknown for unknown in problems if unknown["type"] == "extra_forbidden"), problems[0])
    key, given = ".".join(part for part in problem["loc"] if isinstance(part, str)), problem["input"]
    if problem["type"] == "extra_forbidden":
        key = next(iter(flatten(given, f"{key}.")), key) if isinstance(given, dict) else key
        return f"unknown key {key[:80]!r}; did you mean {_nearest(key[:80], dotted_keys(model))!r}?"
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    place = "".join(parts).lstrip(".")
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}".removeprefix(": ")
    if problem["type"] == "missing":
        return f"{place} is missing"
    worded = problem["msg"].removeprefix("Input ").replace("a valid ", "a ").replace("a int", "an int")
    return f"{place}: {_WANTED.get(problem['type'], worded)}, not {repr(given)[:60]}"
