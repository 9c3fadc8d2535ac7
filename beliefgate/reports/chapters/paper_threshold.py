"""Table III of the search paper, with the published figures beside ours."""

import math
from collections.abc import Iterator

from beliefgate.reports.chapters.search import GAP, POLICY, QUALITY
from beliefgate.reports.page import Cell, Section, Table
from beliefgate.reports.search_paper.departures import reading
from beliefgate.reports.search_paper.published import beside
from beliefgate.reports.search_paper.sensor import sensor_figures
from beliefgate.reports.study import Study

TABLE_III = {  # by published threshold and mean gap
    0.4: {5: 0.460, 25: 0.477, 100: 0.469},
    0.5: {5: 0.518, 25: 0.529, 100: 0.530},
    0.6: {5: 0.594, 25: 0.599, 100: 0.586},
    0.7: {5: 0.602, 25: 0.602, 100: 0.596},
    0.8: {5: 0.602, 25: 0.602, 100: 0.596},
}
_THRESHOLD = "search.threshold"


def sections(study: Study) -> Iterator[Section]:
    yield reading(study)
    gaps, rows = study.values(GAP), []
    for threshold in study.values(_THRESHOLD):
        published, part = round(threshold * math.log(2), 3), study.where({_THRESHOLD: threshold})
        row: list[Cell] = [f"{published:g}", f"{threshold:.3f}"]
        for gap in gaps:
            theirs = TABLE_III.get(published, {}).get(gap)
            row += beside(QUALITY, part.where({POLICY: "eg-tdp", GAP: gap}), theirs)
        eg_kl = QUALITY.cell(part.where({POLICY: "eg-kl"}).mean(QUALITY))
        rows.append([*row, eg_kl, "0.411 to 0.413" if published in TABLE_III else "–"])
    head = [
        "Paper's θ",
        "In Eq. 11",
        *(text for gap in gaps for text in (f"gap {gap}", "paper")),
        "eg-kl",
        "paper",
    ]
    yield Section(
        "Table III", [Table(head, rows, "Table III: Q̄ of eg-tdp by mean gap, and of eg-kl over all gaps.")]
    )
    yield sensor_figures(study)
