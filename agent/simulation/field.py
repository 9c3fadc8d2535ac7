"""A survey's truth: the chance of a hit on each cell."""

import random

import numpy as np

from agent.arrays import Floats
from agent.brief import Brief
from agent.draws import stream_key


def make_field(brief: Brief) -> Floats:
    """The file's means, or else `interesting` cells at `high` among cells at `low`, placed by the seed."""
    if "field" in brief.files:
        return brief.files["field"].ravel()
    survey, size = brief.survey, brief.shape[0] * brief.shape[1]
    interesting = -(-size // 10) if survey.interesting is None else survey.interesting
    draws = random.Random(stream_key(brief.seed, "field"))
    field = np.full(size, survey.low)
    field[np.argsort([draws.random() for _ in range(size)])[:interesting]] = survey.high
    return field
