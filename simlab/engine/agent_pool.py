"""Warm worker processes for the user's agents. Importing an SDK takes seconds, so they are kept."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.own_code import REMOTE

_MOST_KEPT = 3
_MOST_LOST_IN_A_ROW = 3
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from simlab.engine.agent_worker import main; main()"
)

_idle: dict[object, _Process] = {}
_idle_lock = threading.Lock()


class _Process:
    def __init__(self, search_path: list[str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *search_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": "0"},  # The order of a set is part of a timeline.
        )

    def ask(self, *job: object) -> Iterator[tuple[str, Any]]:
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            while True:
                yield pickle.load(process.stdout)
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            yield "died", process.wait()

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._process:
            self._process.kill()


@atexit.register
def close_workers() -> None:
    while _idle:
        _idle.popitem()[1].close()


def _search_path(scenario: Scenario) -> list[str]:
    """The scenario's folder first, and the working folder last."""
    return [str(scenario.folder), *(entry or os.getcwd() for entry in sys.path), os.getcwd()]


def _set_up_of(scenario: Scenario, policy: str) -> object:
    """Everything that a worker can't change once it has started."""
    spec = scenario.spec
    fakes = [*spec.tools.items(), *spec.verifier.all_checks().items()]
    bindings = [(name, fake.replaces, fake.wraps) for name, fake in fakes]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    return repr((_search_path(scenario), bindings, spec.policies[policy].sandbox, environment))


def play(
    scenario: Scenario,
    policy: str,
    runs: list[tuple[int, int]],
    tracing: bool,
    draw: int | None = None,
) -> list[Any]:
    """For each task and trial, a packed row and its extras, or with `tracing` a trace's fields."""
    if scenario.spec.policies[policy].agent == REMOTE:
        raise ScenarioError(f"the policy `{policy}` is a remote agent; use `simlab serve`")
    set_up, packed = _set_up_of(scenario, policy), pickle.dumps(scenario)
    results: list[Any] = []
    lost_in_a_row = 0
    while True:
        with _idle_lock:
            process = _idle.pop(set_up, None) or _Process(_search_path(scenario))
        done_before, kind = len(results), "interrupted"
        try:
            for kind, content in process.ask(packed, policy, runs[done_before:], tracing, draw):
                if kind != "run":
                    break
                results.append(content)
        finally:
            _release(set_up, process, keep=kind == "done")
        if kind == "done" or (kind == "spent" and len(results) == len(runs)):
            return results
        if kind == "bad input":
            raise ScenarioError(f"policies.{policy}: {content}")
        if kind == "broken":
            raise RuntimeError(f"the worker for `{policy}` failed:\n{content}")
        where = "{}:{}.{}".format(policy, *runs[len(results)]) if runs else policy
        if kind == "died":
            raise ScenarioError(
                f"the agent ended its process, with status {content}, or hung in compiled code,"
                f" at {where}"
            )
        lost_in_a_row = lost_in_a_row + 1 if len(results) <= done_before + 1 else 1
        if lost_in_a_row >= _MOST_LOST_IN_A_ROW:
            task, trial = runs[len(results) - 1]
            raise ScenarioError(
                f"the agent hangs run after run; replay {policy}:{task}.{trial} to see where"
            )


def _release(set_up: object, process: _Process, *, keep: bool) -> None:
    with _idle_lock:
        if keep and set_up not in _idle:
            _idle[set_up] = process
        else:
            process.close()
        if len(_idle) > _MOST_KEPT:
            _idle.pop(next(iter(_idle))).close()


def prepare(scenario: Scenario) -> None:
    """Start the workers and import the agents, so that a mistake there shows before any run."""
    for name, policy in scenario.spec.policies.items():
        if policy.agent not in (None, REMOTE):
            play(scenario, name, [], tracing=False)
