"""The figures of a search, and what its gate saves."""

from collections.abc import Iterator

import polars as pl

from beliefgate.reports.metrics import RADIO_BYTES, Metric, byte_metric, share_metric, step_metric
from beliefgate.reports.page import Cell, Section, Table
from beliefgate.reports.study import Level, Study
from beliefgate.sweeps.plan import label

POLICY, SIZE, TARGET, GAP = "search.policy", "world.size", "world.target", "link.mean_gap"
_GATED = "search.gated"
_FOUND = pl.col("found_step")

QUALITY = Metric(
    "Quality",
    pl.col("quality"),
    "{:.3f}".format,
    meaning="Q̄: the mean belief on the target's cell.",
    at_most=1,
)
SURPRISE = Metric(
    "Surprise",
    pl.col("surprise_bits"),
    "{:.2f}".format,
    meaning="The mean of −log₂ of that belief, in bits. Lower is better; unlike quality, it punishes overconfidence.",
)
FOUND = share_metric("Found", _FOUND.is_not_null(), "The share of trials in which an agent saw the target.")
# It is not tested, because two policies succeed in different trials.
STEPS_TO_FIND = Metric(
    "Steps to find", _FOUND, meaning="Over the trials in which it was found.", tested=False
)
STEPS_TO_KNOW = step_metric(
    "Team knows", "team_knows_step", "The step at which every agent is half sure of the target's cell."
)
BYTES_TO_FIND = byte_metric(
    "Bytes to find", "radio_bytes_to_discovery", "Radio bytes up to discovery, or in all if there was none."
)
METRICS = (QUALITY, SURPRISE, FOUND, STEPS_TO_FIND, STEPS_TO_KNOW, RADIO_BYTES, BYTES_TO_FIND)

_SAVING = Metric("Saving", pl.lit(None), lambda share: f"{share:.2%}" if share > 0.999 else f"{share:.1%}")


def _cuts(study: Study, key: str) -> list[dict[str, Level]]:
    """All the trials, if that is more than one level's; and each level's."""
    levels = [{key: level} for level in study.values(key)]
    return [{}, *levels] if len(levels) > 1 else levels


def saving_tables(study: Study, key: str, gated: str, twin: str, caption: str) -> Iterator[Table]:
    """The share of the twin's bytes that the gate saves, by grid size and target."""
    sizes, targets = _cuts(study, SIZE), _cuts(study, TARGET)
    for metric, span in ((BYTES_TO_FIND, "up to discovery"), (RADIO_BYTES, "over the whole run")):
        rows: list[list[Cell]] = [
            [
                label(size.get(SIZE, "all")),
                *(_SAVING.cell(study.where(size | t).saving(metric, key, gated, twin)) for t in targets),
            ]
            for size in sizes
        ]
        head = ["Grid size", *(label(target.get(TARGET, "all")) for target in targets)]
        yield Table(head, rows, f"Radio bytes saved {span}: {caption}")


def sections(study: Study) -> Iterator[Section]:
    if _GATED not in study.axes or not study.has(BYTES_TO_FIND):
        return
    for policy in study.values(POLICY):
        part = study.where({POLICY: policy})
        if (saving := part.saving(RADIO_BYTES, _GATED, "true", "false")) and saving.value:
            tables = saving_tables(part, _GATED, "true", "false", "against the same policy with no gate.")
            yield Section(f"What the gate of {policy} saves", list(tables))
