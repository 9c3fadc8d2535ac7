"""Reads a user's world files: priors, obstacle maps and target tracks."""

from beliefgate.maps.matrix import read_matrix
from beliefgate.maps.world import load_world

__all__ = ["load_world", "read_matrix"]
