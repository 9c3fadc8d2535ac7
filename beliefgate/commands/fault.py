"""`beliefgate fault`."""

from typing import Annotated

import typer

_VERBS = "kill, restart, pause, resume, partition, heal, netem, kill-broker or restart-broker."


def fault(
    do: Annotated[str, typer.Argument(metavar="FAULT", help=_VERBS)],
    what: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]... | [WORDS]...", help="The agents' ids, or netem's words."),
    ] = None,
    one_way: Annotated[
        bool, typer.Option("--one-way", help="A partition loses only what these agents send.")
    ] = False,
    sender: Annotated[int | None, typer.Option("--from", help="Change netem only from this agent.")] = None,
    receiver: Annotated[int | None, typer.Option("--to", help="Change netem only to this agent.")] = None,
    run: Annotated[str | None, typer.Option(metavar="PID", help="Which run, if several are live.")] = None,
) -> None:
    """Break a live --realtime run, as in: fault kill 1; fault netem loss 30%."""
    from beliefgate.live import send_fault

    words = " ".join(what or [])
    agents = [int(word) if word.isdecimal() else word for word in words.replace(",", " ").split()]
    keys = {"netem": words} if do == "netem" else {"agents": agents}
    step = send_fault(run, {"do": do, "one_way": one_way, "sender": sender, "receiver": receiver, **keys})
    print(f"{do} landed at step {step}")
