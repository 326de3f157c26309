"""The size of a real experiment, in figures and in words."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from simlab.analysis.intervals import Estimate
from simlab.report.formats import headed, plural, signed_with_interval, usd
from simlab.study.outputs import heading


@dataclass(frozen=True, repr=False)
class ExperimentPlan:
    """`print(plan)` gives it in words. The sizes are None unless a gap was found to look for."""

    name: str
    outcome: Literal["sized", "too_large", "equivalent", "unclear"]
    policy: str
    """The one that the simulation favours."""
    against: str
    metric: str
    difference: Estimate
    """In the pilot: relative for cost per success, and in shares of runs for success."""
    power: float
    margin: float
    trials: int
    max_tasks: int
    pilot_tasks: int
    tasks: int | None = None
    replications: int | None = None
    runs: int | None = None
    cost_usd: Estimate = field(default_factory=Estimate)
    at_least_tasks: int | None = None
    """Where the pilot was unclear: enough only for the largest gap that it leaves open."""
    most_trials_tried: int | None = None
    """Where even so many didn't make up for too few tasks."""
    power_if_unsure: float | None = None
    reversed_if_unsure: float | None = None
    is_confounded: bool = False

    def __repr__(self) -> str:
        return headed(self.conclusions())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return heading("plan") | asdict(self) | {"conclusions": self.conclusions()}

    def conclusions(self) -> list[str]:
        """The main finding first."""
        unit = "%" if self.metric == "cost_per_success" else " points"
        gap = signed_with_interval(self.difference, unit)
        pilot = f"In a simulated pilot of {plural(self.pilot_tasks, 'task')}"
        if self.difference.value is None:
            evidence = f"{pilot}, {self.against} never succeeded."
        else:
            evidence = f"{pilot}, {self.policy} against {self.against} is {gap} on {self._metric}."
        return [self._conclusion(), evidence, *self._advice()]

    @property
    def _metric(self) -> str:
        return self.metric.replace("_", " ")

    def _size(self) -> str:
        tasks, cost = plural(self.tasks or 0, "task"), self.cost_usd
        if self.replications:
            size = f"{tasks} in {plural(self.replications, 'replication')}"
        else:
            size = f"{tasks} x {plural(self.trials, 'trial')}"
        low, value, high = map(usd, (cost.low, cost.value, cost.high))
        spread = f" ({low} to {high})" if low != high else ""
        return f"{size} under each: {plural(self.runs or 0, 'run')}, for about {value}{spread}"

    def _conclusion(self) -> str:
        both, chance = f"{self.policy} and {self.against}", f"a chance of {self.power * 100:g}%"
        cannot = f"{both} can't be told apart on {self._metric}"
        match self.outcome:
            case "sized":
                return (
                    f"To tell {both} apart on {self._metric}, with {chance} or better, run"
                    f" {self._size()}."
                )
            case "too_large":
                limit = plural(self.max_tasks, "task")
                limit += f", even at {tried} trials" if (tried := self.most_trials_tried) else ""
                return f"{cannot} with {limit}. For {chance}, it would take {self._size()}."
            case "equivalent":
                return f"{cannot}: they are the same within the margin of {self.margin * 100:g}%."
            case "unclear":
                least = plural(self.at_least_tasks or 0, "task")
                return (
                    f"{cannot} within reason: the pilot shows no clear gap beyond the margin. Even"
                    f" the largest that it leaves open needs {least}."
                )

    def _advice(self) -> list[str]:
        if self.outcome == "equivalent":
            return ["To look for a gap as small as that, lower --margin."]
        if self.outcome == "unclear":
            return ["Choose on other grounds, or try a larger pilot with --tasks."]
        lines = [
            "Give both policies the same tasks, and compare them task by task at 95% confidence, as"
            " simlab's verdicts do. The size allows for the pilot's own noise.",
            "The dollars leave out judging which answers are truly right.",
        ]
        if self.is_confounded:
            lines.append(
                "These routes were measured on different tasks, so the gap may not be real."
            )
        if self.power_if_unsure is None or self.reversed_if_unsure is None:
            return [*lines, "It takes the scenario as exact; `simlab sensitivity` tests that."]
        return [
            *lines,
            "That is with unsure or fitted settings at their middles. Over their whole ranges, the"
            f" chance of showing a gap is about {self.power_if_unsure:.0%}, and {self.against} is"
            f" the better one in {self.reversed_if_unsure:.0%} of the draws.",
        ]
