"""Reads a user's world files: priors, obstacle maps and target tracks."""

from beliefgate.maps.matrix import read_matrix
from beliefgate.maps.world import given_places, load_world

__all__ = ["given_places", "load_world", "read_matrix"]
