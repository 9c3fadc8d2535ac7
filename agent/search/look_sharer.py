"""The `full-comm` reference: every look is broadcast at once, so that all hold the exact joint belief."""

import numpy as np

from agent.core import AWAY, HIT, MISS, NO_LOOK, Seat
from agent.packets import BadPacket, seal, unseal
from agent.search.planner import choose_in_turn
from agent.search.searcher import Knowledge, Searcher, learn
from netem.medium import NEVER

_MEMORY_STEPS = 1024  # a look that is older than this could be a repeat, and is dropped


class LookSharer(Searcher):
    """A packet is (sender, step, cell, look). A lost one is not repaired: this is a reference for a good link."""

    def __init__(self, seat: Seat, knowledge: Knowledge) -> None:
        super().__init__(seat, knowledge)
        self.compiled = False
        self._sent_step = 0
        self._joined_step = 0  # looks up to here may be in the journal already
        self._heard_steps = [[0] * _MEMORY_STEPS for _ in range(seat.team)]  # rings, by sender
        self._places = [(0, AWAY)] * seat.team  # the latest (step, cell) heard from each

    def choose(self, step: int) -> int:
        if self.knowledge.policy.planner is not None:
            return super().choose(step)
        earlier = [cell for heard, cell in self._places[: self.seat.agent] if heard == step - 1]
        return choose_in_turn(
            self.mind, step, np.array([*earlier, self.cell], np.int32), self.knowledge.team_key
        )

    def receive(self, now_us: int, sender: int, packets: list[bytes]) -> None:
        for packet in packets:
            try:
                self._hear(sender, unseal(packet))
            except BadPacket as bad:
                self.counts[str(bad)] += 1

    def _hear(self, sender: int, fields: tuple[int, ...]) -> None:
        if len(fields) != 4 or any(type(field) is not int for field in fields) or fields[0] != sender:
            raise BadPacket
        _, step, cell, look = fields
        moves = self.mind.grid.moves
        if not (0 < step <= self.seat.steps and 0 <= cell < moves.size and moves[cell]):
            raise BadPacket
        if look not in (MISS, HIT, NO_LOOK):
            raise BadPacket
        ring = self._heard_steps[sender]
        if step > max(ring[step % _MEMORY_STEPS], self._joined_step):
            ring[step % _MEMORY_STEPS] = step
            self._places[sender] = max(self._places[sender], (step, cell))
            self.recall(note := (sender, cell, look))
            self.take_note(note)  # a snapshot would write the whole map at every step

    def recall(self, note: tuple[int, int, int]) -> None:
        sender, cell, look = note
        learn(self.mind.belief, self.knowledge.sensors[sender], cell, look)

    def rejoin(self, now_us: int) -> None:
        self._joined_step = self._sent_step = self.step_at(now_us)

    def act(self, now_us: int) -> None:
        if self.peers and self.step > self._sent_step:
            self._sent_step = self.step
            self.send("look", [seal((self.seat.agent, self.step, self.cell, int(self.log.looks[self.step])))])
        self.deadline_us = self.next_step_us(now_us) if self.peers else NEVER
