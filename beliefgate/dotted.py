"""Dotted keys, such as `link.mean_gap`, for the values in nested tables."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel

from netem.inputs import InputError


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def set_dotted(data: dict[str, Any], key: str, value: Any) -> None:
    *tables, last = key.split(".", 2) if key.startswith("sweep.axes.") else key.split(".")
    for table in tables:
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
