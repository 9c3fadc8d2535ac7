"""Results as text for a terminal."""

import importlib
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from beliefgate.scenario import flatten

if TYPE_CHECKING:
    from beliefgate.comparison import Comparison
    from beliefgate.intervals import Estimate
    from beliefgate.results.result import Result

_WIDTH = 80
_TOLD_ELSEWHERE = {"agents", "steps", "world.size", "world.target"} | {
    f"search.{key}" for key in ("policy", "gate", "fusion", "planner")
}
_COMMON_LINES = (
    ("contacts", "link windows"),
    ("radio_bytes", "radio bytes"),
    ("radio_bytes_by_kind", "radio bytes by kind"),
    ("airtime_seconds", "airtime, in seconds"),
    ("delivered", "packets delivered"),
    ("dropped", "packets dropped"),
    ("unsent", "packets that never went on air"),
    ("corrupt_packets", "packets that failed their checksum"),
    ("late_packets", "packets that came too late"),
    ("socket_bytes", "socket bytes (radio port)"),
    ("control_bytes", "socket bytes (control port)"),
    ("platform_failures", "platform failures"),
    ("unscheduled_deaths", "unscheduled deaths"),
    ("silences", "agents that went silent"),
    ("missed_windows", "missed windows"),
    ("overrun_steps", "overrun steps"),
    ("flood_packets", "packets dropped unread in a flood"),
    ("unledgered_bytes", "bytes that the ledger missed"),
    ("digest", "digest"),
)
_ONLY_IF_ANY = {
    "airtime_seconds",
    "dropped",
    "unsent",
    "corrupt_packets",
    "late_packets",
    "silences",
    "flood_packets",
}


def _plain(value: Any) -> str:
    if isinstance(value, dict) and "what" in value:  # a death or a silence
        who = "the broker" if value["agent"] is None else f"agent {value['agent']}"
        return f"{who} {value['what']} at step {value['at']:,}"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(part)}" for name, part in value.items()) or "none"
    if isinstance(value, list):
        return (
            "; ".join(str(tuple(part)) if isinstance(part, list) else _plain(part) for part in value)
            or "none"
        )
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "never" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def result_text(result: "Result") -> str:
    (rows, cols), lines = (
        result.brief.shape,
        importlib.import_module(f"beliefgate.results.{result.mission}").LINES,
    )
    shown = [
        (label, _plain(result[key]))
        for key, label in (*lines, *_COMMON_LINES)
        if key in result and (result[key] or key not in _ONLY_IF_ANY)
        if key not in ("maps_whole_share", "missed_windows") or result[key] is not None
    ]
    width = max(len(label) for label, _ in shown)
    title = f"A {result.mission} of {rows}×{cols} cells by {result.agents} agents: "
    title += f"{result.steps:,} steps, seed {result.seed}" + ", interrupted" * ("interrupted" in result)
    return "\n".join([title, *(f"  {label:{width}}  {value}" for label, value in shown)])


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
        f"{key} = {_plain(value)}"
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
    return "\n".join(
        [
            legend,
            "",
            textwrap.fill(_title(comparison), _WIDTH),
            rule,
            *lines[:2],
            rule,
            *filter(None, lines[2:]),
            rule,
        ]
    )
