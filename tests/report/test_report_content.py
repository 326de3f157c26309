import html
import re
import shlex
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from reported import AWKWARD_NAMES, awkward_scenario, findings, grid
from worlds import tiered, world

import simlab
from simlab.report import formats, sections
from simlab.report.charts import latency, scatter, strips
from simlab.report.markdown import render_markdown
from simlab.report.matrix import tier_by_effort
from simlab.report.telling_runs import telling_runs

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def as_read(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def in_every_format(result):
    markups = (PARSER.render(result.to_markdown()), result.to_html(), result._repr_html_())
    return [" ".join(str(result).split()), *map(as_read, markups)]


@pytest.mark.parametrize("name", ["which-effort", "heavy-or-vote", "retry-storm", "fan-out-trap"])
def test_every_format_has_the_same_tables(name):
    result = simlab.run(name, tasks=10)
    shown = [sections.benchmark(result), *sections.details(result)]
    tables = [block for section in shown for block in section.blocks if hasattr(block, "rows")]
    assert len(tables) >= 3
    for text in in_every_format(result):
        assert [row for table in tables for row in table.rows if " ".join(row) not in text] == []


def test_names_stay_text_in_markdown():
    result = simlab.run(awkward_scenario(), tasks=30)
    blocks = PARSER.parse(render_markdown(result, findings(AWKWARD_NAMES)))
    lines = [block.children for block in blocks if block.type == "inline"]
    pieces = [piece for line in lines for piece in line]
    assert {piece.type for piece in pieces} == {"text", "code_inline"}
    read = {"".join(piece.content for piece in line) for line in lines}
    assert read >= {*AWKWARD_NAMES, *(f"{name} wins somewhere." for name in AWKWARD_NAMES)}
    # GitHub would link these anywhere but in code.
    plain = " ".join(piece.content for piece in pieces if piece.type == "text")
    assert not re.search(r"@\w|://|www\.|#\d|:smile:", plain)
    assert [block.content for block in blocks if block.type == "fence"] == [
        findings(AWKWARD_NAMES).snippet + "\n"
    ]


def test_text_cannot_drive_the_terminal():
    result = simlab.run(world(description="\x1b[2J[bold]a\nb"), tasks=2)
    for text in in_every_format(result):
        assert "\x1b" not in text
        assert "[2J[bold]a b" in text


def test_markdown_is_all_that_the_option_prints(cli):
    printed = cli("run", "bluff", "--tasks", 5, "--markdown", "--out", "out")
    assert printed.out == Path("out/report.md").read_text("utf-8")
    assert cli("run", "bluff", "--markdown", "--json").status == 2


def test_a_broken_invariant_is_never_folded_away():
    result = simlab.run("double-send", tasks=5)
    for markup in (result.to_markdown(), result.to_html(), result._repr_html_()):
        assert "naive broke an invariant" in markup.partition("<details>")[0]


def test_the_terminal_cuts_no_figure_short():
    figures = [f"${1000 + index:,}.25" for index in range(14)]
    header, first, *_ = formats.table(["policy", *figures], [["long" * 40, *figures]]).splitlines()
    assert header.split()[1:] == first.split()[1:] == figures


def test_an_interval_just_short_of_zero_does_not_seem_to_reach_it():
    estimate = simlab.Estimate(-0.012, -0.024, -0.0003)
    assert formats.signed_with_interval(estimate, "%") == "-1.2% (-2.4 to -0.0)"


def test_what_a_log_lacked_is_not_shown_as_zero():
    data = {
        "models": {"m": {"accuracy": 0.7, "attempt": {"cost": 2}}},
        "verifier": {"audited": False},
        "policies": {"p": {"route": "m"}},
    }
    result = simlab.run(data, tasks=50)
    (table,) = sections.benchmark(result).blocks
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert (row["escapes"], row["p95"]) == ("not measured", "not measured")
    assert sections.paid_for(result) == ["calls"]
    for text in in_every_format(result):
        assert not re.search(r"\b0(\.0)?s\b", text)


def test_bars_are_as_long_as_the_amounts():
    # One call: $0.002 of input and $0.010 of output. Half fail, and `p` tries twice.
    once = {"q": {"route": "m", "limits": {"attempts": 1}}}
    twice = {"limits": {"attempts": 2}, "retry": "restart"}
    result = simlab.run(world({"accuracy": 0.5}, None, twice, policies=once), tasks=1500, workers=1)
    twice_spend, once_spend = strips.spend(result, ["p", "q"]).rows
    assert [bar.end for bar in twice_spend.bars] == pytest.approx([1 / 6, 1])
    assert [bar.end for bar in once_spend.bars] == pytest.approx([1 / 9, 2 / 3], rel=0.04)
    failed = [row.bars[-1].end for row in strips.failures(result, ["p", "q"]).rows]
    assert failed == pytest.approx([0.5, 1], abs=0.07)
    times = latency.histograms(result, ["p"])
    two_seconds, four_seconds = times.rows[0].bars
    assert two_seconds.start <= {text: at for at, text in times.ticks}["2s"] <= two_seconds.end
    assert four_seconds.start <= times.rows[0].rules[1][0] <= four_seconds.end


def test_the_frontier_is_what_no_policy_beats():
    result = grid(18, tasks=20)
    figures = {
        name: (policy["cost_per_success"].value, -policy["success_rate"].value)
        for name, policy in result.policies.items()
    }
    unbeaten = {
        name
        for name, own in figures.items()
        if not any(
            each != own and each[0] <= own[0] and each[1] <= own[1] for each in figures.values()
        )
    }
    assert set(scatter.frontier_of(result)) == unbeaten != set(figures)


def test_the_matrix_holds_only_policies_that_differ_in_their_route():
    data = tiered(policy={"route": {"ladder": ["s@low", "f@low"]}})
    data["policies"] |= {route: {"route": route} for route in ("f@high", "s@high", "s@low")}
    data["policies"]["patient"] = {"route": "f@low", "limits": {"attempts": 9}}
    matrix = tier_by_effort(simlab.run(data, tasks=20), list(data["policies"]))
    assert matrix.efforts == ["low", "high"]
    assert [(model, [c and c.policy for c in cells]) for model, cells in matrix.rows.items()] == [
        ("s (small)", ["s@low", "s@high"]),
        ("f (frontier)", [None, "f@high"]),
    ]


@pytest.mark.parametrize("name", ["-x: it's $HOME", "gpt-5.1[fast]"])
def test_each_replay_command_rebuilds_the_run_beside_it(cli, name):
    data = world({"accuracy": 0.5}, {"tool_calls": 1}) | {"policies": {name: {"route": "m"}}}
    Path("my file.yaml").write_text(yaml.safe_dump(data))
    slow = "tools.read.latency={median: 3s, sigma: 1}"
    cli(
        "run",
        "my file.yaml",
        "--tasks",
        30,
        "--trials",
        2,
        "--seed",
        9,
        "--set",
        slow,
        "--out",
        "o",
    )
    page = Path("o/report.html").read_text("utf-8")
    runs = re.findall(r'"note">(Ended as [^<]*)<.*?<pre>simlab (replay [^<]*)</pre>', page, re.S)
    assert len(runs) >= 2
    for ending, command in runs:
        printed = cli(*shlex.split(html.unescape(command)))
        assert html.unescape(ending) in " ".join(printed.out.split())


def test_without_a_file_the_replay_command_is_python():
    result = simlab.run(world({"accuracy": 0.5}), tasks=30)
    runs = telling_runs(result, ["p"])
    replayed = [eval(run.command, {"simlab": simlab, "result": result}) for run in runs]
    assert [run.spans for run in replayed] == [run.trace.spans for run in runs] != []


def test_an_agents_crash_is_shown_without_this_machines_folders(cli, tmp_path):
    Path("crasher.py").write_text("import json\n\ndef solve(task):\n    json.loads('<b>')\n")
    data = world() | {"policies": {"mine": {"agent": "crasher:solve"}}}
    Path("s.yaml").write_text(yaml.safe_dump(data))
    assert cli("run", "s.yaml", "--tasks", 3, "--out", "out").status == 0
    for name in ("report.html", "report.md"):
        text = html.unescape(Path("out", name).read_text("utf-8"))
        assert 'File "crasher.py", line 4' in text
        assert str(tmp_path) not in text
        assert 'File "/' not in text
