import base64
from html.parser import HTMLParser
from itertools import islice
from xml.etree import ElementTree

import matplotlib
import pytest

import beliefgate
from beliefgate import InputError
from beliefgate.reports import chapters, plots
from beliefgate.reports.metrics import RADIO_BYTES
from beliefgate.reports.page import Caution, Picture, Table
from beliefgate.reports.search_paper.departures import reading
from beliefgate.reports.study import Study


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def plotted_texts(self):
        pictures = [base64.b64decode(a.partition(",")[2]) for a in self.addresses if a.startswith("data:")]
        return [[text.strip() for text in ElementTree.fromstring(svg).itertext()] for svg in pictures]


def test_a_page_is_self_contained_and_keeps_users_text_as_text(sweep_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["_$a^$.csv", "<script>&.csv"]
    for name in names:
        (tmp_path / name).write_text("row,col\n1,1\n")

    def change(row, scenario):
        return {0: None, 1: {"trial": 1, "error": "<b>broken</b>"}}.get(row["trial"], row)

    sweep = sweep_of({"world.size": 6, "sweep": {"trials": 4, "axes": {"world.track": names}}}, change=change)
    page = Page(beliefgate.report(sweep))
    assert not {"script", "b", "link"} & page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert {
        "<b>broken</b>",
        str(tmp_path / names[1]),
        f"Tests against world.track = {tmp_path / names[0]}",
    } <= set(page.texts)
    assert any("1 of 8 trials have yet to run" in text for text in page.texts)
    against_bytes, by_track = page.plotted_texts()
    assert {"Quality", "Radio bytes"} <= set(against_bytes)
    assert all(any(text.endswith(name) for text in against_bytes) for name in names)
    assert "world.track" in by_track


def test_the_commands_on_a_sweep_of_one_trial(cli, tmp_path):
    swept = cli("sweep", "default", "--out", "out", "--set", "sweep.trials=1", "--set", "steps=20")
    quality = f"{beliefgate.run(None, {'steps': 20}, in_process=True).quality:.3f}"
    assert swept.stdout.splitlines()[1].split()[:2] == ["all", quality]
    assert quality in Page(tmp_path / cli("report", "out").stdout.strip()).texts


def test_a_page_replaces_only_a_page(sweep_of, tmp_path):
    sweep, mine = sweep_of({"world.size": 6, "sweep.trials": 1}), ["report.html", "notes.toml"]
    for name in mine:
        (tmp_path / name).write_text("mine")
    for out, cause in (
        (None, "report.html is not a page of beliefgate's"),
        (tmp_path / "notes.toml", "must name an .html file"),
        (tmp_path / "journal.jsonl", "must name an .html file"),
        (tmp_path / "notes.toml" / "page.html", "cannot write"),
    ):
        with pytest.raises(InputError, match=cause):
            beliefgate.report(sweep, out)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(mine, "mine")
    first = beliefgate.report(sweep, tmp_path / "new" / "page.html").read_text()
    assert beliefgate.report(sweep, tmp_path / "new" / "page.html").read_text() == first


def test_a_table_on_an_axis_is_shown_as_its_keys(sweep_of):
    worlds = [{"size": 6}, {"size": 7, "target": "random"}]
    page = Page(beliefgate.report(sweep_of({"sweep": {"trials": 1, "axes": {"world": worlds}}})))
    assert {"Tests against world = size: 6", "size: 7, target: random"} <= set(page.texts)
    for texts in page.plotted_texts():
        assert "size: 6" in texts
        assert not any('{"' in text for text in texts)


@pytest.mark.parametrize(("means", "tick"), [([4998, 5002], "5,000B"), ([4000, 6000], "5kB")])
def test_byte_ticks_differ(means, tick):
    (plot,) = plots.panels(1)
    plot.plot(means)
    plots.scale_for(plot, RADIO_BYTES, means)
    ticks = [text.get_text() for text in plot.get_yticklabels()]
    assert tick in ticks
    assert len(set(ticks)) == len(ticks)


def chapter_of(sweep, first=None):
    study = Study(sweep)
    with matplotlib.rc_context(plots.STYLE):
        chapter = chapters.find(sweep.scenario.sweep.report or "search")
        return study, {section.title: section.parts for section in islice(chapter.sections(study), first)}


def rows_of(parts):
    table = next(part for part in parts if isinstance(part, Table))
    return {row[0]: [cell if isinstance(cell, str) else cell[0] for cell in row[1:]] for row in table.rows}


SMALL = {"sweep.trials": 1, "world.size": 10, "link.mean_gap": 5, "agents": 2, "world.target": "corner"}
DEPARTURES = "Departures from the paper's text"


def test_the_papers_tables_hold_our_figures_beside_its_own(sweep_of):
    study, sections = chapter_of(sweep_of("paper", SMALL))
    ours = f"{study.trials.filter(**{'search.policy': 'product'})['quality'].item():.3f}"
    assert rows_of(sections["Table I, Figs. 4 and 6"])["product"][:2] == [ours, "0.256"]
    assert rows_of(sections["Table II"])["product"] == [ours, "0.077"]
    departures = rows_of(sections[DEPARTURES])
    assert departures["search.gain = expected"][0] == "assume-miss"
    assert departures["search.decay_toward = prior"][0] == "previous"
    assert departures["steps = 2500"][0] == "40"
    assert {"search.threshold = 0.6", "search.horizon = 3", "Geom is the geometric mean"} < set(departures)
    assert any(isinstance(part, Caution) for part in sections[DEPARTURES])
    assert sum(isinstance(part, Picture) for parts in sections.values() for part in parts) == 4


def test_the_literal_reading_departs_in_no_key(sweep_of):
    values = SMALL | {"steps": 2500, "world.target": "patrol", "search.policy": "geom"}
    departures = rows_of(reading(Study(sweep_of("paper-literal", values))).parts)
    assert len(departures) == 3
    assert not any("=" in text for text in departures)


def test_tables_iii_and_iv(sweep_of):
    _, sections = chapter_of(sweep_of("paper-threshold", SMALL), first=2)
    assert [row[2] for row in rows_of(sections["Table III"]).values()] == [
        "0.460",
        "0.518",
        "0.594",
        "0.602",
        "0.602",
    ]
    _, sections = chapter_of(sweep_of("paper-methods", SMALL), first=2)
    assert rows_of(sections["Table IV"])["full-comm"][1:6:2] == ["0.552", "95.4%", "323"]


def test_the_gates_saving_is_against_its_twin(sweep_of):
    study, sections = chapter_of(
        sweep_of("gate-saving", {"sweep.trials": 2, "world.size": 30, "link.mean_gap": 5})
    )
    gated, twin = (
        study.trials.filter(**{"search.gated": on})["radio_bytes"].sum() for on in ("true", "false")
    )
    _, whole_run = sections["What the gate of eg-tdp saves"]
    assert whole_run.rows[0][1][0] == f"{1 - gated / twin:.1%}"
