"""A session: a run that can be stepped, broken and inspected. `run` is a session played to its end."""

import contextlib
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from agent.arrays import Array
from beliefgate.fault_requests import FaultRequests
from beliefgate.faults import ALIVE, DEAD, Fault, Health
from beliefgate.history import History
from beliefgate.results.result import Result, summarise
from beliefgate.results.search import merges_of
from beliefgate.scenario_file import ScenarioLike, load_scenario
from beliefgate.team import Team, Terms
from beliefgate.validation import validated
from broker.hub import RunError
from netem.inputs import InputError
from netem.medium import NEVER

if TYPE_CHECKING:
    from beliefgate.process_team import Venue

_WATCHED_CHUNKS = 60
_WALL_CHUNK_US = 100_000
_WALL_COLLECT_US = 500_000
_EVENTS = ("window", "transfer", "merge")
_PAYLOAD_KINDS = ("map", "repair", "look", "evidence", "counts")


class AgentState(NamedTuple):
    status: str  # "alive", "paused" or "dead"
    cell: tuple[int, int] | None
    belief: Array | None  # of shape (rows, cols); for an agent that is away, as it last was
    merges: int
    radio_bytes: int


def _start_team(terms: Terms, in_process: bool, realtime: bool, venue: "Venue | None") -> Team:
    # Imported here because each driver's libraries take a while to load, and a run needs only one.
    if in_process:
        from beliefgate.in_process_team import InProcessTeam

        return InProcessTeam(terms)
    from beliefgate.process_team import ProcessTeam, Venue
    from beliefgate.wall_team import WallTeam

    return (WallTeam if realtime else ProcessTeam)(terms, venue or Venue())


