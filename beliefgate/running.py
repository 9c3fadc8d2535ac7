"""Runs a scenario from start to end."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beliefgate.record import recording
from beliefgate.results.result import Result
from beliefgate.scenario_file import ScenarioLike, load_scenario
from beliefgate.session import Session

if TYPE_CHECKING:
    from beliefgate.process_team import Venue

Attachment = Callable[[Session], contextlib.AbstractContextManager[object]]
"""Something that lasts as long as a session, such as a progress bar. It may add to the session's watchers."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the result as far as it had been collected."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def run(
    scenario: ScenarioLike = None,
    values: Mapping[str, Any] | None = None,
    *,
    in_process: bool = False,
    realtime: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> Result:
    """Runs a scenario, by default as real processes in virtual time.

    `scenario` is a file, a built-in name, a dict or a `Scenario`; `values` sets dotted keys, like `--set`.
    `out` is a new folder for the run's record. Raises `InputError` for bad input and `RunError` if the run fails.
    """
    return conduct(load_scenario(scenario, values), in_process=in_process, realtime=realtime, out=out)


async def run_async(
    scenario: ScenarioLike = None,
    values: Mapping[str, Any] | None = None,
    *,
    in_process: bool = False,
    realtime: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> Result:
    """`run`, without blocking the event loop. Cancelling it ends the run's processes before it returns."""
    import asyncio  # which a plain run need not load

    loaded, cancel = load_scenario(scenario, values), threading.Event()
    running = asyncio.ensure_future(
        asyncio.to_thread(conduct, loaded, in_process=in_process, realtime=realtime, out=out, cancel=cancel)
    )
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancel.set()
        await asyncio.gather(running, return_exceptions=True)
        raise


def conduct(
    scenario: ScenarioLike,
    *,
    in_process: bool = False,
    realtime: bool = False,
    out: str | os.PathLike[str] | None = None,
    venue: "Venue | None" = None,
    cancel: threading.Event | None = None,
    attachments: Sequence[Attachment] = (),
    log_packets: bool = False,
) -> Result:
    """`run`, with what the product's own commands need besides."""
    with contextlib.ExitStack() as stack:
        recorder = None if out is None else stack.enter_context(recording(Path(out)))
        session = Session(
            scenario,
            in_process=in_process,
            realtime=realtime,
            journal=False,
            log_packets=log_packets or recorder is not None,
            venue=venue,
            cancel=cancel,
        )
        stack.enter_context(session)
        if realtime:
            from beliefgate.live import accept_faults

            stack.enter_context(accept_faults(session))
        if recorder:
            recorder.attach(session)
        for attachment in attachments:
            stack.enter_context(attachment(session))
        try:
            result = session.finish()
        except KeyboardInterrupt:
            result = session.result_so_far()
            result.summary["interrupted"] = True
        if recorder and result.history.trail:
            recorder.write(result)
    if "interrupted" in result:
        raise Interrupted(result)
    return result
