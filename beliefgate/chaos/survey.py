"""What must hold in a survey: counts are true, and a label is right and is for good."""

import numpy as np

from agent.core import HIT, NO_LOOK
from agent.survey.bounds import KEEP
from agent.survey.surveyor import Surveyor
from agent.survey.tally import HITS, LOOKS
from beliefgate.chaos.invariants import require
from beliefgate.in_process_team import InProcessTeam
from beliefgate.session import Session

_NEGLIGIBLE_ERROR_RATE = 1e-6  # with any greater one, a wrong label may be bad luck


def check_labels(session: Session) -> None:
    """An agent holds every label that it has ever reported, in any of its lives."""
    history = session.history
    for agent, (events, labels) in enumerate(zip(history.events, history.views, strict=True)):
        for _, step, cell, keep in (event for event in events if event[0] == "label"):
            held = labels is not None and labels[cell] and (labels[cell] == KEEP) == keep
            require(
                held, "labels", f"agent {agent} has lost or changed its label of step {step} for cell {cell}"
            )


def check_truth(session: Session) -> None:
    if session.scenario.survey.error_rate <= _NEGLIGIBLE_ERROR_RATE:
        wrong = session.finish().mislabelled
        require(not wrong, "labels", f"{wrong} cells have a wrong label")


def check_counts(session: Session) -> None:
    """What an agent holds of another's looks at a cell is the count of that agent's first so many."""
    if not isinstance(session.team, InProcessTeam):
        return
    cells, looks = (session.history.trail[name][:, : session.step + 1] for name in ("cell", "look"))
    for agent, member in enumerate(session.team.members):
        assert isinstance(member.core, Surveyor)
        entries = member.core.tally.entries
        for origin, cell in np.argwhere(entries[:, :, LOOKS]):
            count, hits = entries[origin, cell, [LOOKS, HITS]]
            taken = looks[origin][(cells[origin] == cell) & (looks[origin] != NO_LOOK)][:count]
            what = f"agent {agent} has a false count of agent {origin}'s at cell {cell}: {hits} in {count}"
            require((len(taken), np.count_nonzero(taken == HIT)) == (count, hits), "single merge", what)


def stragglers(session: Session, healed_step: int) -> list[int]:
    """The agents that lack a label which some agent had before the healing."""
    history = session.history
    given = (event for events in history.events for event in events if event[0] == "label")
    known = [cell for _, step, cell, _ in given if step <= healed_step]
    return [agent for agent, labels in enumerate(history.views) if labels is None or not labels[known].all()]
