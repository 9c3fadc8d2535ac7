"""The result of a run."""

import hashlib
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from agent.arrays import Array
from agent.brief import Brief
from agent.core import AWAY
from beliefgate.history import History
from beliefgate.scenario import Scenario
from netem.medium import Medium

_PACKET_COUNTS = ("corrupt_packets", "malformed_packets", "late_packets")


@dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, Any]):
    """The keys of `beliefgate run --json`, as items or attributes, and the run's arrays."""

    scenario: Scenario
    brief: Brief
    history: History
    summary: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["summary"][name]
        except KeyError:
            raise AttributeError(f"a result has no {name!r}") from None

    def __repr__(self) -> str:
        return f"Result({self.summary})"

    @property
    def beliefs(self) -> list[Array | None]:
        """Each agent's last belief, or labels, of shape (rows, cols)."""
        return [None if view is None else view.reshape(self.brief.shape) for view in self.history.views]

    @property
    def paths(self) -> Array:
        """Shape (agents, steps, 2): each agent's row and column from step 1 on, or -1 while it was away."""
        cells = self.history.trail["cell"][:, 1 : self.summary["steps"] + 1, None]
        return np.where(cells == AWAY, AWAY, np.concatenate(np.divmod(cells, self.brief.shape[1]), axis=2))


def figures_of(mission: str) -> ModuleType:
    """The module with a mission's `summarise` and `LINES`. Not imported sooner, since the survey's loads numba."""
    return importlib.import_module(f"beliefgate.results.{mission}")


def _digest(history: History) -> str:
    digest = hashlib.sha256(history.trail["cell"].data if history.trail else b"")
    for view in history.views:
        digest.update(b"" if view is None else np.ascontiguousarray(view).data)
    return digest.hexdigest()[:32]


def _missed_windows(scenario: Scenario, history: History, steps: int) -> int | None:
    """Windows on the schedule that an agent did not get in time, added up over the team. Range has no schedule."""
    link = scenario.effective_link()
    if link.range_cells is not None or not history.trail:  # a user's own nodes report nothing
        return None
    medium = Medium(link, scenario.agents, scenario.seed, scenario.step_us)
    medium.advance(steps * scenario.step_us - 1)
    missed = 0
    for signals, events in zip(medium.signals, history.events, strict=True):
        heard = {event[2] for event in events if event[0] == "window"}
        missed += sum(opened and time_us not in heard for time_us, _, opened in signals)
    return missed


def summarise(scenario: Scenario, brief: Brief, history: History, steps: int, realtime: bool) -> Result:
    """The result of the first `steps` steps."""
    ledger, counts = history.ledger.summary(), history.counts()
    summary = {"mission": brief.mission, "seed": brief.seed, "agents": brief.agents, "steps": steps}
    summary |= figures_of(brief.mission).summarise(brief, history, steps) if history.trail else {}
    summary |= ledger | history.socket_counts | {name: counts[name] for name in _PACKET_COUNTS}
    if scenario.platform is not None or "platform_failures" in counts:
        summary["platform_failures"] = counts["platform_failures"]
    if realtime:
        summary |= {
            "unscheduled_deaths": [incident for incident in history.incidents if incident["do"] == "death"],
            "silences": [incident for incident in history.incidents if incident["do"] == "silence"],
            "missed_windows": _missed_windows(scenario, history, steps),
            "overrun_steps": counts["overrun_steps"],
            "flood_packets": counts["flood_packets"],
            "unledgered_bytes": max(0, counts["handed_bytes"] - ledger["handed_bytes"]),
        }
    return Result(scenario, brief, history, summary | {"digest": _digest(history)})
