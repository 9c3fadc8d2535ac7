"""The core of the `evidence` policy: logbooks, the posterior that follows from them, a planner and a radio."""

from collections.abc import Sequence
from typing import Any

from agent.arrays import Floats
from agent.core import AWAY, Seat
from agent.evidence.exchange import Exchange
from agent.evidence.filter import weight_at
from agent.evidence.logbook import ABSENT, Entry, Logbook
from agent.evidence.planner import MEMORY_STEPS, Claim, Planner
from agent.evidence.posterior import Posterior, StillPosterior, Tracker, prior_of
from agent.evidence.wire import Request, Run, Wire
from agent.packets import BadPacket
from agent.search.searcher import Knowledge, SearchCore


class EvidenceSharer(SearchCore):
    """A packet with news is an event: ("learned", step, sender, new steps, their owner, the first, the last)."""

    def __init__(self, seat: Seat, knowledge: Knowledge) -> None:
        super().__init__(seat)
        grid = knowledge.grid
        self.books = [Logbook(grid.cols) for _ in range(seat.team)]
        still = knowledge.settings.motion == "still"
        self.posterior: Posterior = (
            StillPosterior(knowledge) if still else Tracker(knowledge, self.books, seat.agent)
        )
        self._planner = Planner(grid, prior_of(knowledge.log_prior))
        self._wire = Wire(grid, seat.team, seat.steps, seat.radio.mtu)
        self._exchange = Exchange(self, self.books, self._wire)

    def choose(self, step: int) -> int:
        stack = self.posterior.before(step)
        if self._planner.wants_survey(step):
            self._planner.survey(step, stack, self.cell, self._claims(step))
        return self._planner.choose(stack, self.cell)

    def _claims(self, step: int) -> list[Claim]:
        own, cols, claims = self.seat.agent, self.seat.cols, []
        for mate, book in enumerate(self.books):
            if (
                mate != own
                and step - book.latest < MEMORY_STEPS
                and (theirs := book.cell(book.latest)) != AWAY
            ):
                ours = int(self.log.cells[book.latest])
                claims.append(
                    (*divmod(theirs, cols), *divmod(self.cell if ours == AWAY else ours, cols), mate < own)
                )
        return claims

    def observe(self, step: int, cell: int, look: int) -> None:
        super().observe(step, cell, look)
        missed = step - 1 - self.books[self.seat.agent].latest
        self._record(self.seat.agent, step - missed, [*[ABSENT] * missed, (cell, look)])

    def _record(self, origin: int, first: int, entries: Sequence[Entry]) -> list[tuple[int, int, int]]:
        """Returns the (step, cell, look) of those that are new."""
        if news := self.books[origin].write(first, entries):
            self.posterior.add(origin, news)
        return news

    def link(self, now_us: int, peers: tuple[int, ...], opened: bool) -> None:
        self._exchange.link(self.peers, peers)
        super().link(now_us, peers, opened)

    def receive(self, now_us: int, sender: int, packets: list[bytes]) -> None:
        for packet in packets:
            try:
                message = self._wire.unpack(packet)
            except BadPacket as bad:
                self.counts[str(bad)] += 1
                continue
            if isinstance(message, Request):
                self._exchange.asked(message)
            elif message.origin != self.seat.agent:
                self._learn(now_us, sender, message)

    def _learn(self, now_us: int, sender: int, run: Run) -> None:
        if news := self._record(*run):
            self._exchange.heard(now_us, run.origin)
            self._planner.has_news = self.unsaved = True
            self.take_note(run)
            self.events.append(("learned", self.step, sender, len(news), run.origin, news[0][0], news[-1][0]))

    def act(self, now_us: int) -> None:
        self.deadline_us = self._exchange.act(now_us)

    def probability(self, cell: int) -> float:
        weights, origins, total = self.posterior.after(self.step)
        return weight_at(weights, origins, cell) / total

    def view(self) -> Floats:
        return self.posterior.view(self.step)

    def recall(self, note: Any) -> None:
        self._record(*note)

    def snapshot(self) -> dict[str, Any]:
        """Peers' looks are kept as notes, so that a contact writes only its news."""
        return {"sent_step": self._exchange.sent_step}

    def restore(self, state: dict[str, Any]) -> None:
        self._exchange.sent_step = state["sent_step"]
        cells, looks = (column[1 : self.step + 1].tolist() for column in self.log)
        self._record(self.seat.agent, 1, list(zip(cells, looks, strict=True)))
