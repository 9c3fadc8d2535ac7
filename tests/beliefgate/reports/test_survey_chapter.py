"""The report of a survey sweep."""

import base64
import re

import numpy as np

import beliefgate
from beliefgate.reports.chapters.survey import COST
from beliefgate.reports.study import Study


def pictures(page):
    return [base64.b64decode(data).decode() for data in re.findall(r"base64,([^\"]+)", page)]


def test_the_papers_sweep_reports_the_map_the_coin_and_the_team(sweep_of):
    values = {"world.size": 3, "sweep.trials": 2, "sweep.axes.agents": [1, 4], "survey.bound": "mixture"}
    sweep = sweep_of("paper-survey", values | {"steps": 50_000})
    assert sweep.trials["finish_step"].is_not_null().sum() == 24
    page = beliefgate.report(sweep).read_text()
    assert "1 cells kept, 8 rejected and 0 left unlabelled" in page
    cost = Study(sweep).where({"survey": '{"strategy": "sweep"}', "agents": 4}).mean(COST)
    assert COST.text(cost) in re.search(r"<tr><th>sweep</th>.*</tr>", page)[0]
    for words in ("true mean", "α = 0.05", "1/d"):
        assert any(words in picture for picture in pictures(page))
    assert not any("mathdefault" in picture for picture in pictures(page))


def test_a_sweep_that_labelled_nothing_still_has_a_report(sweep_of):
    values = {"steps": 3, "sweep.trials": 2, "sweep.axes": {"survey.bandit_share": [0.0, 1.0]}}
    page = beliefgate.report(sweep_of("survey", values)).read_text()
    assert "0 cells kept, 0 rejected and 100 left unlabelled" in page
    assert "Priority against cost" in page
    assert any(">unlabelled<" in picture for picture in pictures(page))


def test_tables_that_differ_in_more_than_the_coin_are_all_shown(sweep_of):
    tables = [
        {"bandit_share": share, "bound": bound} for share in (0.0, 1.0) for bound in ("paper", "mixture")
    ]
    values = {"world.size": 3, "steps": 300, "sweep.trials": 1, "sweep.axes": {"survey": tables}}
    sweep = sweep_of("survey", values)
    assert set(sweep.trials["unlabelled"] > 0) == {False, True}
    assert sweep.trials["unlabelled_cells"].list.len().to_list() == sweep.trials["unlabelled"].to_list()
    rows = re.findall(r"<tr><th>(α.*?)</th>", beliefgate.report(sweep).read_text())
    assert rows == [f"α = {share}, bound = {bound}" for bound in ("mixture", "paper") for share in (0, 1)]


def test_no_map_is_drawn_from_a_field_file_that_has_changed_or_gone(tmp_path):
    np.save(file := tmp_path / "means.npy", np.eye(3))
    values = {"survey.field": str(file), "sweep.trials": 1, "sweep.axes": {"agents": [1]}}
    sweep = beliefgate.sweep("survey", values, out=tmp_path / "sweep", workers=1)
    assert "3 cells kept" in beliefgate.report(sweep).read_text()
    for spoil in (lambda: np.save(file, 1 - np.eye(3)), file.unlink):
        spoil()
        assert "has gone or changed since the sweep" in beliefgate.report(sweep).read_text()
