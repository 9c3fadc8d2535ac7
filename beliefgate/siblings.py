"""The product's other packages have common names, and a process has one module of each name.

They are imported from beside this package, ahead of any `agent.py` next to the user's script. A script that wants
its own module of such a name as well is told why it cannot have it, whichever of the two it imports first.
"""

import functools
import importlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import NoReturn

_NAMES = ("agent", "broker", "deploy", "netem")


def _clash(name: str, users: object) -> ImportError:
    return ImportError(f"beliefgate needs the module name '{name}', which {users} has too: rename that")


def _missing(package: ModuleType, attribute: str) -> NoReturn:
    """A package's `__getattr__`. An `import` statement would put its own words in place of an AttributeError's."""
    name = package.__name__
    if not attribute.startswith("_") and not PathFinder.find_spec(f"{name}.{attribute}", package.__path__):
        first = PathFinder.find_spec(name)
        if first and first.origin and not Path(first.origin).samefile(str(package.__file__)):
            raise _clash(name, first.origin)
    raise AttributeError(f"module {name!r} has no attribute {attribute!r}")


def claim_siblings() -> None:
    root = Path(__file__).parent.parent
    sys.path.insert(0, str(root))
    try:
        for name in _NAMES:
            package = importlib.import_module(name)
            if package.__file__ is None or Path(package.__file__).parent.parent.resolve() != root.resolve():
                raise _clash(name, package.__file__ or f"a folder {name}/")
            vars(package)["__getattr__"] = functools.partial(_missing, package)
    finally:
        sys.path.remove(str(root))
