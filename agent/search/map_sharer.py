"""A searching agent that swaps and merges maps at contacts: Algorithm 1 of the paper, and its baselines."""

import math
import threading
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from agent.arrays import Cells, Floats
from agent.core import NO_LOOK, Log, Seat
from agent.direct import direct
from agent.jit import kernel
from agent.packets import BadPacket
from agent.search.belief import Belief, adopt, entropy, map_entropy
from agent.search.codecs import CODECS
from agent.search.contact import USUAL, Contact
from agent.search.fusion import decay, fusion_rule
from agent.search.joint_plan import plan_jointly
from agent.search.planner import BLEND, DETECTION, ENTROPY
from agent.search.policies import GATES, mean_gate
from agent.search.searcher import Knowledge, Searcher, learn
from agent.search.sensor import Sensor, trust_decay
from netem.inputs import InputError

_OBJECTIVES = {"entropy": ENTROPY, "detection": DETECTION, "blend": BLEND}
_adopt, _entropy, _plan_jointly = direct(adopt), direct(entropy), direct(plan_jointly)


@direct
@kernel
def _count_visits(visits: Cells, log: Log, first_step: int, last_step: int) -> None:
    for step in range(first_step, last_step + 1):
        if log.looks[step] != NO_LOOK:
            visits[log.cells[step]] += 1


@kernel
def _learn_again(belief: Belief, sensor: Sensor, log: Log, first_step: int, last_step: int) -> None:
    for step in range(first_step, last_step + 1):
        learn(belief, sensor, log.cells[step], log.looks[step])


class _Desk(threading.local):
    """A merge's working memory, which it fills before reading. Agents in one thread merge in turn, and share it."""

    _shape: tuple[int, int, bool] | None = None

    def arrays(self, shape: tuple[int, int, bool]) -> tuple[Floats, Cells, Floats]:
        """For (members, cells, whether visits count): the members' beliefs, their visits, and the merged map."""
        if shape != self._shape:
            members, size, has_visits = self._shape = shape
            visits = np.empty((members, size if has_visits else 0), np.int32)
            self._arrays = np.empty((members, size)), visits, np.empty(size)
        return self._arrays


_desk = _Desk()