class Session:
    """Starts a team, by default as real processes in virtual time. Use it with `with`.

    In virtual time nothing happens between calls, and the same calls give the same run.

    Attributes:
        watchers: functions of the session, called every `chunk_steps` steps, or ten times a second on the wall clock.
        extra_watch_step: a step at whose end they are called besides, in virtual time.
        history: what `collect` has gathered.
    """

    def __init__(
        self,
        scenario: ScenarioLike = None,
        *,
        in_process: bool = False,
        realtime: bool = False,
        journal: bool = True,
        log_packets: bool = False,
        audit: bool = False,
        venue: "Venue | None" = None,
        cancel: threading.Event | None = None,
    ) -> None:
        if in_process and realtime:
            raise InputError("a run on the wall clock needs real processes: drop --in-process or --realtime")
        self.scenario = scenario = load_scenario(scenario)
        self.brief = scenario.brief(realtime=realtime, audit=audit)
        self.realtime, self._cancel = realtime, cancel
        self.history = History(scenario.agents, scenario.steps)
        self.health = Health(scenario.agents)
        self.watchers: list[Callable[[Session], object]] = []
        self.chunk_steps = -(-scenario.steps // _WATCHED_CHUNKS)
        self.extra_watch_step = 0
        self._end_us = self._end_of(scenario.steps)
        self._schedule = deque(scenario.ordered_faults())
        self._requests = FaultRequests()
        self._collected_us = 0
        self._closed = False
        self._result: Result | None = None
        with contextlib.ExitStack() as stack:
            journals = None
            if journal or realtime or any(fault.do == "restart" for fault in scenario.faults):
                journals = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="beliefgate-")))
            self._terms = Terms(scenario, self.brief, journals, log_packets, self._check_cancelled)
            self.team = _start_team(self._terms, in_process, realtime, venue)
            stack.callback(self.team.close)
            self._resources = stack.pop_all()

    def _check_cancelled(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise RunError("the run was cancelled")

    def _check_running(self) -> None:
        if self._result is not None or self._closed:
            raise RunError("the run is over")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every process."""
        self._closed = True
        self._resources.close()
        self._requests.close()

    @property
    def step(self) -> int:
        """The latest step that has been taken."""
        return min(self.team.now_us // self.scenario.step_us + 1, self.scenario.steps)

    # Time.

    def _end_of(self, step: int) -> int:
        """Its last microsecond."""
        return step * self.scenario.step_us - 1

    def _ended_steps(self) -> int:
        return (self.team.now_us + 1) // self.scenario.step_us

    def advance_to(self, step: int) -> None:
        """Plays to the end of that step, scheduled faults included."""
        if not isinstance(step, Integral):
            raise InputError(f"cannot advance to step {step!r}: a step is an integer")
        step = int(step)  # msgpack cannot carry NumPy's
        if not self.step <= step <= self.scenario.steps and not self.realtime:
            raise InputError(
                f"cannot advance to step {step}: the run is at {self.step} of {self.scenario.steps}"
            )
        self._play_to(min(self._end_of(step), self._end_us))

    def _play_to(self, until_us: int) -> None:
        while not self._play(until_us, NEVER):
            pass

    def advance_until(self, event: str) -> int:
        """Plays up to the next event, and returns its step. Raises `RunError` if the run ends first.

        "window": a link has opened, and nothing that was sent in it has been received yet.
        "transfer": more of a map, or of other payload, has gone on air: on a link with a rate, one packet more.
        "merge": some agent has merged.
        """
        if event not in _EVENTS or self.realtime:
            raise InputError(f"advance_until needs virtual time and one of the events {', '.join(_EVENTS)}")
        before = self._tally(event)
        while True:
            ended = self._play(self._end_us, 1)
            if self._tally(event) > before:
                return self.step
            if ended:
                raise RunError(f"the run ended before the next {event}")

    def _tally(self, event: str) -> int:
        self.collect()
        ledger = self.history.ledger
        if event == "merge":
            return sum(map(merges_of, self.history.events))
        by_kind = ledger.radio_bytes_by_kind
        return ledger.contacts if event == "window" else sum(by_kind.get(kind, 0) for kind in _PAYLOAD_KINDS)

    def _play(self, until_us: int, rounds: int) -> bool:
        """Plays up to the next fault or watch at most. Says whether that is `until_us`, or the mission is done."""
        team = self.team
        self._check_running()
        while self._next_fault_us() <= team.now_us < until_us:
            self._apply(self._schedule.popleft(), scheduled=True)
        stop_us = min(until_us, self._next_fault_us(), self._next_watch_us())
        if not team.advance(max(stop_us, team.now_us), rounds):
            return False
        if self.realtime:
            self._attend()
        for watcher in self.watchers:
            watcher(self)
        return team.done or team.now_us >= until_us

    def _next_fault_us(self) -> int:
        return self._end_of(self._schedule[0].at - 1) if self._schedule else NEVER

    def _next_watch_us(self) -> int:
        if self.realtime:
            return self.team.now_us + _WALL_CHUNK_US
        if not self.watchers:
            return NEVER
        ended = self._ended_steps()
        chunk_end = (ended // self.chunk_steps + 1) * self.chunk_steps
        return self._end_of(self.extra_watch_step if ended < self.extra_watch_step < chunk_end else chunk_end)

    def _attend(self) -> None:
        """What the wall clock needs between naps: reports, mishaps, and faults from other threads."""
        if self.team.now_us - self._collected_us >= _WALL_COLLECT_US:
            self.collect()
        self._note_mishaps()
        self._requests.serve(self._inject)

    def _note_mishaps(self) -> None:
        for kind, agent, what in self.team.mishaps():
            self.history.incidents.append({"at": self.step, "do": kind, "agent": agent, "what": what})
            if kind == "death" and agent is not None:
                self.health.agents[agent] = DEAD
                self.team.change(["leave", agent])

    def finish(self) -> Result:
        """Plays to the end, and returns the result."""
        if self._result is None:
            self.advance_to(self.scenario.steps)
        return self.stop()

    def stop(self) -> Result:
        """Ends the run with the step that is under way, or between two steps with the next. Returns the result."""
        if self._result is None:
            self._check_running()
            last_us = self._end_of(self._ended_steps() + 1)
            if not (self.realtime or self.team.done or self.team.now_us >= self._end_us):
                # Closing takes an instant, which must not be the start of a further step.
                self._play_to(last_us - 1 if last_us < self._end_us else self._end_us)
            steps, team = self.step, self.team
            team.gather()
            team.change(["down"])  # contacts that are under way end as at the close of a window
            team.advance(team.now_us + 1, NEVER)
            self._collect(steps, self.health.live(), view=True, final=True)
            self._note_mishaps()
            team.dismiss()
            self._result = summarise(self.scenario, self.brief, self.history, steps, self.realtime)
        return self._result

    def result_so_far(self) -> Result:
        """From what has been collected. It asks nothing, so it works after an interruption."""
        return summarise(
            self.scenario, self.brief, self.history, max(self.history.reported_steps), self.realtime
        )

    # Faults.

    def inject(self, do: str, agents: list[int] | tuple[int, ...] = (), **keys: Any) -> None:
        """Lands a fault now. The arguments are the keys of `[[faults]]`; `sender` and `receiver` are from and to."""
        self._inject({"do": do, "agents": agents} | keys)

    def _inject(self, keys: dict[str, Any]) -> None:
        self._check_running()
        if "at" in keys:
            raise InputError("an injected fault lands now, and takes no at: advance to its step first")
        fault = validated(Fault, keys | {"at": self.step + 1})
        if fault.do == "restart" and self._terms.journals is None:
            raise InputError("a restart needs a session with journal=True")
        self._apply(fault, scheduled=False)

    def submit(self, keys: dict[str, Any]) -> Future[None]:
        """`inject`, from another thread, into a run on the wall clock."""
        return self._requests.submit(keys)

    def _apply(self, fault: Fault, scheduled: bool) -> None:
        try:
            self.health.check(fault)
        except InputError as error:
            if not (scheduled and self.realtime):
                raise
            # An unscheduled death or a live fault got there first.
            self.history.incidents.append({"at": fault.at, "do": "skipped", "what": str(error)})
            return
        if fault.do in ("kill", "pause"):
            live = [agent for agent in fault.agents if self.health.agents[agent] == ALIVE]
            self._collect(self.step, live, view=True, final=True)
        self.team.land(fault)
        self.health.apply(fault)
        self.history.incidents.append(fault.model_dump(mode="json", exclude_defaults=True))

    # Inspection, which changes nothing about the run.

    def collect(self, view: bool = False) -> History:
        """Brings `history` up to now: whole steps, events and the ledger; and the beliefs, if `view`."""
        if self._result is None and not self._closed:
            self._collect(self._ended_steps(), self.health.live(), view)
        return self.history

    def _collect(self, until: int, agents: list[int], view: bool, final: bool = False) -> None:
        history, self._collected_us = self.history, self.team.now_us
        questions = {agent: history.question(agent, until, view) for agent in agents}
        for agent, report in self.team.ask(questions).items():
            history.add(agent, report, final)
        history.add_state(self.team.state())

    def agent(self, agent: int) -> AgentState:
        """One agent as it is now."""
        if agent not in range(self.scenario.agents):
            raise InputError(f"there is no agent {agent}; the agents are 0 to {self.scenario.agents - 1}")
        history = self.collect(view=True)
        view, cell, shape = history.views[agent], history.cells[agent], self.brief.shape
        return AgentState(
            self.health.agents[agent],
            divmod(cell, shape[1]) if cell >= 0 else None,
            None if view is None else view.reshape(shape),
            merges_of(history.events[agent]),
            history.ledger.radio_bytes_by_agent[agent],
        )

    def ledger(self) -> dict[str, Any]:
        """The byte ledger as it is now, with the keys of a run's summary."""
        return self.collect().ledger.summary()
