"""A surveying agent, and its side of a contact.

1. When a link opens, each agent says how far it holds every origin's stream: the news.
2. Whoever holds more answers with the counts that the other lacks. With no news, no counts are sent.
3. While the link stays up, each agent sends its own step's count unasked.
4. An agent that knows of entries which it lacks, or has not heard a peer, says its news again. It gives up after a
   few tries that bring nothing; the next contact starts from what it then holds.

Packets may be lost, repeated or late at any point. That costs looks, and never the truth of a label.
"""

from array import array
from typing import Any

import numpy as np

from agent.arrays import Array
from agent.core import AWAY, NO_LOOK, Core, Seat
from agent.direct import direct
from agent.packets import CRC_BYTES, RESIDUE, crc32, with_crc
from agent.survey.bounds import KEEP
from agent.survey.planner import Planner
from agent.survey.settings import MethodSettings
from agent.survey.tally import LABEL_STAMP, LABELLED, MAX_SPANS, make_tally, take_step
from agent.survey.wire import ASKED, EARLY, LACKING, READ, SLACK_BYTES, read_packets, write_counts, write_news

_take_step, _read_packets = direct(take_step), direct(read_packets)
_write_news, _write_counts = direct(write_news), direct(write_counts)

_INTACT = {RESIDUE}
_TRIES = 8
_PRESS_AT_TRIES_LEFT = 5
_RELAY_STEPS = 16  # between news on a lasting link that does not reach the whole team
_MAX_FAILURES = 3  # of its platform in a row, before the team plans without an agent
_MAX_EARLY_PACKETS = 4096
_CELLS_SAVED_A_STEP = 2000  # on average at most, so that a large field does not make a journal slow
_SAVED = ("state", "cells", "peers", "entries", "lists", "ranks")


