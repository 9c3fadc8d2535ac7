"""The contact protocol: entropy first, maps only if the gate opens, and repair of what was lost.

1. A contact begins when a link opens, or when a linked peer is heard in a later contact. Its tag is the step at
   which it began. On a link that stays up, the next begins at a step once the air has gone quiet.
2. Each agent broadcasts its entropy ratio, once. When it has heard all its peers, or a round trip has passed, it
   applies the gate to those it heard. If the gate is shut the contact is over, and it sends nothing more.
3. Otherwise it takes a snapshot of its map and broadcasts that in fragments. Without a gate it starts here.
4. Whenever the air has been quiet for a round trip, it asks for the fragments that it lacks. It answers such
   requests until the link closes or the next contact begins.
5. It merges once: when it has every peer's map, has asked `_PATIENCE` times in vain, or the contact is cut short.
   Only whole maps are merged, and only if there is one.

Every wait has a deadline, and an agent holds at most one bounded payload for each peer, so loss and disagreement
about the gate cost quality and nothing else.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

from agent.core import Core
from agent.packets import BadPacket, seal, unseal
from agent.search.fragments import Assembly, asked_for, cut, fragment_count
from netem.medium import NEVER

# A payload has one of two forms. The second is sent only to a peer that cannot read the first.
USUAL, FALLBACK = 0, 1
# The first field of a packet. The form is added to `MAP` and `ASK`.
ENTROPY, MAP, ASK = 0, 1, 3

_MAPS = (MAP + USUAL, MAP + FALLBACK)
_ASKS = (ASK + USUAL, ASK + FALLBACK)
_LISTENING, _COLLECTING, _OVER = range(3)
_LEVELS = 0xFFFF  # an entropy ratio travels as a whole number of these
_TAGS = 0x10000  # a tag travels modulo this
_MAX_LEAD_STEPS = 8  # several contacts in one step take tags from the steps ahead, up to here
_MAX_SKEW_STEPS = 1024
_PATIENCE = 12


class Party(Protocol):
    """What the protocol needs from the agent that it speaks for."""

    gated: bool
    max_payload_bytes: int

    def entropy_ratio(self) -> float: ...
    def apply_gate(self, ratios: Sequence[float]) -> bool: ...
    def offer(self, tag: int, form: int) -> bytes:
        """The usual form takes the snapshot; the fallback is of that same snapshot."""

    def can_read(self, payload: bytes) -> bool:
        """False if the fallback is needed."""

    def merge(self, tag: int, payloads: dict[int, tuple[int, bytes]]) -> tuple[int, ...]:
        """Takes (form, payload) by peer, and returns the peers whose maps went in."""


class Contact:
    """One agent's side of its current contact, or of its latest."""

    def __init__(self, core: Core, party: Party) -> None:
        self._core, self._party = core, party
        self._id, self._mtu = core.seat.agent, core.seat.radio.mtu
        self._max_fragments = fragment_count(party.max_payload_bytes, self._mtu)
        self.tag = 0
        self._phase = _OVER
        self._opened_us: int | None = None  # a link has opened and its contact is yet to begin
        self._began_us = self._heard_us = -NEVER
        self._members: tuple[int, ...] = ()
        self._ratio: float | None = None
        self._levels: dict[int, int] = {}
        self._assemblies: dict[int, Assembly] = {}
        self._payloads: dict[int, tuple[int, bytes]] = {}
        self._fragments: dict[int, list[bytes]] = {}  # this agent's own, by form
        self._unsent: list[bytes] = []
        self._repairs: dict[bytes, None] = {}  # an ordered set
        self._vain_asks = 0

    def link(self, now_us: int, peers: tuple[int, ...], opened: bool) -> None:
        self._core.peers = peers
        if opened:
            self._opened_us = now_us
        elif not peers:
            self._opened_us = None
            self._close()

    def receive(self, now_us: int, sender: int, packets: list[bytes]) -> None:
        if self._opened_us is not None:
            self._begin_own(now_us, self._opened_us)
        rest = iter(packets)
        packet = next(rest, None)
        while packet is not None:
            following = None
            try:
                fields = unseal(packet)
                if len(fields) < 4 or fields[1] != sender:
                    raise BadPacket
                if fields[2] != self.tag % _TAGS:
                    self._join(now_us, fields[2])
                self._heard_us, kind = now_us, fields[0]
                if kind in _MAPS:
                    following = self._hear_fragments(sender, packet, fields, rest)
                elif kind == ENTROPY:
                    self._hear_entropy(sender, fields)
                else:
                    self._hear_ask(fields)
            except BadPacket as bad:
                self._core.counts[str(bad)] += 1
            packet = next(rest, None) if following is None else following

    def act(self, now_us: int) -> None:
        core = self._core
        if self._opened_us is not None:
            self._begin_own(now_us, self._opened_us)
        elif self._phase == _OVER and self._next_contact_us() <= now_us:
            self._begin_own(now_us, now_us)
        if self._phase == _LISTENING:
            core.deadline_us = self._began_us + core.retry_us
            if now_us < core.deadline_us and not all(map(self._levels.__contains__, core.peers)):
                return
            self._decide(now_us)
        if self._unsent or self._repairs:
            self._transmit(now_us)
        if self._phase == _COLLECTING:
            if all(map(self._payloads.__contains__, core.peers)):
                self._finish()
            elif now_us >= self._heard_us + core.retry_us:
                self._ask(now_us)
        core.deadline_us = self._heard_us + core.retry_us if self._phase != _OVER else self._next_contact_us()

    def _next_contact_us(self) -> int:
        core, renew_us = self._core, self._core.seat.radio.renew_us
        if renew_us and core.peers and not self._unsent:
            return core.next_step_us(max(self._heard_us + 2 * core.retry_us, self._began_us + renew_us - 1))
        return NEVER

    def _begin_own(self, now_us: int, opened_us: int) -> None:
        self._opened_us, step = None, self._core.step_at(opened_us)
        if self.tag < step + _MAX_LEAD_STEPS:
            self._begin(now_us, max(step, self.tag + 1))
        else:
            self._heard_us = now_us

    def _join(self, now_us: int, wire_tag: object) -> None:
        if type(wire_tag) is not int:
            raise BadPacket
        step = self._core.step_at(now_us)
        tag = step + (wire_tag - step + _TAGS // 2) % _TAGS - _TAGS // 2
        if tag > step + _MAX_SKEW_STEPS:
            raise BadPacket
        if tag <= self.tag or not self._core.peers:
            raise BadPacket("late_packets")
        self._begin(now_us, tag)

    def _begin(self, now_us: int, tag: int) -> None:
        if self._phase != _OVER or self._fragments:
            self._close()
        core = self._core
        self.tag, self._members = tag, core.peers
        self._began_us = self._heard_us = now_us
        self._vain_asks = 0
        if tag > core.step_at(now_us):  # a restart must not use this tag again, and cannot tell from the time
            core.unsaved = True
        if self._party.gated:
            level = round(min(self._party.entropy_ratio(), 1.0) * _LEVELS)
            self._phase, self._levels = _LISTENING, {self._id: level}
            core.send("entropy", [seal((ENTROPY, self._id, tag % _TAGS, level))])
        else:
            self._offer()

    def _hear_entropy(self, sender: int, fields: tuple[Any, ...]) -> None:
        if len(fields) != 4 or type(fields[3]) is not int or not 0 <= fields[3] <= _LEVELS:
            raise BadPacket
        if self._phase != _LISTENING:
            raise BadPacket("late_packets")
        self._levels[sender] = fields[3]

    def _decide(self, now_us: int) -> None:
        ratios = [level / _LEVELS for _, level in sorted(self._levels.items())]
        self._ratio, self._heard_us = sum(ratios) / len(ratios), now_us
        if self._party.apply_gate(ratios):
            self._offer()
        else:
            self._finish()

    def _offer(self) -> None:
        self._phase = _COLLECTING
        self._unsent = self._cut(USUAL)

    def _cut(self, form: int) -> list[bytes]:
        payload = self._party.offer(self.tag, form)
        self._fragments[form] = cut(MAP + form, self._id, self.tag % _TAGS, payload, self._mtu)
        return self._fragments[form]

    def _transmit(self, now_us: int) -> None:
        core = self._core
        if self._unsent and core.room > 0:
            burst, self._unsent = self._unsent[: core.room], self._unsent[core.room :]
            core.send("map", burst)
            self._heard_us = now_us
        if self._repairs and core.room > 0:
            burst = list(islice(self._repairs, core.room))
            self._repairs = dict.fromkeys(islice(self._repairs, core.room, None))
            core.send("repair", burst)
            if self._phase == _OVER:  # its own requests must not wait behind those of a peer that never stops
                self._heard_us = now_us

    def _hear_fragments(
        self, sender: int, packet: bytes, fields: tuple[Any, ...], rest: Iterator[bytes]
    ) -> bytes | None:
        """Takes this fragment and those like it that follow. Returns any packet that it drew from `rest` and left."""
        if self._phase == _OVER or sender in self._payloads:
            if not self._core.peers:
                raise BadPacket("late_packets")
            return None
        assembly = self._assemblies.get(sender)
        if assembly is None:
            assembly = self._assemblies[sender] = Assembly(USUAL)
        if fields[0] != MAP + assembly.form:
            return None
        missing = assembly.missing
        assembly.add(fields, self._max_fragments)
        following = assembly.add_alike(packet, len(fields[4]), rest) if assembly.missing > 1 else None
        if assembly.missing != missing:
            self._vain_asks = 0
        if assembly.missing == 0:
            payload = b"".join(assembly.chunks)
            if assembly.form == FALLBACK or self._party.can_read(payload):
                self._payloads[sender] = assembly.form, payload
            else:
                self._assemblies[sender] = Assembly(FALLBACK)
        return following

    def _hear_ask(self, fields: tuple[Any, ...]) -> None:
        if len(fields) != 6 or fields[0] not in _ASKS:
            raise BadPacket
        kind, _, _, owner, first, bitmap = fields
        # Everyone hears every request, agents³ in a contact, and class patterns would take most of its time.
        if not (type(kind) is type(owner) is type(first) is int and type(bitmap) is bytes and first >= 0):
            raise BadPacket
        if owner == self._id and USUAL in self._fragments:
            own = self._fragments.get(kind - ASK) or self._cut(kind - ASK)
            sent = len(own) - len(self._unsent) if kind == ASK else len(own)
            self._repairs.update(dict.fromkeys(own[index] for index in asked_for(first, bitmap, sent)))

    def _ask(self, now_us: int) -> None:
        core = self._core
        if self._vain_asks == _PATIENCE:
            self._finish()
            return
        self._vain_asks, self._heard_us = self._vain_asks + 1, now_us
        # A peer that missed an entropy starts a round trip late. Asking it sooner would get its map twice.
        started = now_us > self._began_us + 2 * core.retry_us
        asks = [
            seal((ASK + assembly.form, self._id, self.tag % _TAGS, peer, first, bitmap))
            for peer in core.peers
            if (assembly := self._assemblies.get(peer) or (Assembly(USUAL) if started else None))
            for first, bitmap in assembly.gaps(self._mtu)
        ]
        if asks and core.room > 0:
            core.send("ask", asks[: core.room])

    def _finish(self) -> None:
        opened = self._phase == _COLLECTING
        merged = self._party.merge(self.tag, self._payloads) if opened and self._payloads else ()
        self._core.events.append(("contact", self.tag, self._members, self._ratio, opened, merged))
        self._phase, self._ratio, self._assemblies, self._payloads = _OVER, None, {}, {}

    def _close(self) -> None:
        if self._phase != _OVER:
            self._finish()
        if self._fragments:
            self._fragments, self._unsent, self._repairs = {}, [], {}
