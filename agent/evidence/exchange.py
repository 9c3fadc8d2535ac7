"""Who sends which looks, and when.

1. When a link opens, and at intervals while it lasts, an agent broadcasts the looks of its own that it has never
   sent. For a team that is in step, that is the whole contact.
2. An agent asks for whatever it lacks: at once if the looks are those of an agent out of reach, and otherwise
   when their broadcast is overdue. A request names one helper: the looks' owner if it is in reach, and other
   peers in turn if it is not or does not answer. The agent asks again a few times, and longer while that helps.
3. The helper sends what it has of that, whoever took the looks. Everyone in reach keeps what they overhear.

Nobody keeps track of what a peer holds, so no loss, repeat or restart can put two agents out of step. The radio
is handed a few packets at a time, so that on a slow one requests merge and new looks share a packet.

The newest looks always go first. On a radio that cannot keep up they say the most about where the target is, and
each look costs its receiver a replay as long as its age, which would otherwise grow with the mission.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from agent.core import Core
from agent.evidence.logbook import Logbook
from agent.evidence.stretches import Stretch, Stretches
from agent.evidence.wire import Request, Want, Wire
from netem.medium import NEVER

_ROUND_TRIPS_PER_ROUND = 6  # between broadcasts on a lasting link, which leaves the channel room for repairs
_ROUNDS_PER_RELAY = 4  # between requests for an agent that stays out of reach
_TRIES, _RELAY_TRIES = 6, 2
_BURST_PACKETS = 4
_MAX_OWED = 64  # stretches of one log


class Exchange:
    def __init__(self, core: Core, books: list[Logbook], wire: Wire) -> None:
        self._core, self._books, self._wire = core, books, wire
        self.sent_step = 0  # the agent's own looks up to here have had their turn to be broadcast
        self._round_us = self._rounds = 0  # when the next round is due, and how many this link has had
        self._round_step = 0  # at which the latest round began
        self._due_steps = [0] * len(books)  # by origin: its looks are expected up to here
        self._gained = self._broadcast_due = False
        self._ask_us: dict[int, int] = {}  # by origin: when to ask next
        self._tries = [0] * len(books)  # by origin: requests left in this round
        self._unanswered = [0] * len(books)
        self._unsent = Stretches()  # of its own looks, those that this link has yet to broadcast
        self._owed: dict[int, Stretches] = defaultdict(Stretches)  # by origin: asked for, and not yet sent
        self._queued: dict[int, Stretches] = defaultdict(Stretches)  # by origin: what the radio is busy with
        self._idle_room = self._busy_until_us = 0

    def link(self, old_peers: tuple[int, ...], peers: tuple[int, ...]) -> None:
        self._gained = bool(peers) and (self._gained or not set(peers) <= set(old_peers))
        if not peers:
            self._owed.clear()
            self._queued.clear()
            self._unsent, self._ask_us, self._busy_until_us = Stretches(), {}, 0

    def heard(self, now_us: int, origin: int) -> None:
        """Some of that agent's looks were news, and more may be on their way."""
        self._unanswered[origin] = 0
        self._tries[origin] = max(self._tries[origin], _RELAY_TRIES)
        self._ask_us[origin] = now_us + self._core.retry_us
        if origin not in self._core.peers:
            self._due_steps[origin] = 0  # the helper has sent as far as it knows

    def asked(self, request: Request) -> None:
        if request.helper != self._core.seat.agent:
            return
        if not self._busy():
            self._queued.clear()
        for origin, first, last in request.wants:
            book, owed = self._books[origin], self._owed[origin]
            for known in book.holes.outside(first, min(last, book.latest)):
                for stretch in self._queued[origin].outside(*known):
                    owed.add(*stretch)
            del owed.parts[:-_MAX_OWED]

    def _busy(self) -> bool:
        return bool(self._busy_until_us) and self._core.room < self._idle_room

    def act(self, now_us: int) -> int:
        """Sends what is due, and returns the next deadline."""
        core = self._core
        if not core.peers:
            return NEVER
        if self._gained or now_us >= self._round_us:
            self._begin_round(now_us)
        if self._busy() and now_us < self._busy_until_us:
            return self._busy_until_us  # the radio calls sooner, when it has drained
        self._queued.clear()
        self._idle_room = core.room
        allowance = core.room if core.room == NEVER else min(core.room, _BURST_PACKETS)
        for kind, packet in islice(self._packets(now_us), allowance):
            core.send(kind, [packet])
        handed = self._idle_room - core.room
        self._busy_until_us = now_us + 2 * handed * core.retry_us if handed and allowance != NEVER else 0
        if handed == allowance:
            return now_us + core.retry_us
        self._ask_us = {origin: at_us for origin, at_us in self._ask_us.items() if self._lacks(origin)}
        return min([self._round_us, *self._ask_us.values()])

    def _begin_round(self, now_us: int) -> None:
        core = self._core
        step = min(core.step_at(now_us), core.seat.steps)
        # On a lasting link the peers' rounds need not begin with this agent's, so they get a round's grace.
        due_step, self._rounds = (step, 0) if self._gained else (self._round_step, self._rounds + 1)
        self._round_step, self._gained, self._broadcast_due = step, False, True
        self._round_us = core.next_step_us(now_us + _ROUND_TRIPS_PER_ROUND * core.retry_us)
        in_reach = set(core.peers)
        for origin in range(len(self._books)):
            if origin in in_reach:
                self._tries[origin], self._due_steps[origin] = _TRIES, due_step
                self._ask_us.setdefault(origin, now_us + core.retry_us)
            elif origin != core.seat.agent and self._rounds % _ROUNDS_PER_RELAY == 0:
                self._tries[origin], self._due_steps[origin] = _RELAY_TRIES, due_step
                self._ask_us[origin] = now_us

    def _lacks(self, origin: int) -> bool:
        book = self._books[origin]
        return bool(book.holes.parts) or book.latest < self._due_steps[origin]

    def _lacking(self, origin: int) -> list[Stretch]:
        """Newest first."""
        book, due_step = self._books[origin], self._due_steps[origin]
        return [(book.latest + 1, due_step)] * (book.latest < due_step) + book.holes.parts[::-1]

    def _packets(self, now_us: int) -> Iterator[tuple[str, bytes]]:
        """(the ledger's kind, packet), most urgent first. Only those that are taken count as sent."""
        own = self._core.seat.agent
        if self._broadcast_due:
            self._unsent.add(self.sent_step + 1, self._books[own].latest)
            self.sent_step, self._broadcast_due = self._books[own].latest, False
        while self._unsent.parts:
            yield "evidence", self._take_newest(own, self._unsent)
        yield from self._requests(now_us)
        while self._owed:
            origin = next(iter(self._owed))
            if (owed := self._owed.pop(origin)).parts:
                self._owed[origin] = owed  # behind the others
                yield "repair", self._take_newest(origin, owed)

    def _take_newest(self, origin: int, backlog: Stretches) -> bytes:
        oldest, last = backlog.parts[-1]
        packet, first = self._wire.pack_run(origin, self._books[origin].read_back(oldest, last))
        backlog.remove(first, last)
        self._owed[origin].remove(first, last)
        self._queued[origin].add(first, last)
        return packet

    def _requests(self, now_us: int) -> Iterator[tuple[str, bytes]]:
        by_helper: dict[int, list[int]] = defaultdict(list)
        for origin in [origin for origin, at_us in self._ask_us.items() if at_us <= now_us]:
            if self._tries[origin] and self._lacks(origin):
                by_helper[self._helper(origin)].append(origin)
            else:
                del self._ask_us[origin]
        for helper, origins in by_helper.items():
            while origins:
                packet, served = self._request(helper, origins)
                for origin in origins[:served]:
                    self._tries[origin] -= 1
                    self._unanswered[origin] += 1
                    self._ask_us[origin] = now_us + self._core.retry_us
                del origins[:served]
                yield "ask", packet

    def _request(self, helper: int, origins: list[int]) -> tuple[bytes, int]:
        """A packet, and how many of these origins it speaks for."""
        wants: list[Want] = []
        capacity, served = self._wire.wants_per_request, 0
        for origin in origins:
            holes = self._lacking(origin)
            if len(holes) > capacity - len(wants):
                if wants:
                    break
                # The helper may lack these too, so a request that goes unanswered names others next time.
                skip = self._unanswered[origin] * capacity % len(holes)
                holes = (holes[skip:] + holes[:skip])[:capacity]
            wants += [Want(origin, *hole) for hole in holes]
            served += 1
        return self._wire.pack_request(helper, wants), served

    def _helper(self, origin: int) -> int:
        peers, unanswered = self._core.peers, self._unanswered[origin]
        if origin not in peers:
            return peers[(unanswered + self._core.seat.agent) % len(peers)]
        return origin if unanswered % 3 < 2 else peers[unanswered // 3 % len(peers)]
