"""Libraries that only some features need."""

import importlib
from types import ModuleType

from netem.inputs import InputError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        cure = f"in beliefgate's source, run pip install -e '.[{extra}]'"
        raise InputError(f"this needs {error.name}, from the '{extra}' extra: {cure}") from error
