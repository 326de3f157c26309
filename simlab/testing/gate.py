"""A scenario's `expect` block as a CI gate."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any
from xml.etree import ElementTree

from simlab.report.formats import printable, wrap
from simlab.result import Result, run
from simlab.scenario.scenario import Source, load
from simlab.scenario.schema.expect import ExpectSpec
from simlab.testing.expectations import (
    Outcome,
    Status,
    enforce,
    judge_bounds,
    judge_cheaper,
    judge_invariant,
)
from simlab.testing.single_runs import only_policy

EXIT_STATUS: dict[Status, int] = {"pass": 0, "fail": 1, "inconclusive": 3}
_WORST_FIRST: list[Status] = ["fail", "inconclusive"]


@dataclass(frozen=True)
class Gate:
    result: Result
    outcomes: list[Outcome]

    @property
    def status(self) -> Status:
        statuses = {outcome.status for outcome in self.outcomes}
        return next((status for status in _WORST_FIRST if status in statuses), "pass")

    def enforce(self) -> None:
        """Raise AssertionError or InconclusiveError unless everything passed."""
        __tracebackhide__ = True
        enforce(self.status, str(self))

    def __str__(self) -> str:
        lines = []
        for each in self.outcomes:
            label = f"{each.status.upper():<13}"
            lines.append(wrap(f"{each.policy}: {each.claim}: {each.detail}", label, " " * 13))
            lines += [f"{' ' * 13}Replay: {printable(each.replay)}"] if each.replay else []
        counts = Counter(outcome.status for outcome in self.outcomes)
        totals = ", ".join(f"{counts[status]} {status}" for status in EXIT_STATUS)
        return "\n".join([*lines, "", wrap(f"{self.result.scenario.name}: {totals}")])

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, "outcomes": [asdict(each) for each in self.outcomes]}

    def to_junit(self) -> str:
        """An inconclusive claim is an error, not a skip, so that a dashboard isn't green."""
        name = printable(self.result.scenario.name)
        counts = Counter(outcome.status for outcome in self.outcomes)
        totals = {
            "tests": str(len(self.outcomes)),
            "failures": str(counts["fail"]),
            "errors": str(counts["inconclusive"]),
        }
        suites = ElementTree.Element("testsuites", totals, name="simlab")
        suite = ElementTree.SubElement(suites, "testsuite", totals, name=name)
        for each in self.outcomes:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"{name}.{each.policy}", name=each.claim
            )
            if each.status != "pass":
                tag = "failure" if each.status == "fail" else "error"
                problem = ElementTree.SubElement(
                    case, tag, type=each.status, message=printable(each.detail)
                )
                problem.text = printable(each.replay or "")
        ElementTree.indent(suites)
        return ElementTree.tostring(suites, encoding="unicode") + "\n"


def _outcomes(result: Result, policy: str) -> Iterator[Outcome]:
    expected = result.scenario.spec.expect.get(policy, ExpectSpec())
    broken = result[policy].violations
    for invariant in dict.fromkeys([*expected.breaks, *expected.holds, *broken]):
        yield judge_invariant(result, policy, invariant, must_break=invariant in expected.breaks)
    if not broken:
        yield Outcome(policy, "breaks no invariant", "pass", "none was broken")
    for metric, bounds in expected.bounds().items():
        yield judge_bounds(result, policy, metric, bounds)
    for other in expected.cheaper_than:
        yield judge_cheaper(result, policy, other)


def check(scenario: Source, policy: str | None = None, **options: Any) -> Gate:
    """Run a scenario, with the options of `simlab.run`, and judge its `expect` block.

    A broken invariant fails the gate unless the policy lists it under `breaks`. With `policy`,
    only that one is judged.
    """
    loaded = load(scenario)
    judged = loaded.policies if policy is None else [only_policy(loaded, policy)]
    result = run(loaded, **options)
    return Gate(result, [each for name in judged for each in _outcomes(result, name)])
