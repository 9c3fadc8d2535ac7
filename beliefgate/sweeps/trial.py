"""What a worker process does: reads the scenario and then trial numbers, and answers each with a line of JSON."""

import gc
import json
import math
import os
import signal
from collections.abc import Mapping
from typing import Any

from agent.failures import reason
from beliefgate.running import conduct
from beliefgate.scenario import Scenario
from beliefgate.sweeps.plan import Plan

_MAX_ERROR_CHARACTERS = 1000


def _columns(summary: Mapping[str, Any]) -> dict[str, Any]:
    """A table of counts becomes its total, and a column for each part."""
    row: dict[str, Any] = {}
    for key, value in summary.items():
        if isinstance(value, dict) and all(isinstance(part, int | float) for part in value.values()):
            row[key] = sum(value.values())
            row |= {f"{key}.{name}": part for name, part in value.items()}
        elif isinstance(value, dict):
            row[key] = json.dumps(value)
        else:
            row[key] = None if isinstance(value, float) and not math.isfinite(value) else value
    return row


def run_trial(plan: Plan, trial: int) -> dict[str, Any]:
    try:
        return {"trial": trial} | _columns(conduct(plan.scenario_of(trial), in_process=True).summary)
    except Exception as error:
        return {"trial": trial, "error": " ".join(reason(error).split())[:_MAX_ERROR_CHARACTERS]}


def serve(news: int, idle_seconds: int) -> None:
    """Ends at the end of its input, or when it has had nothing to do for `idle_seconds`, unless that is 0."""
    with open(os.dup(0), "rb") as orders, open(news, "wb") as answers:  # noqa: PTH123 (descriptors)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the user's code must not read the orders
        plan = Plan(Scenario.from_data(json.loads(orders.readline())))
        gc.freeze()  # so that no collection walks through the libraries again
        answers.write(b"\n")
        answers.flush()
        for line in orders:
            signal.alarm(0)
            for trial in map(int, line.split()):
                answers.write(json.dumps(run_trial(plan, trial), separators=(",", ":")).encode() + b"\n")
                answers.flush()
            signal.alarm(idle_seconds)
