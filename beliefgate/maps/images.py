"""Pixels from an image file, with row 0 at the top."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.arrays import Array
from beliefgate.extras import require
from beliefgate.maps.files import MAX_FILE_CELLS, check_cells
from netem.inputs import InputError

IMAGE_SUFFIXES = (".png", ".pgm", ".pnm", ".ppm", ".pbm", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg")
_DECODERS = ("PNG", "PPM", "BMP", "TIFF", "JPEG")  # some of Pillow's others start programs


class Picture(NamedTuple):
    level: Array  # the mean of a pixel's colours
    white: int  # the level of white
    opaque: Array | bool
    is_grey: bool


def read_picture(path: Path) -> Picture:
    pillow = require("PIL.Image", "maps")
    try:
        with warnings.catch_warnings(action="ignore"), pillow.open(path, formats=_DECODERS) as image:
            check_cells(image.height, image.width)
            if image.mode[0] in "IF":  # 16 bits or more; Pillow stretches a deep PGM to 16
                return Picture(np.asarray(image), 0xFFFF, True, True)
            if image.mode in ("1", "L") and not image.has_transparency_data:
                return Picture(np.asarray(image.convert("L")), 0xFF, True, True)
            pixels = np.asarray(image.convert("RGBA"))
    except pillow.UnidentifiedImageError:
        raise InputError("it is not a PNG, PGM, BMP, TIFF or JPEG image") from None
    except pillow.DecompressionBombError:
        raise InputError(f"it is past the limit of {MAX_FILE_CELLS:,} cells in a file") from None
    except SyntaxError as error:  # Pillow's word for a damaged file
        raise InputError(f"the image is damaged: {error}") from None
    colours = pixels[..., :3]
    is_grey = bool((colours == colours[..., :1]).all())
    return Picture(colours.mean(axis=2, dtype=np.float32), 0xFF, pixels[..., 3] == 0xFF, is_grey)
