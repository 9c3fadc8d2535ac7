"""`beliefgate view`, and the live view of `beliefgate run`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from beliefgate.running import Attachment
    from beliefgate.session import Session

RecordArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A record that `run --out` kept.")]
ViewOption = Annotated[
    bool, typer.Option("--view", help="With --realtime: watch and break the run in a browser.")
]


def live_attachment(realtime: bool) -> "Attachment":
    """Checks what the live view needs before any process starts."""
    from beliefgate.extras import require
    from netem.inputs import InputError

    if not realtime:
        raise InputError(
            "--view needs --realtime; to replay a run, use --out DIR and then `beliefgate view DIR`"
        )
    require("aiohttp", "view")
    from beliefgate.viewer.server import live_view

    @contextlib.contextmanager
    def announced(session: "Session") -> Iterator[None]:
        with live_view(session) as address:
            print(f"Watch the run at {address}", file=sys.stderr, flush=True)
            yield

    return announced


def view(
    folder: RecordArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: DIR/replay.html]")] = None,
    browse: Annotated[bool, typer.Option("--open/--no-open", help="Open it, if there is a desktop.")] = True,
) -> None:
    """Turn a run's record into a replay: one HTML file that needs nothing else."""
    import webbrowser

    from beliefgate.viewer.page import write_replay

    out = write_replay(folder, out)
    print(out)
    has_desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if browse and has_desktop and sys.stdout.isatty():
        webbrowser.open(out.resolve().as_uri())
