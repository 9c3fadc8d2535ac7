"""Membership: who may join, who has, and who has been heard lately."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from broker.keys import OPERATOR, TOKEN_BYTES, Keyring
from broker.version import VERSION


@dataclass
class Seat:
    """One life of one member."""

    identity: bytes
    ready: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    turns: int = 0  # sent to it so far


class Refusal(Exception):
    """Why a member may not join."""


def fingerprint(brief: bytes) -> bytes:
    return hashlib.sha256(brief).digest()[:16]


class Roster:
    def __init__(self, keyring: Keyring, nodes: int) -> None:
        self._owners = {keyring.token(node).encode(): node for node in range(OPERATOR, nodes)}
        self.seats: dict[int, Seat] = {}
        self.nodes_by_identity: dict[bytes, int] = {}
        self._on_radio: dict[int, list[bytes]] = {}  # the latest identities that dialled the radio port

    def owner(self, identity: bytes) -> int | None:
        """Whose key the identity was made from."""
        return self._owners.get(identity[:TOKEN_BYTES])

    def admit(self, identity: bytes, version: Any, claimed: Any) -> int:
        node = self.owner(identity)
        if node is None or node == OPERATOR:
            raise Refusal("its key does not belong to this broker's team")
        if version != VERSION:
            raise Refusal(f"it runs beliefgate {str(version)[:20]}, and the broker runs {VERSION}")
        if claimed != node:
            raise Refusal(f"it claims to be agent {str(claimed)[:20]}, but has the key of agent {node}")
        self.vacate(node)
        self.seats[node], self.nodes_by_identity[identity] = Seat(identity), node
        return node

    def vacate(self, node: int) -> None:
        if seat := self.seats.pop(node, None):
            del self.nodes_by_identity[seat.identity]

    def dialled_radio(self, identity: bytes) -> None:
        if (node := self.owner(identity)) is not None:
            self._on_radio[node] = [*self._on_radio.get(node, [])[-3:], identity]

    def is_ready(self, node: int) -> bool:
        """Whether it has built itself and both its sockets are connected."""
        seat = self.seats.get(node)
        return seat is not None and seat.ready and seat.identity in self._on_radio.get(node, ())
