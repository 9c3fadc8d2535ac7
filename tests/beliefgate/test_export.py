import csv
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import beliefgate
from beliefgate.cli import make_app

KEPT = Path(__file__).parent / "records" / "format-1"


def export(*arguments):
    make_app()(["export", *map(str, arguments)], standalone_mode=False)


def test_the_exports_agree_with_the_result(tmp_path):
    scenario = {
        "steps": 80,
        "world": {"size": [9, 14], "target": "random"},
        "link": {"mean_gap": 5, "netem": "loss 30%"},
        "faults": [{"at": 41, "do": "kill", "agents": [0]}],
    }
    result = beliefgate.run(scenario, in_process=True, out=tmp_path)
    export(tmp_path)
    export(tmp_path, "--format", "parquet")
    folder = tmp_path / "export"
    for read, suffix in ((pl.read_csv, "csv"), (pl.read_parquet, "parquet")):
        steps, packets = read(folder / f"steps.{suffix}"), read(folder / f"packets.{suffix}")
        assert steps.height == 40 + 80 + 80
        assert steps.filter(agent=2).select("row", "col").to_numpy().tolist() == result.paths[2].tolist()
        assert (
            steps.filter(hit=1, row=pl.col("target_row"), col=pl.col("target_col"))["step"].min()
            == result.found_step
        )
        by_step = steps.group_by("step").agg(pl.mean("belief_on_target"))
        assert by_step["belief_on_target"].mean() == pytest.approx(result.quality, rel=1e-5)
        assert packets["bytes"].sum() == result.radio_bytes
        assert packets.filter(sender=1)["bytes"].sum() == result.radio_bytes_by_agent[1]
        assert packets.filter(event="dropped", label="loss")["packets"].sum() == result.dropped["loss"]
    assert np.array_equal(np.load(folder / "beliefs.npy"), result.beliefs)
    with Image.open(folder / "run.png") as image:
        assert image.width > 1000 and len(image.getcolors(1 << 24)) > 100


def test_a_survey_exports_its_labels(tmp_path):
    result = beliefgate.run("survey", in_process=True, out=tmp_path)
    export(tmp_path)
    assert np.argwhere(np.load(tmp_path / "export" / "labels.npy")[0] == 1).tolist() == result.kept_cells
    assert set(pl.read_csv(tmp_path / "export" / "steps.csv")["true_mean"]) == {0.15, 0.85}


def test_an_edited_export_is_kept_unless_forced(tmp_path):
    (tmp_path / "steps.csv").write_text("mine")
    with pytest.raises(beliefgate.InputError, match=r"steps\.csv holds something else"):
        export(KEPT, "--out", tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("steps.csv", "mine")]
    export(KEPT, "--out", tmp_path, "--force")
    assert (tmp_path / "steps.csv").read_text().startswith("step,agent,row,col,hit,")


def test_a_folder_in_the_way_stops_the_whole_export(tmp_path):
    (tmp_path / "steps.csv").mkdir()
    with pytest.raises(beliefgate.InputError, match=r"steps\.csv is a folder"):
        export(KEPT, "--out", tmp_path, "--force")
    assert [path.name for path in tmp_path.iterdir()] == ["steps.csv"]


def test_a_label_is_not_a_spreadsheets_formula(tmp_path):
    folder = shutil.copytree(KEPT, tmp_path / "run")
    (folder / "packets.json").write_text(json.dumps([[0, "sent", 0, '=HYPERLINK("x")', 1, 9]]))
    export(folder)
    with (folder / "export" / "packets.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file)] == ['\'=HYPERLINK("x")']
