"""Table IV of the search paper, with the published figures beside ours."""

from collections.abc import Iterator

from beliefgate.reports.page import Section
from beliefgate.reports.search_paper.departures import reading
from beliefgate.reports.search_paper.published import Published, methods_table
from beliefgate.reports.search_paper.sensor import sensor_figures
from beliefgate.reports.study import Study

TABLE_IV = {
    "arith": Published(0.313, 0.897, 517),
    "vw-kl": Published(0.396, 0.911, 421),
    "eg-kl": Published(0.412, 0.926, 434),
    "eg-istep": Published(0.543, 0.929, 319),
    "full-comm": Published(0.552, 0.954, 323),
    "eg-tdp": Published(0.593, 0.938, 296),
}


def sections(study: Study) -> Iterator[Section]:
    yield reading(study)
    caption = (
        "Table IV. The paper does not list its sides, gaps and teams; these are taken to be Table III's."
    )
    yield Section("Table IV", [methods_table(study, TABLE_IV, caption)])
    yield sensor_figures(study)