class MapSharer(Searcher):
    def __init__(self, seat: Seat, knowledge: Knowledge) -> None:
        super().__init__(seat, knowledge)
        policy, grid = knowledge.policy, knowledge.grid
        if isinstance(policy.gate, str) and policy.gate not in GATES:
            raise InputError(f"{policy.gate!r} is not a gate: use {', '.join(GATES)} or a function")
        self._gate = GATES[policy.gate] if isinstance(policy.gate, str) else policy.gate or mean_gate
        self.gated = policy.gate is not None and knowledge.settings.gated
        self._fuse = fusion_rule(policy.fusion, (grid.rows, grid.cols))
        self._codec = CODECS[knowledge.settings.codec](knowledge, seat.agent, self.log)
        self.max_payload_bytes = self._codec.max_payload_bytes
        self.can_read = self._codec.can_read
        self._contact = contact = Contact(self, self)
        self.link, self.receive, self.act = contact.link, contact.receive, contact.act  # type: ignore[method-assign]
        self._max_entropy = math.log(np.count_nonzero(grid.moves))
        self._lifts = [sensor.true_positive - sensor.false_positive for sensor in knowledge.sensors]
        self._objective = ENTROPY
        if self.mind.anchor.size:
            # The team's mean, so that agents with sensors of their own still decay a shared map alike.
            decays = [trust_decay(seat.team, s.false_positive, s.false_negative) for s in knowledge.sensors]
            self.mind.aim["trust_decay"] = self._trust_decay = sum(decays) / seat.team
        size = grid.moves.size
        self._visits = np.zeros(0 if policy.visits == "unused" else size, np.int32)
        self._merged_step = 0  # the latest merged map holds this agent's looks up to here
        self._offered_step = 0  # likewise the latest snapshot, and `_visits`
        self._payload = b""
        self._desk_shape = seat.team, size, policy.visits != "unused" or not isinstance(policy.fusion, str)

    def rejoin(self, now_us: int) -> None:
        self._contact.tag = max(self._contact.tag, self.step_at(now_us))

    def entropy_ratio(self) -> float:
        return _entropy(self.mind.belief) / self._max_entropy

    def apply_gate(self, ratios: Sequence[float]) -> bool:
        """The planner keeps the mode that this sets until the next contact."""
        is_open = bool(self._gate(ratios, self.knowledge.settings.threshold))
        objective = _OBJECTIVES[self.knowledge.policy.objective] if is_open else ENTROPY
        if objective != self._objective:
            self.mind.aim["objective"] = self._objective = objective
            self.unsaved = True
        return is_open

    def offer(self, tag: int, form: int) -> bytes:
        if form == USUAL:
            if self._visits.size:
                _count_visits(self._visits, self.log, self._offered_step + 1, self.step)
            self._offered_step = self.step
            payload = self._payload = self._codec.write(
                self.mind.belief, self.cell, self._visits, self._merged_step + 1, self.step
            )
        else:
            payload = self._codec.fallback(self._payload)
        if self.seat.audit:
            self.events.append(("offer", tag, form, crc32(payload)))
        return payload

    def merge(self, tag: int, payloads: dict[int, tuple[int, bytes]]) -> tuple[int, ...]:
        """Every member, this agent too, goes in as decoded and in order of id, so equal inputs give equal maps."""
        own, policy, belief = self.seat.agent, self.knowledge.policy, self.mind.belief
        read, (beliefs, visits, merged) = self._codec.read, _desk.arrays(self._desk_shape)
        inputs = {**payloads, own: (USUAL, self._payload)}
        members: list[int] = []
        cells: list[int] = []
        for sender in sorted(inputs):
            form, payload = inputs[sender]
            try:
                cells.append(read(sender, form, payload, beliefs, visits, len(cells)))
                members.append(sender)
            except BadPacket as bad:
                self.counts[str(bad)] += 1
                del inputs[sender]
        if len(members) < len(beliefs):
            if len(members) < 2:
                return ()
            beliefs, visits = beliefs[: len(members)], visits[: len(members)]
        if self.seat.audit:
            self.events += [("input", tag, m, inputs[m][0], crc32(inputs[m][1])) for m in members]
        if not self.gated and policy.objective != "entropy":
            self.apply_gate(self._ratios(beliefs))
        self._fuse(beliefs, visits, merged)
        blackout_steps = self._offered_step - self._merged_step
        if self.mind.anchor.size:
            self._look_back(merged, beliefs, blackout_steps)
        _adopt(belief, merged)
        self._codec.merged(inputs, blackout_steps, belief)
        if self._objective != ENTROPY and policy.planner is None:
            self._plan_jointly(tag, members, cells)
        if self.step > self._offered_step:
            _learn_again(belief, self.mind.sensor, self.log, self._offered_step + 1, self.step)
        if policy.visits == "reset":
            self._visits.fill(0)
        self._merged_step, self.unsaved = self._offered_step, True
        members.remove(own)
        return tuple(members)

    def _ratios(self, beliefs: Floats) -> list[float]:
        """Without a gate no entropy is sent, so a policy that needs it works it out from the maps."""
        return [map_entropy(beliefs[member]) / self._max_entropy for member in range(len(beliefs))]

    def _look_back(self, merged: Floats, beliefs: Floats, blackout_steps: int) -> None:
        rule = self.knowledge.policy.decay
        exponent = blackout_steps * self._trust_decay if rule != "none" else 0.0
        if rule == "adaptive":
            exponent *= max(0.0, 1 - sum(self._ratios(beliefs)) / len(beliefs))
        decay(merged, self.mind.anchor, math.exp(-exponent))
        if rule == "none" or self.knowledge.settings.decay_toward == "previous":
            self.mind.anchor[:] = merged
        if self._objective == BLEND:
            self.mind.aim["contact_step"] = self._offered_step

    def _plan_jointly(self, tag: int, members: list[int], cells: list[int]) -> None:
        mind, settings = self.mind, self.knowledge.settings
        _plan_jointly(
            mind.route,
            mind.grid,
            mind.belief,
            np.array([self._lifts[member] for member in members]),
            np.array((cells, cells), np.int32),
            members.index(self.seat.agent),
            self.knowledge.team_key ^ tag << 32,
            settings.candidates,
            settings.horizon,
            settings.overlap_penalty,
        )

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {
            "tag": self._contact.tag,
            "objective": self._objective,
            "merged_step": self._merged_step,
            "anchor": self.mind.anchor,
            "codec": self._codec.snapshot(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._contact.tag = state["tag"]
        self.mind.aim["objective"] = self._objective = state["objective"]
        self.mind.aim["contact_step"] = self._merged_step = state["merged_step"]
        self._offered_step = self._merged_step if self.knowledge.policy.visits == "reset" else 0
        self.mind.anchor[:] = state["anchor"]
        self._codec.restore(state["codec"])