class Surveyor(Core):
    def __init__(self, seat: Seat, rows: int, method: MethodSettings, coin_key: int) -> None:
        super().__init__(seat)
        self.tally = make_tally(seat, rows, method, coin_key)
        self._planner, self._news_first = Planner(self.tally), method.news_first
        self._labels, self._size = self.tally.cells["label"], self.tally.cells.size
        self._labelled = self._failures = 0
        self._goal = AWAY
        self._fresh = np.zeros(2, np.int64)
        self._spans = np.zeros((MAX_SPANS, 3), np.int64)
        self._numbers = np.zeros(seat.radio.mtu, np.int64)
        self._out = np.zeros(seat.radio.mtu - CRC_BYTES + SLACK_BYTES, np.uint8)
        self._packets: list[bytes] = []
        self._senders = bytearray()
        self._opened = self._lacking = self._greeting = False
        self._sent_step = 0  # its own stream has been sent up to here
        self._since_step = 0  # a peer that was last heard before this has not been heard in this contact
        self._clocks = self._tries_left = self._ask_us = self._speak_us = self._save_step = 0
        self._answered_us = [0] * seat.team  # by origin: an answer may be on its way until then

    def choose(self, step: int) -> int:
        self._goal = self._planner.choose(step, self.cell, bool(self.peers))
        return self._goal

    def observe(self, step: int, cell: int, look: int) -> None:
        self._failures = self._failures + 1 if look == NO_LOOK or AWAY != self._goal != cell else 0
        if self._labels[cell] and self.log.cells[step] == AWAY:  # a step from the journal stays as it was
            look = NO_LOOK
        super().observe(step, cell, look)
        labelled = _take_step(self.tally, self._fresh, step, cell, look, self._failures < _MAX_FAILURES)
        if labelled > self._labelled:
            self._report(labelled)

    def _report(self, labelled: int) -> None:
        for cell in self.tally.lists[LABELLED, self._labelled : labelled].tolist():
            self.events.append(("label", self.step, cell, bool(self._labels[cell] == KEEP)))
        self._labelled, self.done = labelled, labelled == self._size
        self._save()

    def _save(self) -> None:
        """A snapshot spares a restarted agent some asking. Its own counts need only the log."""
        if self.step >= self._save_step or self.done:
            self.unsaved = True
            self._save_step = self.step + self._size * self.seat.team // _CELLS_SAVED_A_STEP

    def link(self, now_us: int, peers: tuple[int, ...], opened: bool) -> None:
        super().link(now_us, peers, opened)
        linked = self.tally.peers["linked"]
        linked[:] = False
        linked[list(peers)] = True
        self._opened |= opened

    def receive(self, now_us: int, sender: int, packets: list[bytes]) -> None:
        for packet in packets:
            self._packets.append(packet)
            self._senders.append(sender)

    def act(self, now_us: int) -> None:
        seat, step = self.seat, self.step
        opening = self._opened and bool(self.peers)
        speaking = opening or (step > self._sent_step and now_us >= self._speak_us and bool(self.peers))
        if speaking:
            if opening or not (self._lacking and self._tries_left):
                # A lasting link that has just failed every try gets one, not all of them again at each step.
                self._tries_left = 1 if self._lacking and not opening else _TRIES
                self._ask_us = now_us + self.retry_us
            self._since_step = step - 2 * self.retry_us // seat.step_us
            self._speak_us = now_us + self.retry_us
            self._lacking, self._greeting, self._opened = True, opening, False
        asked = self._read(now_us) if self._packets or (speaking and self.retry_us > seat.slack_us) else False
        if not self.peers:
            # Alone it labels at most a cell a step, and the driver must hear at once when it is done.
            further_steps = max(self._size - self._labelled - 1, 0)
            self.deadline_us = self.next_step_us(now_us) + further_steps * seat.step_us
            return
        if speaking:
            self._speak(opening)
        if asked:
            self._answer(now_us)
        if self._lacking and self._tries_left and now_us >= self._ask_us:
            self._send_news(self._since_step, self._tries_left <= _PRESS_AT_TRIES_LEFT)
            self._tries_left -= 1
            self._ask_us = now_us + self.retry_us
        self.deadline_us = self.next_step_us(now_us)
        if self._lacking and self._tries_left:
            self.deadline_us = min(self.deadline_us, self._ask_us)

    def _read(self, now_us: int) -> bool:
        """Takes in the turn's packets. Says whether a peer has asked for anything."""
        packets, senders = self._packets, self._senders
        if not _INTACT.issuperset(map(crc32, packets)):
            intact = [index for index, packet in enumerate(packets) if crc32(packet) in _INTACT]
            self.counts["corrupt_packets"] += len(packets) - len(intact)
            packets, senders = [packets[index] for index in intact], bytearray(senders[i] for i in intact)
        state = self.tally.state
        learned = int(state["learned"][0]) if self._greeting else 0
        speaker = senders[0] if senders else AWAY
        sizes = array("i", map(len, packets))
        flags, labelled, clocks, malformed = _read_packets(
            self.tally, self._spans, self._numbers, b"".join(packets), sizes, senders, self._since_step
        )
        self._packets, self._senders, self._lacking = [], bytearray(), bool(flags & LACKING)
        if flags & EARLY:
            for index in [i for i, sender in enumerate(senders) if sender != READ][:_MAX_EARLY_PACKETS]:
                self.receive(now_us, senders[index], [packets[index]])
        if malformed:
            self.counts["malformed_packets"] += malformed
        if clocks > self._clocks:  # answers are still coming
            self._clocks, self._tries_left = clocks, max(self._tries_left, 1)
            if not self.seat.radio.always_up:
                self._ask_us = now_us + self.retry_us
        if self._greeting and (looks := int(state["learned"][0]) - learned):
            self.events.append(("learned", self.step, speaker, looks))
            self._save()
        if labelled > self._labelled:
            self._report(labelled)
        return bool(flags & ASKED)

    def _speak(self, opening: bool) -> None:
        seat = self.seat
        if not opening:
            fresh = self._fresh if self._sent_step == self.step - 1 else None
            self._send_counts(seat.agent, 2 * self._sent_step, fresh)
        if opening or (len(self.peers) < seat.team - 1 and self.step % _RELAY_STEPS == 0):
            if self._news_first:
                self._send_news(0, False)  # nobody has had the time to be missed yet
            else:
                for origin in np.flatnonzero(self.tally.peers["clock"]).tolist():
                    self._send_counts(origin, 0)
        self._sent_step = self.step

    def _answer(self, now_us: int) -> None:
        wanted = self.tally.peers["wanted"]
        for origin, after in enumerate(wanted.tolist()):
            if after >= 0 and now_us >= self._answered_us[origin]:
                self._send_counts(origin, after)
                self._answered_us[origin] = now_us + (self.retry_us - self.seat.slack_us) // 2
        wanted[:] = -1

    def _send_written(self, kind: str, size: int) -> None:
        self.send(kind, [with_crc(self._out[:size].tobytes())])

    def _send_news(self, since_step: int, pressing: bool) -> None:
        origin = 0
        while origin < self.seat.team and self.room > 0:
            size, origin = _write_news(self.tally, self._out, origin, since_step, pressing)
            self._send_written("news", size)

    def _send_counts(self, origin: int, after: int, slots: Array | None = None) -> None:
        if slots is None:
            stamps = self.tally.entries[origin, :, LABEL_STAMP:].ravel()
            slots = (stamps > after).nonzero()[0]
            slots = slots[stamps[slots].argsort(kind="stable")]
        while self.room > 0:
            size, after, used = _write_counts(self.tally, self._out, origin, after, slots)
            self._send_written("counts", size)
            if used < 0:
                return
            slots = slots[used:]

    def rejoin(self, now_us: int) -> None:
        """It cannot know which of its announcements were made before, so it makes them all again."""
        self.tally.cells["untold"], self.tally.state["announced"] = self._labels != 0, 0
        self._goal, self._failures = AWAY, 0

    def view(self) -> Array:
        return self._labels.copy()

    def snapshot(self) -> dict[str, Any]:
        return {name: getattr(self.tally, name).tobytes() for name in _SAVED}

    def restore(self, state: dict[str, Any]) -> None:
        for name in _SAVED:
            held = getattr(self.tally, name)
            held[...] = np.frombuffer(state[name], held.dtype).reshape(held.shape)
        self.tally.state["spans"], self.tally.peers["linked"] = 0, False
        self._report(int(self.tally.state["labelled"][0]))
