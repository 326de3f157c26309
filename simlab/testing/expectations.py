"""Claims about a result, which can pass, fail, or be beyond what its runs can settle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from simlab.analysis.metrics import METRICS
from simlab.engine.search import first_address
from simlab.replaying import run_at
from simlab.report import formats
from simlab.report.advice import usual_fix
from simlab.result import Result
from simlab.scenario.errors import ScenarioError, SettingError, unknown
from simlab.scenario.schema.expect import BoundsSpec, ExpectSpec
from simlab.scenario.schema.root import validated

Status = Literal["pass", "fail", "inconclusive"]


class InconclusiveError(AssertionError):
    """The interval lies on both sides of the claim. More tasks may settle it."""


@dataclass(frozen=True)
class Outcome:
    policy: str
    claim: str
    status: Status
    detail: str
    replay: str | None = None

    def enforce(self) -> None:
        __tracebackhide__ = True
        enforce(self.status, f"{self.policy}: {self.claim}: {self.detail}")


def enforce(status: Status, message: str) -> None:
    __tracebackhide__ = True
    if status != "pass":
        raise (AssertionError if status == "fail" else InconclusiveError)(message)


def _formatter(metric: str) -> Callable[[float | None], str]:
    if metric.endswith("_rate"):
        return lambda rate: formats.UNDEFINED if rate is None else f"{rate * 100:.4g}%"
    if metric.startswith("cost"):
        return formats.usd
    if metric.startswith("latency"):
        return formats.seconds
    return lambda count: formats.UNDEFINED if count is None else f"{count:.4g}"


def judge_bounds(result: Result, policy: str, metric: str, bounds: BoundsSpec[float]) -> Outcome:
    estimate, shown = result[policy][metric], _formatter(metric)
    least, most = bounds.at_least, bounds.at_most
    sides = {"at least": least, "at most": most}
    limits = " and ".join(f"{side} {shown(end)}" for side, end in sides.items() if end is not None)
    claim = f"{metric} {limits}"
    if estimate.value is None:
        unbounded = most is not None and metric in ("cost_per_success", "cost_per_verified")
        return Outcome(policy, claim, "fail" if unbounded else "inconclusive", "it is undefined")
    low, high = estimate.low or 0.0, float("inf") if estimate.high is None else estimate.high
    # No interval can prove "never" or "always", so these claims are about the runs made.
    if most == 0 or (least == 1 and metric.endswith("_rate")):
        low = high = estimate.value
    detail = (
        f"{shown(estimate.value)}, 95% interval {shown(estimate.low)} to {shown(estimate.high)}"
    )
    least = 0.0 if least is None else least * (1 - 1e-9)
    most = float("inf") if most is None else most * (1 + 1e-9)
    if high < least or low > most:
        return Outcome(policy, claim, "fail", detail)
    if low >= least and high <= most:
        return Outcome(policy, claim, "pass", detail)
    narrow = "narrow the unsure settings" if result.scenario.unsure else "run more tasks"
    return Outcome(policy, claim, "inconclusive", f"{detail}; {narrow}")


def judge_cheaper(result: Result, policy: str, other: str) -> Outcome:
    pair = result.comparison(policy, other)
    costs = [formats.usd(result[name]["cost_per_success"].value) for name in (policy, other)]
    status: Status = "fail"
    if pair.cost_direction == "unknown":
        status = "inconclusive"
    elif pair.cost_direction == "lower" and pair.policy == policy:
        status = "pass"
    detail = f"{costs[0]} against {costs[1]}"
    if pair.cost_direction == "same":
        detail += f", the same within {result.margin * 100:g}%"
    return Outcome(policy, f"cheaper per success than {other}", status, detail)


def judge_invariant(result: Result, policy: str, invariant: str, *, must_break: bool) -> Outcome:
    summary = result[policy]
    claim = f"{'breaks' if must_break else 'holds'} {invariant}"
    address = first_address(result.runs.policies[policy], policy, invariant)
    if address is not None:
        run = run_at(result.scenario, address)
        detail = (
            f"broken in {summary.violations[invariant]:,} of {formats.plural(summary.runs, 'run')}"
        )
        if must_break:
            return Outcome(policy, claim, "pass", detail)
        detail += f": {run.violations.get(invariant)}. {usual_fix(invariant, run)}"
        return Outcome(policy, claim, "fail", detail, run.replay_command)
    if must_break:
        return Outcome(policy, claim, "fail", "no run broke it")
    if invariant in summary.not_exercised:
        detail = "never exercised; add a fault that tests it, or the promise that it is judged by"
        return Outcome(policy, claim, "inconclusive", detail)
    return Outcome(policy, claim, "pass", f"unbroken in {formats.plural(summary.runs, 'run')}")


def assert_metric(
    result: Result,
    policy: str,
    metric: str,
    *,
    at_least: float | str | None = None,
    at_most: float | str | None = None,
) -> None:
    """Passes if the whole 95% interval is in bounds, and fails if none of it is.

    In between it raises InconclusiveError. Bounds take units, as in a scenario.
    """
    __tracebackhide__ = True
    if metric not in METRICS:
        raise ScenarioError(unknown("metric", metric, METRICS))
    given = {"at_least": at_least, "at_most": at_most}
    try:
        expected = validated(
            ExpectSpec, {metric: {k: v for k, v in given.items() if v is not None}}
        )
    except SettingError as problem:
        raise ScenarioError(f"{metric}: {problem}") from None
    judge_bounds(result, policy, metric, expected.bounds()[metric]).enforce()


def assert_cheaper(result: Result, policy: str, than: str) -> None:
    """Per success, on paired tasks. Raises InconclusiveError if the runs can't tell."""
    __tracebackhide__ = True
    judge_cheaper(result, policy, than).enforce()
