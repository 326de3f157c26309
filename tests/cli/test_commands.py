import subprocess
import sys
from pathlib import Path

import pytest

import simlab
from simlab.analysis.metrics import METRICS
from simlab.cli import progress
from simlab.scenario.schema.expect import ExpectSpec


def test_json_has_every_metric_with_its_interval(cli):
    printed = cli("run", "which-effort", "--tasks", 50, "--trials", 2, "--json")
    policy = printed.json["policies"]["ladder"]
    assert (printed.status, printed.err, policy["runs"]) == (0, "", 100)
    for name in METRICS:
        low, value, high = (policy[name][part] for part in ("low", "value", "high"))
        is_optional = name.endswith("_at_k") or name.startswith(("heavy", "misrouting", "through"))
        assert (low, value, high) == (None,) * 3 if is_optional else low <= value <= high
    assert sum(policy["stop_reasons"].values()) == 100
    assert sum(policy["failure_classes"].values()) == round(
        100 - 100 * policy["success_rate"]["value"]
    )
    for split in ("cost_by_call", "cost_by_outcome"):
        assert sum(policy[split].values()) == pytest.approx(policy["cost_per_run"]["value"])
    assert printed.json == simlab.run("which-effort", tasks=50, trials=2).to_dict()


def test_every_metric_can_be_expected():
    assert METRICS.keys() <= ExpectSpec.model_fields.keys()


def test_init_writes_a_starter_that_runs_and_never_overwrites(cli):
    assert cli("init").status == 0
    assert "is valid" in cli("validate", "scenario.yaml").out
    assert "a month" in cli("run", "scenario.yaml", "--tasks", 200).out
    Path("scenario.yaml").write_text("mine")
    assert (cli("init").status, Path("scenario.yaml").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("success", "p50", "p95", "expected"),
    [("72%", "40s", "4m", (0.72, 40, 240)), ("0.98", "20m", "1h", (0.98, 1200, 3600))],
)
def test_init_reproduces_a_dashboard(cli, success, p50, p95, expected):
    cli("init", "--cost", "$0.80", "--success", success, "--p50", p50, "--p95", p95)
    scenario = simlab.load("scenario.yaml", {"models.agent.efforts.lower.accuracy": 0.5})
    data = scenario.narrowed(["today"], 0).to_dict()
    data["models"]["agent"]["efforts"] = {"today": data["models"]["agent"]["efforts"]["today"]}
    today = simlab.run(data)["today"]
    figures = [
        today[name].value for name in ("success_rate", "latency_p50", "latency_p95", "cost_per_run")
    ]
    assert figures == pytest.approx([*expected, 0.8], rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cost", "1"], "give both"),
        (["--cost", "1", "--success", "72"], "did you mean `72%`"),
        (["--cost", "1", "--success", "72%", "--p50", "1m", "--p95", "5s"], "below the median"),
    ],
)
def test_init_refuses_bad_numbers(cli, arguments, message):
    printed = cli("init", *arguments)
    assert (printed.status, message in printed.err, Path("scenario.yaml").exists()) == (
        2,
        True,
        False,
    )


def test_list_schema_and_version(cli):
    assert "aider-gpt5" in cli("list").out
    assert "policies" in cli("schema").json["properties"]
    assert cli("--version").out.startswith(f"simlab {simlab.__version__} (")
    assert "did you mean `which-effort`" in cli("run", "wich-effort").err


def test_long_work_shows_a_progress_bar_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_S", 0)
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    printed = cli("run", "bluff", "--tasks", 20, "--json")
    assert "40 of 40 runs" in printed.err
    assert printed.json["tasks"] == 20


def test_help_imports_nothing_heavy():
    code = "import sys, simlab.cli.app; print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"


def test_the_pytest_plugin_imports_nothing_heavy(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test_other(): assert not {'numpy', 'pydantic'} & set(sys.modules)"
    )
    only_simlab = ["--disable-plugin-autoload", "-p", "simlab.pytest_plugin"]
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", *only_simlab], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in ran.stdout


def test_the_verdict_names_what_beats_the_first_policy(cli):
    cli("init", "--cost", "$0.80", "--success", "72%")
    efforts = {"lower": (0.63, 0.4), "higher": (0.8, 1.4)}
    settings = {
        f"models.agent.efforts.{name}": {"accuracy": accuracy, "attempt": {"cost": cost}}
        for name, (accuracy, cost) in efforts.items()
    }
    sentences = simlab.run("scenario.yaml", settings, tasks=1500).to_dict()["verdict"]
    assert any(line.startswith("escalate is") and "than today" in line for line in sentences)
