"""What must hold for the `evidence` policy: each belief is the exact posterior of the looks that reached it."""

import numpy as np

from agent.arrays import Array
from agent.core import AWAY, NO_LOOK
from agent.evidence.central import central_posterior
from agent.search.sensor import make_sensor
from agent.simulation.world import make_world
from beliefgate.chaos.invariants import TOLERANCE, require
from beliefgate.session import Session


def _heard(session: Session, agent: int) -> Array:
    """By owner and step, whether the agent has that entry of the owner's log."""
    heard = np.zeros((session.scenario.agents, session.step + 1), np.bool_)
    heard[agent] = True
    for _, step, _, count, owner, first, last in (
        e for e in session.history.events[agent] if e[0] == "learned"
    ):
        new = np.count_nonzero(~heard[owner, first : last + 1])
        what = f"at step {step} agent {agent} took {count} of agent {owner}'s steps for news, but {new} were"
        require(count == new, "single merge", what)
        heard[owner, first : last + 1] = True
    return heard


def stragglers(session: Session, healed_step: int) -> list[int]:
    """The agents that lack a look from before the healing, or from the step after it."""
    agents = range(session.scenario.agents)
    return [agent for agent in agents if not _heard(session, agent)[:, 1 : healed_step + 2].all()]


def check_posteriors(session: Session) -> None:
    """Against one computer that is given the same looks, in their right order."""
    brief, history = session.brief, session.history
    world = make_world(brief)
    sensors = [make_sensor(*brief.sensor.rates(agent)) for agent in range(brief.agents)]
    cells, looks = (history.trail[name][:, : session.step + 1] for name in ("cell", "look"))
    posteriors: dict[tuple[bytes, int], Array] = {}  # agents that have heard everything share one
    for agent, belief in enumerate(history.views):
        known = np.where(_heard(session, agent), looks, NO_LOOK)
        step = int(np.flatnonzero(cells[agent] != AWAY).max(initial=0))
        if (key := (known.tobytes(), step)) not in posteriors:
            terms = world.grid, world.log_prior, sensors, brief.search.motion
            posteriors[key] = central_posterior(*terms, cells, known, step)
        error = np.abs(belief - posteriors[key]).max()
        require(
            error < TOLERANCE, "posterior", f"agent {agent}'s belief is off the central one by {error:.2g}"
        )
