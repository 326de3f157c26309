import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from worlds import world

import simlab


@pytest.mark.parametrize(
    ("table_format", "read"), [("parquet", pl.read_parquet), ("csv", pl.read_csv)]
)
def test_out_writes_a_table_a_summary_and_a_manifest_that_reruns(cli, table_format, read):
    printed = cli(
        "run",
        "which-effort",
        "--tasks",
        60,
        "--seed",
        4,
        "--json",
        "--out",
        "a/b",
        "--format",
        table_format,
    )
    summary = json.loads(Path("a/b/summary.json").read_text())
    manifest = json.loads(Path("a/b/manifest.json").read_text())
    low = read(f"a/b/runs.{table_format}").filter(policy="low")
    assert summary == printed.json
    assert low["cost"].sum() / low["success"].sum() == pytest.approx(
        summary["policies"]["low"]["cost_per_success"]["value"]
    )
    assert (manifest["seed"], manifest["format_version"]) == (4, 1)
    assert manifest["versions"]["simlab"] == simlab.__version__
    assert simlab.run(manifest["scenario"]).to_dict() == summary


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    data = world(policies={"=1+1": {"route": "m"}}, workload={"task_list": [{"id": "@cmd"}]})
    simlab.run(data, tasks=1).save(tmp_path, "csv")
    table = pl.read_csv(tmp_path / "runs.csv")
    assert (table["policy"].to_list(), table["task_id"][0]) == (["p", "'=1+1"], "'@cmd")


def test_an_earlier_result_is_replaced_whole_and_other_files_never(cli):
    for table_format in ("csv", "parquet"):
        assert (
            cli("run", "bluff", "--tasks", 2, "--out", "out", "--format", table_format).status == 0
        )
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "attempts.parquet",
        "manifest.json",
        "report.html",
        "report.md",
        "runs.parquet",
        "summary.json",
    ]
    Path("manifest.json").write_text("{}")
    printed = cli("run", "bluff", "--out", ".")
    assert (printed.status, printed.out, Path("manifest.json").read_text()) == (2, "", "{}")


@pytest.mark.parametrize("name", ["report.html", "report.md"])
@pytest.mark.parametrize("beside_a_result", [False, True])
def test_somebody_elses_report_is_refused_before_any_run(cli, name, beside_a_result):
    result = simlab.run(world(), tasks=2)
    if beside_a_result:
        result.save(".")
    notes = f"My notes, which quote simlab:\n{result.to_markdown()}"
    Path(name).write_text(notes)
    printed = cli("run", "bluff", "--out", ".")
    assert (printed.status, printed.out, Path(name).read_text()) == (2, "", notes)
    assert name in printed.err
    with pytest.raises(simlab.ScenarioError, match=name):
        result.save(".")


def test_the_reports_are_the_same_bytes_from_any_process_and_folder(tmp_path):
    command = [sys.executable, "-m", "simlab", "run", "which-effort", "--tasks", "40"]
    subprocess.run([*command, "--out", "a"], cwd=tmp_path, check=True, capture_output=True)
    result = simlab.run("which-effort", tasks="40")
    for folder in ("b", "c"):
        result.save(tmp_path / folder)
    for name in ("report.html", "report.md"):
        (text,) = {(tmp_path / folder / name).read_text("utf-8") for folder in "abc"}
        assert str(Path(simlab.__file__).parents[1]) not in text


def test_a_failed_write_leaves_the_earlier_result(tmp_path, monkeypatch):
    simlab.run(world(), tasks=2).save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", full_disk)
    with pytest.raises(simlab.ScenarioError, match="No space left"):
        simlab.run(world(), tasks=3).save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_result_in_format_1_opens_and_repeats(tmp_path):
    stored = Path(__file__).with_name("result-format-1")
    scenario = json.loads((stored / "manifest.json").read_text())["scenario"]
    result = simlab.run(scenario)
    assert list(result.table()["cost"]) == pytest.approx(pl.read_csv(stored / "runs.csv")["cost"])
    result.save(tmp_path)
    diff = simlab.diff(stored, tmp_path)
    assert (diff.is_paired, diff.settings, list(diff.policies)) == (True, {}, ["ladder"])
    logged = simlab.report_log(stored / "attempts.csv").to_dict()["policies"]["ladder"]
    assert logged["cost_per_run"]["value"] == pytest.approx(result["ladder"]["cost_per_run"].value)
