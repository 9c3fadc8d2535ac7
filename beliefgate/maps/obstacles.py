"""Which cells are open, from a MovingAI `.map` or a ROS map."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, field_validator

from beliefgate.extras import require
from beliefgate.maps.files import check_cells, read_text, reading
from beliefgate.maps.images import read_picture
from netem.inputs import InputError

Open = NDArray[np.bool_]

ROS_SUFFIXES = (".yaml", ".yml")
MAX_YAML_BYTES = 16 << 10

_PASSABLE, _BLOCKED = ".GS", "@OTW"
_NOT_TERRAIN = re.compile(f"[^{_PASSABLE}{_BLOCKED}]")
_MAP_LINE = re.compile(r"^[ \t]*MAP[ \t]*$", re.MULTILINE)
_ROS_UNKNOWN = 205  # the grey that map_saver writes for an unknown cell


def _declared(header: str, name: str) -> int:
    match = re.search(rf"^[ \t]*{name.upper()}[ \t]+(\d{{1,9}})[ \t]*$", header, re.MULTILINE)
    if not match:
        raise InputError(f"it has no line '{name} N' above the line 'map'")
    return int(match[1])


def _read_movingai(path: Path) -> Open:
    header, *body = _MAP_LINE.split(read_text(path).upper(), maxsplit=1)
    if not body:
        raise InputError("it has no line 'map', so it is not a MovingAI map")
    height, width = _declared(header, "height"), _declared(header, "width")
    check_cells(height, width)
    rows = []
    for number, line in enumerate(body[0].split("\n"), header.count("\n") + 1):
        if row := line.strip():
            if stray := _NOT_TERRAIN.search(row):
                raise InputError(f"line {number} has {stray[0]!r}, which is none of {_PASSABLE}{_BLOCKED}")
            if len(row) != width:
                raise InputError(f"line {number} has {len(row)} cells, but the width is {width}")
            rows.append(row)
    if len(rows) != height:
        raise InputError(f"it has {len(rows)} rows, but the height is {height}")
    terrain = np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width)
    return np.isin(terrain, list(_PASSABLE.encode()))


class _RosMap(BaseModel):
    """The keys of map_server's YAML that decide whether a cell is free. Cells have no size or place here."""

    image: str = Field(min_length=1)
    free_thresh: float = Field(ge=0, le=1)
    occupied_thresh: float = Field(ge=0, le=1)
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _any_case(cls, mode: object) -> object:
        return mode.lower() if isinstance(mode, str) else mode


def _ros_settings(path: Path) -> _RosMap:
    yaml = require("yaml", "maps")
    try:
        # The base loader builds only strings, lists and tables, and does not expand merge keys.
        keys = yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not isinstance(keys, dict):
        raise InputError("it is not a ROS map: it has no 'image: FILE'")
    try:
        return _RosMap.model_validate({key.lower(): value for key, value in keys.items()})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}") from None


def ros_image(path: Path) -> Path:
    """The image that a ROS map's YAML names."""
    return path.parent / _ros_settings(path).image


def _read_ros(path: Path) -> Open:
    settings, image = _ros_settings(path), ros_image(path)
    with reading(image, "its image"):
        picture = read_picture(image)
    shade = picture.level / picture.white
    occupancy = shade if settings.negate else 1 - shade
    if settings.mode == "raw":  # a pixel is a percentage, and anything above 100 is unknown
        occupancy = np.round(shade * 255) / 100
    free = (occupancy < settings.free_thresh) & (occupancy <= settings.occupied_thresh) & picture.opaque
    if settings.mode == "trinary" and not settings.negate:
        # ROS 2 saves maps with a free_thresh of 0.25, which its own grey for "unknown" would pass.
        free &= np.round(shade * 255) != _ROS_UNKNOWN
    return np.asarray(free)


def load_obstacles(path: Path) -> Open:
    suffix = path.suffix.lower()
    if suffix != ".map" and suffix not in ROS_SUFFIXES:
        raise InputError("it must be a MovingAI .map, or the .yaml of a ROS map (which names the image)")
    return _read_movingai(path) if suffix == ".map" else _read_ros(path)
