"""Loads a user's own code, named as `module:object`."""

import functools
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from netem.inputs import InputError

_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and _NAME.fullmatch(name) is not None


@functools.cache
def _module(name: str, folder: Path) -> ModuleType:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that it shadows nothing
    file = folder / f"{name}.py"
    importlib.invalidate_caches()
    # A file whose name is taken gets another: it may well be called `agent.py`.
    hidden = file.is_file() and getattr(importlib.util.find_spec(name), "origin", None) != str(file)
    spec = importlib.util.spec_from_file_location(f"user_{name}", file) if hidden else None
    if spec is None or spec.loader is None:
        return importlib.import_module(name)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load(name: str) -> Any:
    """The object, from a module in the working directory or an installed one."""
    if not is_plugin(name):
        raise InputError(f"'{name}' is not of the form module:object")
    module, _, attributes = name.partition(":")
    if module.endswith(".py") and Path(module).is_file():
        raise InputError(f"cannot load {name}: name the module without .py, as {module[:-3]}:{attributes}")
    try:
        return functools.reduce(getattr, attributes.split("."), _module(module, Path.cwd()))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {name}: {type(error).__name__}: {error}") from error
