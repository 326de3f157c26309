import io

import polars as pl
import pytest

from simlab import ScenarioError
from simlab.logs.reading import read_logs


def read(text, outcomes=None, **columns):
    table = pl.read_csv(io.StringIO(text.replace(" ", "\n")), infer_schema=False)
    return read_logs(table, columns, outcomes)


def runs(log, *columns):
    """Each run's attempts, as the cells of `columns`."""
    parts = log.rows.partition_by("run")
    assert all(part["attempt"].to_list() == [*range(1, part.height + 1)] for part in parts)
    return [" ".join("/".join(map(str, row)) for row in p.select(columns).rows()) for p in parts]


def test_attempts_chain_across_models_in_any_order_and_from_zero():
    log = read("task,attempt,model,success a,1,big,1 b,0,small,1 a,0,small,0")
    assert runs(log, "task", "model") == ["a/small a/big", "b/small"]


def test_models_that_each_have_a_first_attempt_are_separate_runs():
    log = read("task,attempt,model,success a,1,x,0 a,1,y,0 a,2,y,1 a,2,x,0")
    assert runs(log, "model", "success") == ["x/False x/False", "y/False y/True"]


def test_a_further_first_attempt_starts_a_further_run():
    log = read("task,attempt,success a,1,0 a,2,1 a,1,1 a,1,0 a,2,0")
    assert runs(log, "success") == ["False True", "True", "False False"]


def test_a_stamped_outcome_is_the_last_attempts():
    log = read("task,attempt,success a,1,1 a,2,1 a,3,1 b,1,0 b,2,0 c,1,1")
    assert runs(log, "success") == ["False False True", "False False", "True"]


def test_a_run_cut_by_the_logs_start_is_left_out():
    log = read("task,attempt,success a,2,0 a,3,1 b,1, b,2,1")
    assert runs(log, "task", "success") == ["b/False b/True"]
    assert log.left_out == {"in a run that lacks an attempt": 2}


def test_repeats_are_trials_unless_they_stop_at_a_success():
    assert len(runs(read("task,success a,1 a,0 b,0 b,1"), "task")) == 4
    retried = "task,model,success a,x,1 b,x,0 b,x,0 b,y,1"
    assert runs(read(retried), "model") == ["x", "x x y"]
    assert "attempts of one run" in " ".join(read(retried).notes)
    assert len(runs(read(retried, attempt=""), "task")) == 4
    by_model = "task,model,success a,x,1 a,y,0 a,y,1"
    assert runs(read(by_model), "model") == ["x", "y y"]


def test_a_model_that_always_fails_is_no_first_rung():
    assert len(runs(read("task,model,success a,x,0 b,x,0 a,y,1"), "task")) == 3


@pytest.mark.parametrize(("column", "cells"), [("attempts", (3, 1)), ("retries", (2, 0))])
def test_a_count_folds_attempts(column, cells):
    log = read("task,{},success a,{},1 b,{},0".format(column, *cells))
    assert log.rows.select("attempt", "attempts").rows() == [(1, 3), (1, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,trial,success a,1,1 a,1,0", "row 2: a second row .* first at table: row 1"),
        ("task,trial,attempt,success a,1,1,0 a,1,1,0", "row 2: a second row"),
        ("task,attempt,success a,1,1 b,3,1 c,1,0", "row 2: .*--column attempts=NAME"),
        ("task,attempt,success a,1,1 a,2,0 b,1,0 b,2,1", "row 1: .*--column trial=NAME"),
        ("task,attempt,success a,1,1 a,2,1 b,1,0 b,2,0", "independent repeats"),
        ("task,attempt,success a,1.5,1", "expected a whole number"),
        ("task,parent,cost a,b,1 b,a,1 c,,1", "its own ancestor"),
        ("task,parent,cost a,,1 b,z,1", "`z` is no task or id"),
        ("task,parent,cost a,b,1 b,z,1", "no runs"),
        ("task,parent,cost a,,1 a,,1 b,a,1", "any of several runs"),
    ],
)
def test_ambiguous_runs_are_refused(text, message):
    with pytest.raises(ScenarioError, match=message):
        read(text)


def test_parents_by_task_within_a_trial():
    log = read(
        "task,trial,parent,cost kid,2,a,1 a,1,,1 a,2,,1 grandkid,2,kid,1 lost,1,z,1 x,1,lost,1"
    )
    assert log.rows["parent"].to_list() == [2, None, None, 0]
    assert log.left_out == {"a child whose parent is not in the log": 2}


@pytest.mark.parametrize(
    "text",
    [
        "id,task,parent,role,cost 1,a,,,1 2,a,1,scout,1 3,,1,scout,1",
        "task,parent,role,cost a,,,1 a,a,scout,1 a,a,scout,1",
    ],
)
def test_children_get_tasks_of_their_own(text):
    assert read(text).rows.select("task", "parent").rows() == [
        ("a", None),
        ("a/scout#1", 0),
        ("a/scout#2", 0),
    ]


def test_outcomes_join_the_last_attempt(tmp_path):
    (tmp_path / "o.csv").write_text("Instance ID;Model;Resolved\na;X;yes\nb;x;no\nz;x;no\n")
    log = read("task,model,attempt,cost a,x,1,1 a,x,2,1 b,x,1,1 b,y,1,1", tmp_path / "o.csv")
    assert runs(log, "success") == ["False True", "False", "None"]
    assert log.left_out == {"an outcome that matches no run": 1}


def test_an_audit_joins_beside_the_check(tmp_path):
    (tmp_path / "o.csv").write_text("task,correct\na,no\n")
    log = read("task,success a,1 b,1", tmp_path / "o.csv")
    assert runs(log, "success", "correct") == ["True/False", "True/None"]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ("task,success\na,1\n", "o.csv:2: the log has several runs"),
        ("task,success\nb,1\nb,0\n", "o.csv:3: a second, different outcome"),
        ("task,success\nq,1\n", "no row matches"),
        ("task,cost\nb,1\n", "needs the columns task and success"),
    ],
)
def test_outcomes_that_fit_no_one_run_are_refused(tmp_path, outcomes, message):
    (tmp_path / "o.csv").write_text(outcomes)
    with pytest.raises(ScenarioError, match=message):
        read("task,model,cost a,x,1 a,y,1 b,x,1", tmp_path / "o.csv")
