"""Results as text for a terminal."""

import importlib
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beliefgate.comparison import Comparison
    from beliefgate.intervals import Estimate
    from beliefgate.results.result import Result

_WIDTH = 80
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
    ("unledgered_bytes", "bytes that the ledger missed"),
    ("digest", "digest"),
)
_ONLY_IF_ANY = {
    "airtime_seconds",
    "dropped",
    "unsent",
    "corrupt_packets",
    "late_packets",
    "maps_whole_share",
    "silences",
}


def _plain(value: Any) -> str:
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
surprise     mean -log2 of that belief; lower is better, and overconfidence costs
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


def comparison_text(comparison: "Comparison") -> str:
    scenario = comparison.scenario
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
    target = "a target on a track" if scenario.world.track else f"target {', '.join(comparison.targets)}"
    link = f", {scenario.link.netem}" if scenario.link.netem else ""
    title = f"{scenario.agents} agents, {scenario.steps:,} steps, {target}{link}; "
    title += f"the same {comparison.seeds} seeds in each row"
    legend = _LEGEND.format(steps=scenario.steps)
    return "\n".join(
        [legend, "", textwrap.fill(title, _WIDTH), rule, *lines[:2], rule, *filter(None, lines[2:]), rule]
    )
