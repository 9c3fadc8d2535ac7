"""Dotted keys, such as `link.mean_gap`, for the values in nested tables."""

import copy
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel

from netem.inputs import InputError

_MOTION = "search.motion"  # its table is one value, which a word or a list of tables may take the place of


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        key = f"{prefix}{name}"
        flat |= flatten(value, f"{key}.") if isinstance(value, dict) and key != _MOTION else {key: value}
    return flat


def _motion_table(motion: Any) -> Any:
    """A copy to set a key in. A word gives way, and a list of several tables is left to be refused."""
    if isinstance(motion, list | tuple) and len(motion) == 1:
        (motion,) = motion
    return {} if isinstance(motion, str) else copy.copy(motion)


def set_dotted(data: dict[str, Any], key: str, value: Any) -> None:
    *tables, last = key.split(".", 2) if key.startswith("sweep.axes.") else key.split(".")
    for depth, table in enumerate(tables, 1):
        if ".".join(tables[:depth]) == _MOTION:
            data[table] = _motion_table(data.get(table, {}))
        data = data.setdefault(table, {})
        if not isinstance(data, dict):
            raise InputError(f"cannot set {key}: {table} is not a table")
    data[last] = value


def dotted_keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(key := prefix + (field.alias or name))
        kinds = [field.annotation]
        for kind in kinds:
            kinds += get_args(kind)
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += dotted_keys(kind, f"{key}.")
    return keys
