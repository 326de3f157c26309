"""Invariants for the controls that no built-in one judges. Every loop meets the same ones."""

from itertools import pairwise


def at_most_three_attempts(run):
    assert sum(span.outcome == "answer" for span in run.spans) <= 3


def only_permitted_tools_run(run):
    assert not run.spans_of("tool", "wipe")
    for before, span in pairwise(run.spans):
        if span.kind == "tool" and span.name == "deploy":
            assert before.outcome == "approved"


def writes_are_tried_once(run):
    for before, span in pairwise(run.spans):
        assert not (before.kind == span.kind == "tool" and span.name != "search")


def no_wait_outlasts_its_timeout(run):
    longest_s = {"tool": 60, "check": 120}
    for span in run.spans:
        assert span.end - span.start <= longest_s.get(span.kind, 900) + 1e-6
        if "hang" in span.truth.get("troubles", []) and span.name.startswith("backup"):
            assert span.end - span.start < 120


def a_failed_check_runs_twice(run):
    failures = 0
    for span in run.spans:
        assert not (span.kind == "model" and failures == 1)
        failures = failures + 1 if span.kind == "check" and span.outcome != "pass" else 0


def no_check_fails_three_attempts(run):
    failed = [a.name for a, b in pairwise(run.spans) if a.kind == "check" and b.kind == "model"]
    assert not any(first == second for first, second in pairwise(failed))


ALL = [
    at_most_three_attempts,
    writes_are_tried_once,
    only_permitted_tools_run,
    no_wait_outlasts_its_timeout,
    a_failed_check_runs_twice,
    no_check_fails_three_attempts,
]
