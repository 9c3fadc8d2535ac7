"""A result as text for a terminal."""

from typing import Any

from beliefgate.results.result import Result, figures_of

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
_ONLY_IF_KNOWN = {"maps_whole_share", "missed_windows"}


def plain(value: Any) -> str:
    if isinstance(value, dict) and "what" in value:  # a death or a silence
        who = "the broker" if value["agent"] is None else f"agent {value['agent']}"
        return f"{who} {value['what']} at step {value['at']:,}"
    if isinstance(value, dict):
        return ", ".join(f"{name} {plain(part)}" for name, part in value.items()) or "none"
    if isinstance(value, list):
        parts = (str(tuple(part)) if isinstance(part, list) else plain(part) for part in value)
        return "; ".join(parts) or "none"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "never" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _is_shown(result: Result, key: str) -> bool:
    if key in _ONLY_IF_ANY:
        return bool(result.get(key))
    return result.get(key) is not None if key in _ONLY_IF_KNOWN else key in result


def result_text(result: Result) -> str:
    lines = (*figures_of(result.mission).LINES, *_COMMON_LINES)
    shown = [(label, plain(result[key])) for key, label in lines if _is_shown(result, key)]
    width, (rows, cols) = max(len(label) for label, _ in shown), result.brief.shape
    title = f"A {result.mission} of {rows}×{cols} cells by {result.agents} agents: "
    title += f"{result.steps:,} steps, seed {result.seed}" + ", interrupted" * ("interrupted" in result)
    return "\n".join([title, *(f"  {label:{width}}  {value}" for label, value in shown)])
