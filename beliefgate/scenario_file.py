"""Reads scenarios: from a TOML file, by a built-in name, and from `--set`."""

import copy
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from beliefgate.dotted import flatten, set_dotted
from beliefgate.scenario import Scenario
from netem.inputs import InputError

ScenarioLike = Scenario | Mapping[str, Any] | str | os.PathLike[str] | None

BUILT_IN = Path(__file__).parent / "scenarios"
MAX_FILE_BYTES = 4 << 20
_PATH_KEYS = ("world.track", "world.prior", "world.obstacles", "link.trace", "survey.field")


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"it is past the limit of {MAX_FILE_BYTES >> 20} MiB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"no scenario file {path}; the built-in ones are {', '.join(built_in_names())}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: save it as UTF-8 text") from None
    except RecursionError:
        raise InputError(f"cannot read {path}: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"cannot read {path} as TOML: {error}") from None


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The paths among these dotted keys, a sweep's axes too, made absolute."""

    def absolute(value: object) -> object:
        if isinstance(value, list):
            return list(map(absolute, value))
        return str(folder / os.path.expanduser(value)) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111

    return {
        key: absolute(value) for key, value in values.items() if key.removeprefix("sweep.axes.") in _PATH_KEYS
    }


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def load_scenario(scenario: ScenarioLike = None, values: Mapping[str, Any] | None = None) -> Scenario:
    """A scenario from a file, a built-in name or a dict, with other `values` for some dotted keys.

    Paths in a file are relative to that file, and other paths to the working directory.
    """
    if isinstance(scenario, Scenario):
        if not values:
            return scenario
        data = scenario.given()
    elif scenario is None or isinstance(scenario, Mapping):
        data, values = {}, {**copy.deepcopy(flatten(scenario or {})), **(values or {})}
    else:
        path = Path(scenario)
        if not path.is_file() and str(scenario) in built_in_names():
            path = BUILT_IN / f"{scenario}.toml"
        data, written = {}, flatten(read_toml(path))  # a dotted key may be quoted or not
        for key, value in (written | _anchored(written, path.absolute().parent)).items():
            set_dotted(data, key, value)
    values = {key: _plain(value) for key, value in flatten(values or {}).items()}
    return Scenario.from_data(data, values | _anchored(values, Path.cwd()))


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` arguments. A value is TOML, or else a string."""
    values = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"--set takes KEY=VALUE, not {text!r}")
        key = key.replace('"', "")
        try:
            values[key] = tomllib.loads(f"value = {value}")["value"]
        except (ValueError, RecursionError):
            if value[:1] in ("[", "{"):
                raise InputError(
                    f"--set {key}: {value[:60]} is not TOML; words in a list need quotes"
                ) from None
            values[key] = value
    return values
