"""The parts of a report, and their HTML. Every string is text, never markup. The page loads and runs nothing."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from beliefgate.writing import PAGE_MARK

Cell = str | tuple[str, str]
"""Text, or text with a smaller line under it."""

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 68rem; margin: 2rem auto;
  padding: 0 1rem }
h2 { margin-top: 2.5rem; padding-top: .8rem; border-top: 1px solid #d8dde5 }
p, figcaption { max-width: 50rem } nav a { margin-right: 1rem; display: inline-block } a { color: #0b5cad }
figure { margin: 1.2rem 0; overflow-x: auto } img { max-width: 100% }
figcaption, small { color: #566173; font-size: .85rem } small { display: block; font-size: .75rem; white-space: pre }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92rem }
th, td { padding: .3rem .7rem; text-align: right; vertical-align: top; border-bottom: 1px solid #e4e8ee }
td { white-space: nowrap } thead th { border-bottom: 2px solid #9aa5b5; vertical-align: bottom }
th:first-child, .prose th, .prose td { text-align: left; white-space: normal; overflow-wrap: break-word }
.prose tbody th { font-weight: normal }
summary { cursor: pointer; color: #0b5cad } .warning { background: #fff3d6; padding: .6rem .9rem }
"""


@dataclass(frozen=True)
class Table:
    """`prose` aligns it to the left and lets it wrap. With `folded`, it opens at a click on those words."""

    head: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    prose: bool = False
    folded: str = ""


@dataclass(frozen=True)
class Picture:
    svg: bytes
    caption: str


@dataclass(frozen=True)
class Caution:
    text: str


Part = str | Caution | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def _cell(tag: str, cell: Cell) -> str:
    text, under = (cell, "") if isinstance(cell, str) else cell
    return f"<{tag}>{escape(text)}{f'<small>{escape(under)}</small>' if under else ''}</{tag}>"


def _caption(text: str) -> str:
    return f"<figcaption>{escape(text)}</figcaption>" if text else ""


def _part(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Caution):
        return f'<p class="warning">{escape(part.text)}</p>'
    if isinstance(part, Picture):
        source = "data:image/svg+xml;base64," + base64.b64encode(part.svg).decode()
        return f'<figure><img alt="{escape(part.caption)}" src="{source}">{_caption(part.caption)}</figure>'
    head = "".join(_cell("th", cell) for cell in part.head)
    rows = "\n".join(
        f"<tr>{_cell('th', row[0])}{''.join(_cell('td', cell) for cell in row[1:])}</tr>" for row in part.rows
    )
    kind = ' class="prose"' if part.prose else ""
    table = f"<table{kind}><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    table = f"<figure>{_caption(part.caption)}{table}</figure>"
    return f"<details><summary>{escape(part.folded)}</summary>{table}</details>" if part.folded else table


def render(title: str, opening: Sequence[Part], sections: Sequence[Section]) -> str:
    links = "".join(f'<a href="#s{n}">{escape(section.title)}</a> ' for n, section in enumerate(sections))
    body = [f"<h1>{escape(title)}</h1>", *map(_part, opening), f"<nav>{links}</nav>"]
    for number, section in enumerate(sections):
        body += [f'<h2 id="s{number}">{escape(section.title)}</h2>', *map(_part, section.parts)]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            PAGE_MARK,
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
            "style-src 'unsafe-inline'\">",
            f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
            *body,
            "</body></html>\n",
        ]
    )
