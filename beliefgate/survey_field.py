"""Reads a survey's field, and checks it against the rest of the scenario."""

import numpy as np

from agent.arrays import Array
from agent.settings import MAX_CELLS, WorldSettings
from agent.survey.settings import SurveySettings
from beliefgate.maps import given_places, read_matrix
from netem.inputs import InputError

MAX_HELD_COUNTS = 100_000_000  # every agent holds every agent's counts: agents² × cells


def _read_means(survey: SurveySettings, world: WorldSettings) -> dict[str, Array]:
    if survey.field is None:
        return {}
    means, name = read_matrix(survey.field, "survey.field"), f"survey.field: {survey.field}"
    rows, cols = means.shape
    if means.size > MAX_CELLS:
        raise InputError(f"{name}: {rows}×{cols} is past the limit of {MAX_CELLS:,} cells")
    for row, col in np.argwhere((means < 0) | (means > 1))[:1]:
        raise InputError(f"{name}: cell [{row}, {col}] is {means[row, col]:g}, but a mean lies from 0 to 1")
    if "size" in world.model_fields_set and world.size != means.shape:
        raise InputError(f"{name}: its shape is {rows}×{cols}, which is not world.size; leave world.size out")
    return {"field": means}


def load_field(
    survey: SurveySettings, world: WorldSettings, agents: int
) -> tuple[tuple[int, int], dict[str, Array]]:
    """The grid's shape, and "field" if the means come from a file."""
    for key in ("prior", "obstacles", "track"):
        if getattr(world, key) is not None:
            raise InputError(f"world.{key} is for a search; a survey reads only survey.field")
    files = _read_means(survey, world)
    rows, cols = files["field"].shape if files else world.size
    if agents > rows * cols:
        raise InputError(f"the field has {rows * cols} cells, too few for {agents} agents")
    if agents**2 * rows * cols > MAX_HELD_COUNTS:
        raise InputError(
            f"agents² × cells is past a survey's limit of {MAX_HELD_COUNTS:,}: shrink the team or grid"
        )
    if not files and (survey.interesting or 0) > rows * cols:
        raise InputError(f"survey.interesting is {survey.interesting}, but the field has {rows * cols} cells")
    given_places(world, (rows, cols), agents)  # which checks them
    if world.starts is not None and len(set(world.starts)) < agents and not survey.pooling:
        raise InputError("world.starts has a cell twice, but agents share a cell only with survey.pooling")
    return (rows, cols), files
