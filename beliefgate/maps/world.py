"""Puts the files of `[world]` together, and checks them against each other and the scenario."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from agent.arrays import Array, Floats
from agent.settings import MAX_CELLS, WorldSettings
from agent.sketch import coarsen
from beliefgate.maps.files import Revision, reading, revision
from beliefgate.maps.obstacles import ROS_SUFFIXES, Open, load_obstacles, ros_image
from beliefgate.maps.prior import load_prior
from beliefgate.maps.track import check_clear, load_track
from netem.inputs import InputError

Shape = tuple[int, int]
Places = dict[str, tuple[int, int]]  # cells that the scenario gives, by their key


def _downsample(cells: Array, factor: int, combine: np.ufunc) -> Array:
    cells = coarsen(cells, factor, combine)
    if cells.size > MAX_CELLS:
        raise InputError(
            f"{_sides(cells.shape)} is past the limit of {MAX_CELLS:,} cells; raise world.downsample"
        )
    return cells


def _sides(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def _read_layers(world: WorldSettings) -> tuple[Floats | None, Open | None]:
    prior = free = None
    if world.prior:
        with reading(world.prior, "world.prior"):
            prior = load_prior(world.prior)
            file_shape = prior.shape
            prior = _downsample(prior, world.downsample, np.add)
    if world.obstacles:
        with reading(world.obstacles, "world.obstacles"):
            free = load_obstacles(world.obstacles)
            if prior is not None and free.shape != file_shape:
                raise InputError(
                    f"its shape is {_sides(free.shape)}, but world.prior's is {_sides(file_shape)}"
                )
            free = _downsample(free, world.downsample, np.logical_and)
            if not free.any():
                when = " after world.downsample" if world.downsample > 1 else ""
                raise InputError(f"it has no open cell{when}")
    return prior, free


def given_places(world: WorldSettings, shape: Shape, agents: int) -> Places:
    """`starts` and `last_seen`, checked against the grid and the team."""
    if world.starts is not None and len(world.starts) != agents:
        raise InputError(f"world.starts has {len(world.starts)} cells, but there are {agents} agents")
    places = {f"world.starts[{agent}]": cell for agent, cell in enumerate(world.starts or ())}
    if world.last_seen is not None:
        places["world.last_seen"] = world.last_seen
    for key, (row, col) in places.items():
        if row >= shape[0] or col >= shape[1]:
            raise InputError(
                f"{key} is [{row}, {col}], outside the {_sides(shape)} grid, which counts from 0"
            )
    return places


def _one_region(free: Open, prior: Floats | None, places: Places) -> Open:
    """The region that holds the given cells, or else the most of the prior, or else the most cells."""
    from scipy.ndimage import label

    regions, _ = label(free)  # joined by their sides, since no move cuts a corner
    first = next(iter(places), None)
    for key, cell in places.items():
        if not free[cell]:
            raise InputError(f"{key} is {list(cell)}, which is a wall in world.obstacles")
        if first and regions[cell] != regions[places[first]]:
            raise InputError(f"{key} is {list(cell)}, which walls cut off from {first}")
    if first:
        return np.asarray(regions == regions[places[first]])
    worth = np.bincount(regions[free], None if prior is None else prior[free])
    return np.asarray(regions == worth[1:].argmax() + 1)


def _assemble(world: WorldSettings, agents: int, size_is_given: bool) -> tuple[Shape, dict[str, Array]]:
    prior, free = _read_layers(world)
    shape = world.size
    files: dict[str, Array] = {}
    if (layer := free if prior is None else prior) is not None:
        shape = layer.shape
        if size_is_given and shape != world.size:
            raise InputError(
                f"world.size is {_sides(world.size)}, but the shape of "
                f"world.{'obstacles' if prior is None else 'prior'} is {_sides(shape)}; leave world.size out"
            )
    elif world.downsample > 1:
        raise InputError("world.downsample needs world.prior or world.obstacles")
    places = given_places(world, shape, agents)
    if world.track:
        with reading(world.track, "world.track"):
            track, numbers = load_track(world.track, shape)
            if free is not None:
                check_clear(track, numbers, free)
        places["the start of world.track"] = tuple(track[0].tolist())
        files["track"] = track[:, 0] * np.int32(shape[1]) + track[:, 1]
    if free is not None:
        files["free"] = _one_region(free, prior, places)
    if prior is not None:
        files["prior"] = prior * files.get("free", True)
        if not files["prior"].any():
            raise InputError("world.prior is all zero on the cells that world.obstacles leaves within reach")
    room = shape[0] * shape[1] if free is None else int(files["free"].sum())
    if room <= agents:
        raise InputError(f"the world has {room} open cells, too few for {agents} agents and the target")
    return shape, files


@lru_cache(maxsize=16)
def _image_of(yaml: Revision) -> Path:
    with reading(yaml[0], "world.obstacles"):
        return ros_image(yaml[0])


@lru_cache(maxsize=4)
def _remembered(
    world: WorldSettings, agents: int, size_is_given: bool, _revisions: tuple[Revision, ...]
) -> tuple[Shape, dict[str, Array]]:
    return _assemble(world, agents, size_is_given)


def load_world(world: WorldSettings, agents: int) -> tuple[Shape, dict[str, Array]]:
    """The grid's shape, and "prior", "free" and "track" for the files that are given.

    The trials of a sweep share the arrays for as long as the files are unchanged, so do not write to them.
    """
    paths = {"world.prior": world.prior, "world.obstacles": world.obstacles, "world.track": world.track}
    revisions = {key: revision(path, key) for key, path in paths.items() if path}
    if world.obstacles and world.obstacles.suffix.lower() in ROS_SUFFIXES:
        revisions["image"] = revision(_image_of(revisions["world.obstacles"]), "the image of world.obstacles")
    size_is_given = "size" in world.model_fields_set
    if not revisions:
        return _assemble(world, agents, size_is_given)
    shape, files = _remembered(world, agents, size_is_given, tuple(revisions.values()))
    return shape, dict(files)
