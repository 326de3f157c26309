"""Search for faults that break an invariant, and shrink them to the fewest that do."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

from simlab.engine.trace import Address
from simlab.replaying import Run, run_at
from simlab.report.advice import usual_fix
from simlab.report.formats import plural, printable, verbatim, wrap
from simlab.scenario.document import Data, as_flow
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.schema.expect import INVARIANTS
from simlab.scenario.schema.values import one_or_many
from simlab.testing import strategies
from simlab.testing.single_runs import OwnInvariant, known_names, only_policy, violations

DEFAULT_EXAMPLES = 1000
MAX_EXAMPLES = 10_000_000
_MOST_FAULTS = 6
_TASKS_SCANNED = 20

Case = tuple[list[Data], int]  # Faults, and a task.


@dataclass(frozen=True)
class Finding:
    invariant: str
    evidence: str
    faults: list[Data]
    run: Run = field(repr=False)

    @property
    def policy(self) -> str:
        return self.run.address.policy

    @property
    def fix(self) -> str | None:
        return usual_fix(self.invariant, self.run)

    def __str__(self) -> str:
        lines = [
            wrap(f"{self.policy} breaks {self.invariant} with {plural(len(self.faults), 'fault')}"),
            *(f"  - {printable(as_flow(fault))}" for fault in self.faults),
            wrap(f"Evidence: {self.evidence}", "  ", "    "),
            *([wrap(f"Usual fix: {self.fix}", "  ", "    ")] if self.fix else []),
            f"  Replay: {printable(self.run.replay_command)}",
            *([verbatim(self.run.detail)] if self.invariant in ("no_crash", "terminates") else []),
        ]
        return "\n".join(lines).rstrip()

    def to_dict(self) -> dict[str, Any]:
        names = ("policy", "invariant", "evidence", "faults", "fix")
        return {name: getattr(self, name) for name in names} | {"replay": self.run.replay_command}


@dataclass(frozen=True)
class FuzzReport:
    findings: list[Finding]
    examples: int
    """Tried on each policy, not counting those run while shrinking."""
    not_exercised: dict[str, list[str]]
    without_promises: list[str]
    allowed: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = []
        for policy in self.not_exercised:
            broken = [finding.invariant for finding in self.findings if finding.policy == policy]
            text = f"{policy}: {plural(self.examples, 'example')}, "
            text += f"broke {', '.join(broken)}." if broken else "no invariant broken."
            if self.not_exercised[policy]:
                text += f" Never exercised: {', '.join(self.not_exercised[policy])}."
            lines.append(wrap(text, "", "  "))
        if self.allowed:
            lines.append(wrap(f"Allowed to break: {', '.join(self.allowed)}."))
        if self.without_promises:
            names = ", ".join(self.without_promises)
            lines.append(
                wrap(f"To judge budgets, deadlines and progress, give {names} `promises`.")
            )
        return "\n\n".join([*map(str, self.findings), "\n".join(lines)])

    def to_dict(self) -> dict[str, Any]:
        findings = [finding.to_dict() for finding in self.findings]
        return {
            "findings": findings,
            "examples": self.examples,
            "not_exercised": self.not_exercised,
            "allowed": self.allowed,
        }


class _Search:
    """Each round tries the policies on the same faults, and shrinks the first new failure."""

    def __init__(
        self,
        scenario: Scenario,
        policies: list[str],
        judge: Callable[[Run], dict[str, str]],
        on_example: Callable[[int], None],
    ) -> None:
        self.examples = 0
        self.exercised: dict[str, set[str]] = {policy: set() for policy in policies}
        self.findings: dict[tuple[str, str], Finding] = {}
        self._scenario = scenario
        self._policies = policies
        self._judge = judge
        self._on_example = on_example
        self._horizons = {policy: _nearer_horizon(scenario, policy) for policy in policies}
        self._searched = scenario.narrowed(policies).with_settings(
            {key: value for each in self._horizons.values() for key, value in each.items()}
        )
        self._target: tuple[str, str] | None = None

    def find_one(
        self, cases: st.SearchStrategy[Case], examples: int, generator: random.Random
    ) -> bool:
        self._target = None
        settings = hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            verbosity=hypothesis.Verbosity.quiet,
        )
        try:
            faults, task = hypothesis.find(cases, self._breaks, settings=settings, random=generator)
        except NoSuchExample:
            return False
        except Flaky:
            raise self._unrepeatable() from None
        # Hypothesis has a budget for shrinking, and may leave a fault that isn't needed.
        for position in reversed(range(len(faults))):
            fewer = faults[:position] + faults[position + 1 :]
            faults = fewer if self._breaks((fewer, task)) else faults
        self._keep(faults, task)
        return True

    def try_alone(self, fault: Data) -> None:
        task = self._first_to_call.get(fault.get("tool", ""), 0)
        for target in self._new_failures(([fault], task)):
            self._target = target
            self._keep([] if self._breaks(([], task)) else [fault], task)

    @cached_property
    def _first_to_call(self) -> dict[str, int]:
        """A task for each tool, since a fault on a tool that isn't called shows nothing."""
        tasks: dict[str, int] = {}
        for task in range(_TASKS_SCANNED):
            run = run_at(self._scenario_for(([], task)), Address(self._policies[0], task))
            tasks = {span.name: task for span in run.spans_of("tool")} | tasks
            if tasks.keys() >= self._scenario.spec.tools.keys():
                break
        return tasks

    def _keep(self, faults: list[Data], task: int) -> None:
        assert self._target is not None
        policy, invariant = self._target
        address, scenario = Address(policy, task), self._scenario.with_settings({"faults": faults})
        run = run_at(scenario.with_settings(self._horizons[policy]), address)
        if self._horizons[policy] and run.stop_reason != "runaway":
            run = run_at(scenario, address)  # The same run, with a shorter replay command.
        if invariant not in (broken := self._judge(run)):
            raise self._unrepeatable()
        self.findings[self._target] = Finding(invariant, broken[invariant], faults, run)

    def _unrepeatable(self) -> ScenarioError:
        assert self._target is not None
        policy, invariant = self._target
        return ScenarioError(
            f"{policy} broke {invariant} in one run, and not in the same run again. If your agent"
            " keeps state between runs, clear that with the policy's `reset: module:function`"
        )

    def _breaks(self, case: Case) -> bool:
        """Anything new, until there is a target; from then on, only that."""
        if self._target is None:
            self._target = next(self._new_failures(case), None)
            return self._target is not None
        policy, invariant = self._target
        return invariant in self._judge(run_at(self._scenario_for(case), Address(policy, case[1])))

    def _new_failures(self, case: Case) -> Iterator[tuple[str, str]]:
        self.examples += 1
        self._on_example(self.examples)
        scenario = self._scenario_for(case)
        for policy in self._policies:
            run = run_at(scenario, Address(policy, case[1]))
            self.exercised[policy] |= run.exercised
            for invariant in self._judge(run):
                if (policy, invariant) not in self.findings:
                    yield policy, invariant

    def _scenario_for(self, case: Case) -> Scenario:
        faults, task = case
        base = self._searched
        base = base.narrowed(self._policies, task) if base.task_rows else base
        return base.with_settings({"faults": faults})


