"""Puts the page together as one file that loads nothing else."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template

from beliefgate.record import Record, open_record
from beliefgate.viewer.feed import Feed
from beliefgate.writing import PAGE_MARK, write_page

_SCRIPTS = ("run.js", "maps.js", "charts.js", "live.js", "main.js")


def _source(name: str) -> str:
    return files("beliefgate.viewer").joinpath(name).read_text("utf-8")


def _allowed(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def page(message: bytes = b"") -> str:
    """With no message, the page asks its server for them. A user's text reaches it only inside messages."""
    script, style = "\n".join(map(_source, _SCRIPTS)), _source("page.css")
    policy = f"default-src 'none'; img-src data:; script-src {_allowed(script)}; style-src {_allowed(style)}"
    policy += "" if message else "; connect-src 'self'"
    parts = {"policy": policy, "style": style, "script": script, "message": b64encode(message).decode()}
    return Template(_source("page.html")).substitute(parts, mark=PAGE_MARK)


def replay(record: Record, title: str) -> str:
    steps = record.summary["steps"]
    return page(Feed(record, title).message(steps, steps))


def write_replay(folder: Path, out: Path | None) -> Path:
    """Of the record in `folder`, and by default into it."""
    with open_record(folder) as record:
        return write_page(out or folder, "replay.html", lambda: replay(record, folder.resolve().name))
