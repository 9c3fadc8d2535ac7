"""Which files a sweep reads, and what they hold. A resumed sweep and a cluster's workers must find the same."""

import hashlib
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.plugins import is_plugin
from beliefgate.dotted import flatten
from beliefgate.maps.obstacles import ROS_SUFFIXES, ros_image
from beliefgate.scenario import Scenario
from netem.inputs import InputError


def _source_of(plugin: str) -> Iterator[Path]:
    """Installed code is left out: a cluster has it elsewhere."""
    if (module := plugin.partition(":")[0]) == "__main__":
        raise InputError(
            f"{plugin}: a sweep's workers cannot see the calling script, so move that to a module"
        )
    file = Path.cwd() / f"{module}.py"
    if not file.is_file() and (spec := importlib.util.find_spec(module)) and spec.origin:
        file = Path(spec.origin)
    if file.is_file() and file.is_relative_to(Path.cwd()) and "site-packages" not in file.parts:
        yield file


def named_inputs(scenario: Scenario) -> set[Path | str]:
    """The paths and the plugins among its values."""
    values = flatten(scenario.model_dump(exclude_unset=True)).values()
    return {value for value in values if isinstance(value, Path) or is_plugin(value)}


def files_of(inputs: Iterable[Path | str]) -> Iterator[Path]:
    for name in inputs:
        if isinstance(name, str):
            yield from _source_of(name)
        elif name.suffix.lower() in ROS_SUFFIXES:
            yield from (name, ros_image(name))
        else:
            yield name


def fingerprints(paths: Iterable[Path | str]) -> dict[str, str]:
    """The SHA-256 of each file that is there."""
    found = {}
    for path in filter(Path.is_file, map(Path, sorted(map(str, paths)))):
        with path.open("rb") as file:
            found[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def changed_files(known: dict[str, str]) -> list[str]:
    """Those that have gone, or no longer have these fingerprints."""
    return sorted(path for path, _ in known.items() - fingerprints(known).items())
