"""What must hold in any valid scenario, whatever it mixes."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simlab
from simlab.testing import scenarios

SUMMED = ["attempts", "model_calls", "tool_calls", "cost", "seconds"]
TOKENS = [f"{kind}_tokens" for kind in ("input", "cached", "reasoning", "output")]


def assert_amounts_are_sound(table):
    for column in table.select(pl.selectors.numeric()):
        values = column.drop_nulls().to_numpy()
        assert (np.isfinite(values) & (values >= -1e-9)).all(), column.name


def assert_ledger_balances(result):
    runs, attempts = result.table(), result.attempt_table()
    for table in (runs, attempts, result.spawn_table()):
        assert_amounts_are_sound(table)
    parts = runs.select(pl.sum_horizontal(pl.selectors.ends_with("_cost"))).to_series()
    np.testing.assert_allclose(parts, runs["cost"], atol=1e-9)
    assert (runs["cached_tokens"] <= runs["input_tokens"]).all()
    assert not (runs["success"] & ~runs["verified"]).any()
    assert (runs["success"] == runs["failure_class"].is_null()).all()
    assert "ledger_matches_bill" not in " ".join(runs["violations"].drop_nulls())
    by_run = attempts.group_by("policy", "task", "trial", maintain_order=True)
    summed = by_run.agg(pl.col(*SUMMED, *TOKENS).sum())
    np.testing.assert_allclose(summed[SUMMED + TOKENS], runs[SUMMED + TOKENS], atol=1e-6)


def assert_replay_matches(result, row):
    run = simlab.replay(result.scenario, "{policy}:{task}.{trial}".format(**row))
    for name in ("cost", "seconds", "stop_reason", "cause", "success"):
        assert getattr(run, name) == row[name], name
    assert sum(span.cost for span in run.spans) + row["escape_cost"] == pytest.approx(run.cost)
    assert all(0 <= span.start <= span.end and span.cost >= 0 for span in run.spans)
    calls = run.spans_of("model")
    assert len(calls) == row["model_calls"]
    for name in TOKENS:
        assert min((call.seen[name] for call in calls), default=0) >= 0
        assert sum(call.seen[name] for call in calls) == row[name]
    assert row["stop_reason"] in json.dumps(run.to_dict(), allow_nan=False)
    assert str(run.address) in run.timeline()


def assert_reports_render(result):
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for name, policy in printed["policies"].items():
        for metric, figure in policy.items():
            if isinstance(figure, dict) and None not in map(figure.get, ("low", "value", "high")):
                slack = 1e-9 * (1 + abs(figure["value"]))
                assert figure["low"] - slack <= figure["value"] <= figure["high"] + slack, metric
        for text in (repr(result), result.to_markdown()):
            assert name in text
            assert not {"nan", "nan%", "$nan", "inf", "inf%", "$inf"} & set(text.split())


def assert_composes(scenario, position):
    result = simlab.run(scenario, workers=1)
    assert_ledger_balances(result)
    table = result.table()
    assert_replay_matches(result, table.row(position % len(table), named=True))
    assert_reports_render(result)


@settings(max_examples=30)
@given(scenarios(tasks=6), st.integers(0, 100))
def test_any_mix_balances_replays_and_renders(scenario, position):
    assert_composes(scenario, position)


@settings(max_examples=2)
@given(scenarios(tasks=2, unsure=True), st.integers(0, 100))
def test_so_does_any_mix_with_parameter_draws(scenario, position):
    assert_composes(scenario, position)
