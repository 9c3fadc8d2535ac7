"""Where the target is likely to be, from an array, a CSV file or a grey image."""

from pathlib import Path

import numpy as np

from agent.arrays import Floats
from beliefgate.maps.images import IMAGE_SUFFIXES, read_picture
from beliefgate.maps.matrix import TEXT_SUFFIXES, check_finite, load_matrix
from netem.inputs import InputError


def load_prior(path: Path) -> Floats:
    """Scaled to a greatest value of 1, so that no sum overflows."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        picture = read_picture(path)
        if not picture.is_grey:
            raise InputError(
                "it is in colour, and colours have no order; save it as grey, brighter for likelier"
            )
        prior = np.where(picture.opaque, picture.level, 0).astype(np.float64)
        check_finite(prior)
    elif path.suffix.lower() in (".npy", *TEXT_SUFFIXES):
        prior = load_matrix(path)
    else:
        raise InputError("it must be a .npy file, a .csv file or a grey image such as a .png")
    if prior.min() < 0:
        row, col = np.argwhere(prior < 0)[0]
        raise InputError(f"cell [{row}, {col}] is negative ({prior[row, col]:g})")
    if not prior.any():
        raise InputError("it is all zero, so the target can be nowhere")
    return np.asarray(prior / prior.max())
