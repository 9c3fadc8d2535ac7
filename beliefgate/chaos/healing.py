"""Ends every fault, and demands that the team then works together again."""

import math
from collections.abc import Callable
from typing import Any

from beliefgate.chaos.invariants import require
from beliefgate.faults import DEAD, PAUSED
from beliefgate.scenario import MAX_AGENT_STEPS, MAX_STEPS, Scenario
from beliefgate.session import Session
from netem.timing import HOUR_US

_FAST = "rate 10tbit"  # in place of a preset's rate, at which a map may never fit a window
_ROUND_TRIPS = 20  # a contact that is under way gives up within these
_GAPS = 40  # a Poisson link stays down for so many mean gaps once in 10¹⁷ times
_UNPROMISED_STEPS = 8


def _recovery_steps(scenario: Scenario) -> float:
    """The most steps that the team may need. Range and traces need never bring it together again."""
    link = scenario.effective_link()
    if scenario.agents == 1 or link.trace is not None or link.range_cells is not None:
        return math.inf
    texts = [link.netem, *(fault.netem for fault in scenario.faults if fault.netem)]
    profiles = [
        link.model_copy(update={"netem": text}).profile(scenario.agents, scenario.step_us) for text in texts
    ]
    wait_us = _ROUND_TRIPS * max(profile.round_trip_us for profile in profiles) + 4 * profiles[0].renew_us
    wait_us += HOUR_US if link.resolved_radio().duty_cycle < 1 else 0
    return wait_us / scenario.step_us + _GAPS * max(link.mean_gap, 1)


def plan_calm(scenario: Scenario) -> tuple[int, bool]:
    """The steps to add after the healing, and whether they are sure to be enough for the team to recover."""
    needed = _recovery_steps(scenario)
    spare = min(MAX_STEPS, MAX_AGENT_STEPS // scenario.agents) - scenario.steps
    return (math.ceil(needed), True) if needed <= spare else (min(_UNPROMISED_STEPS, spare), False)


def cures(session: Session) -> list[dict[str, object]]:
    """The faults that undo all others, and the scenario's own impairments."""
    health, link = session.health, session.scenario.link
    faults: list[dict[str, object]] = [{"do": "restart-broker"}] if health.broker == DEAD else []
    for verb, state in (("restart", DEAD), ("resume", PAUSED)):
        if agents := [agent for agent, own in enumerate(health.agents) if own == state]:
            faults.append({"do": verb, "agents": agents})
    faults += [{"do": "heal"}, {"do": "netem", "netem": _FAST if link.radio else ""}]
    if link.pairs or any("from" in past or "to" in past for past in session.history.incidents):
        faults += [{"do": "netem", "netem": "", "from": agent} for agent in range(len(health.agents))]
    return faults


def map_stragglers(session: Session, healed_step: int) -> list[int]:
    """The agents that have yet to merge the map of every peer in a contact, or to find the gate shut."""

    def has_caught_up(events: list[Any]) -> bool:
        contacts = (event for event in events if event[0] == "contact")
        return any(
            step > healed_step and (not is_open or set(merged) >= set(peers))
            for _, step, peers, _, is_open, merged in contacts
        )

    return [agent for agent, events in enumerate(session.history.events) if not has_caught_up(events)]


def await_recovery(session: Session, find_stragglers: Callable[[Session, int], list[int]] | None) -> None:
    """Plays on from a healed session until no agent is left behind; or for a few steps, if none need catch up."""
    healed_step, last_step = session.step, session.scenario.steps
    if find_stragglers is None:
        session.advance_to(min(healed_step + _UNPROMISED_STEPS, last_step))
        return
    while True:
        session.advance_to(min(session.step + 1 + (session.step - healed_step) // 2, last_step))
        session.collect(view=True)
        if session.team.done or not (stragglers := find_stragglers(session, healed_step)):
            return
        require(
            session.step < last_step,
            "healing",
            f"agent {stragglers[0]} has not caught up, {last_step - healed_step} steps after all was healed",
        )