def _cases(scenario: Scenario, kinds: Sequence[str] | None) -> st.SearchStrategy[Case]:
    schedules = strategies.fault_schedules(scenario, kinds, _MOST_FAULTS)
    if own := one_or_many(scenario.to_dict().get("faults")):
        keep_or_drop = st.tuples(*(st.sampled_from([[], [fault]]) for fault in own))
        kept = keep_or_drop.map(lambda lists: [fault for listed in lists for fault in listed])
        schedules = st.builds(list.__add__, kept, schedules)
    return st.tuples(schedules, st.integers(0, max(scenario.tasks, 1000) - 1))


def _nearer_horizon(scenario: Scenario, name: str) -> dict[str, int]:
    """An SDK takes minutes over one endless conversation, and a search meets hundreds."""
    policy = scenario.spec.policies[name]
    if policy.agent is None or "requests" in policy.horizon.model_fields_set:
        return {}
    steps = policy.promises.steps
    return {f"policies.{name}.horizon.requests": 200 if steps == math.inf else 3 * int(steps)}


def fuzz(
    scenario: Source,
    policy: str | None = None,
    *,
    examples: int = DEFAULT_EXAMPLES,
    seed: int | None = None,
    kinds: Sequence[str] | None = None,
    invariants: Sequence[OwnInvariant] = (),
    allow: str | Sequence[str] = (),
    fail_fast: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> FuzzReport:
    """Try `examples` fault schedules on one policy or on each, and shrink every kind of failure.

    Schedules mix the scenario's own faults with new ones of `kinds`. `seed` steers the search.
    `allow` names built-in invariants that may break.
    """
    if not 1 <= examples <= MAX_EXAMPLES:
        raise ScenarioError(f"examples: expected 1 to {MAX_EXAMPLES:,}, not {examples}")
    loaded = load(scenario)
    policies = loaded.policies if policy is None else [only_policy(loaded, policy)]
    if loaded.shares_capacity:  # A search can't afford a whole replication for each example.
        loaded = loaded.with_settings({"workload.arrivals": "off"})
    cases = _cases(loaded, kinds)
    allowed = known_names("invariant", allow, INVARIANTS)
    judge = partial(violations, own=invariants, allowed=allowed)
    search = _Search(loaded, policies, judge, lambda done: on_progress(done, examples))
    generator = random.Random(loaded.seed if seed is None else seed)
    # The plainest explanations come first: each fault alone, on up to a third of the examples.
    alone = strategies.single_faults(loaded, kinds)
    for fault in sorted(generator.sample(alone, min(len(alone), examples // 3)), key=alone.index):
        search.try_alone(fault)
        if fail_fast and search.findings:
            break
    while search.examples < examples and not (fail_fast and search.findings):
        if not search.find_one(cases, examples - search.examples, generator):
            break
    return FuzzReport(
        findings=list(search.findings.values())[: 1 if fail_fast else None],
        examples=search.examples,
        not_exercised={
            name: [invariant for invariant in INVARIANTS if invariant not in exercised]
            for name, exercised in search.exercised.items()
        },
        without_promises=[
            name for name in policies if not loaded.spec.policies[name].promises.model_fields_set
        ],
        allowed=allowed,
    )


def assert_holds(scenario: Source, policy: str | None = None, **options: Any) -> FuzzReport:
    """`fuzz`, failing with the report if it finds anything."""
    __tracebackhide__ = True
    report = fuzz(scenario, policy, **options)
    if report.findings:
        raise AssertionError(str(report))
    return report
