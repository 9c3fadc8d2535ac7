"""The figures of a search."""

from typing import Any

import numpy as np

from agent.arrays import Array
from agent.brief import Brief
from agent.core import HIT
from beliefgate.history import History

MAX_SURPRISE_BITS = 40
SURE = 0.5

LINES = (  # of `beliefgate run`: a key and its meaning
    ("policy", "policy"),
    ("quality", "quality (mean belief on the target)"),
    ("surprise_bits", "surprise, in bits (lower is better)"),
    ("found_step", "found at step"),
    ("team_knows_step", "whole team knows at step"),
    ("peaks", "each belief's peak (row, col)"),
    ("confidence", "belief on that peak"),
    ("merges", "merges for each agent"),
    ("maps_whole_share", "share of maps that arrived whole"),
    ("gate_disagreements", "gate disagreements"),
    ("radio_bytes_to_discovery", "radio bytes up to discovery"),
    ("repair_bytes", "radio bytes spent on repair"),
)


def _first_step(happened: Array) -> int | None:
    return int(happened.argmax()) + 1 if happened.any() else None


def _against_truth(history: History, steps: int) -> dict[str, Any]:
    cell, look, target, score = (
        history.trail[name][:, 1 : steps + 1] for name in ("cell", "look", "target", "score")
    )
    live = ~np.isnan(score)
    team = live.sum(axis=0)
    belief = np.where(live, score, 0).astype(np.float64)
    surprise = -np.log2(np.maximum(belief, 2.0**-MAX_SURPRISE_BITS), out=np.zeros_like(belief), where=live)
    found = _first_step(((cell == target) & (look == HIT)).any(axis=0))
    # With nobody alive, the team knows nothing.
    team_surprise = np.where(team > 0, surprise.sum(axis=0) / np.maximum(team, 1), MAX_SURPRISE_BITS)
    return {
        "quality": float((belief.sum(axis=0) / np.maximum(team, 1)).mean()),
        "surprise_bits": float(team_surprise.mean()),
        "found_step": found,
        "team_knows_step": _first_step(((belief >= SURE).sum(axis=0) == team) & (team > 0)),
        "radio_bytes_to_discovery": history.ledger.radio_bytes_before(found or steps + 2),
    }


def _without_truth(brief: Brief, history: History) -> dict[str, Any]:
    return {
        "peaks": [
            None if view is None else list(divmod(int(view.argmax()), brief.shape[1]))
            for view in history.views
        ],
        "confidence": [None if view is None else float(view.max()) for view in history.views],
    }


def merges_of(events: list[Any]) -> int:
    """One agent's contacts in which it merged maps, and steps at which it learned of others' looks."""
    learned = {event[1] for event in events if event[0] == "learned"}
    return len(learned) + sum(1 for event in events if event[0] == "contact" and event[5])


def _contacts(history: History) -> dict[str, Any]:
    """A map is due where two linked agents both opened the gate; a contact is in dispute where just one did."""
    gates: list[dict[int, bool]] = [
        {e[1]: e[4] for e in events if e[0] == "contact"} for events in history.events
    ]
    due = whole = 0
    disputed = set()
    for events in history.events:
        for event in events:
            if event[0] == "contact" and event[4]:
                _, tag, peers, _, _, merged = event
                whole += len(merged)
                due += len(merged)
                for peer in peers if peers != merged else ():
                    is_open = gates[peer].get(tag)
                    due += is_open is True and peer not in merged
                    if is_open is False:
                        disputed.add(tag)
    return {
        "merges": sum(map(merges_of, history.events)) / len(gates),
        "maps_whole_share": whole / due if due else None,
        "gate_disagreements": len(disputed),
    }


def _exploitation(history: History, steps: int) -> dict[str, Any]:
    """When a gate first opened, and the share of agents' steps spent with it open. None without a gate."""
    openings, open_steps, gated = [], 0, False
    for events in history.events:
        was_open = False
        for event in events:
            if event[0] == "contact" and event[3] is not None:
                gated, step, is_open = True, event[1], event[4]
                if is_open != was_open:
                    open_steps += max(0, steps - step) * (1 if is_open else -1)
                    openings += [step] * is_open
                    was_open = is_open
    share = open_steps / (max(steps, 1) * len(history.events)) if gated else None
    return {"gate_opened_step": min(openings, default=None), "gate_open_share": share}


def summarise(brief: Brief, history: History, steps: int) -> dict[str, Any]:
    by_kind = history.ledger.radio_bytes_by_kind
    knows_truth = "score" in history.trail and steps
    return {
        "policy": brief.search.policy,
        **(_against_truth(history, steps) if knows_truth else _without_truth(brief, history)),
        **_contacts(history),
        **_exploitation(history, steps),
        "repair_bytes": by_kind.get("ask", 0) + by_kind.get("repair", 0),
    }
