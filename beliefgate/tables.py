"""A comparison as a table for a terminal."""

import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

from agent.search.settings import PARTS
from beliefgate.dotted import flatten
from beliefgate.results.text import plain

if TYPE_CHECKING:
    from beliefgate.comparison import Comparison
    from beliefgate.intervals import Estimate

_WIDTH = 80
_TOLD_ELSEWHERE = {"agents", "steps", "world.size", "world.target", "search.policy"}
_TOLD_ELSEWHERE |= {f"search.{part}" for part in PARTS}


def byte_size(count: float) -> str:
    """To three figures, such as 11.8MB."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:.0f}B"


def _percent(share: float) -> str:
    """Only a true 100% shows as that."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


_COLUMNS: tuple[tuple[str, tuple[str, str], Callable[[float], str]], ...] = (
    ("quality", ("", "quality"), "{:.3f}".format),
    ("surprise_bits", ("surprise", "bits"), "{:.2f}".format),
    ("found_share", ("", "found"), _percent),
    ("found_step", ("steps", "find"), "{:.0f}".format),
    ("team_knows_step", ("to:", "know"), "{:.0f}".format),
    ("radio_bytes", ("radio:", "in all"), byte_size),
    ("radio_bytes_to_discovery", ("", "before"), byte_size),
    ("socket_bytes", ("socket", "in all"), byte_size),
    ("gate_saving", ("gate", "in all"), _percent),
    ("gate_saving_to_discovery", ("saves:", "before"), _percent),
)
_LEGEND = """\
Under each mean is its 95% interval.
quality      mean belief on the target's cell; 1 is best
surprise     mean -log2 of that belief; lower is better; overconfidence costs
found, find  share of runs in which an agent saw the target, and at which step
know         step at which every agent is half sure of it; never counts as {steps:,}
radio        bytes sent on the air: in the whole run, and before the find
socket       TCP payload on the broker's radio port, both ways
gate saves   radio bytes saved against the same policy with no gate"""


def _cell(key: str, estimate: "Estimate | None", show: Callable[[float], str]) -> tuple[str, str]:
    if estimate is None:
        return "-", ""
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return show(estimate.value), ""
    if key == "found_share":
        return show(estimate.value), f"{100 * estimate.low:.0f}-{100 * estimate.high:.0f}"
    half = float(f"{(estimate.high - estimate.low) / 2:.2g}")
    return show(estimate.value), f"±{show(half)}"


def _title(comparison: "Comparison") -> str:
    """The set-up, with every other key that the user has set for all rows."""
    scenario, world = comparison.scenario, comparison.scenario.world
    grid = "a map" if world.prior or world.obstacles else "{}×{} cells".format(*world.size)
    target = "a target on a track" if world.track else f"target {', '.join(comparison.targets)}"
    parts = [f"{scenario.agents} agents, {grid}, {scenario.steps:,} steps, {target}"]
    parts += ["prior centred on its start"] * (not world.prior and not world.prior_offset)
    parts += [
        f"{key} = {plain(value)}"
        for key, value in flatten(scenario.given()).items()
        if key not in _TOLD_ELSEWHERE and not key.startswith("sweep.")
    ]
    return f"{', '.join(parts)}; the same {comparison.seeds} seeds in each row"


def comparison_text(comparison: "Comparison") -> str:
    blocks = [[("", "policy"), *(heading for _, heading, _ in _COLUMNS)]]
    for name, figures in comparison.rows.items():
        first, comma, second = name.partition(",")
        blocks.append(
            [(first + comma, f" {second.strip()}"), *(_cell(k, figures[k], show) for k, _, show in _COLUMNS)]
        )
    widths = [
        max(len(text) for block in blocks for text in block[column]) for column in range(len(blocks[0]))
    ]
    lines = [
        " ".join(
            cell[line].rjust(width) if column else cell[line].ljust(width)
            for column, (cell, width) in enumerate(zip(block, widths, strict=True))
        ).rstrip()
        for block in blocks
        for line in (0, 1)
    ]
    rule = "─" * (sum(widths) + len(widths) - 1)
    legend = _LEGEND.format(steps=comparison.scenario.steps)
    title = textwrap.fill(_title(comparison), _WIDTH)
    return "\n".join([legend, "", title, rule, *lines[:2], rule, *filter(None, lines[2:]), rule])
