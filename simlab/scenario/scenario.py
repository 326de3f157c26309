"""A scenario that has been read, resolved and checked."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from simlab.plan.plan import Plan
from simlab.scenario import overrides
from simlab.scenario.arrival_times import with_arrival_times
from simlab.scenario.document import Data, Document, Origin, as_flow, plain
from simlab.scenario.errors import ScenarioError, SettingError, unknown
from simlab.scenario.fit_errors import FitErrors
from simlab.scenario.idle import refuse_idle
from simlab.scenario.includes import open_scenario, with_includes
from simlab.scenario.planning.names import Names
from simlab.scenario.planning.plans import build_plans, oracle_of
from simlab.scenario.planning.workload import Given, build_listed
from simlab.scenario.prices import with_prices
from simlab.scenario.prompts import Classifier, classifier_for
from simlab.scenario.schema.root import FORMAT_VERSION, validate
from simlab.scenario.size import size_of
from simlab.scenario.task_list import split_off_task_list
from simlab.scenario.unsure import DRAWS, at_draw, find_unsure, substitute
from simlab.scenario.unused_models import without_models_but


class Scenario:
    """Build one with `simlab.load`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._plans: dict[tuple[int, bool], dict[str, Plan]] = {}
        self.folder = document.origin(()).folder.resolve()
        try:
            data = with_arrival_times(with_prices(document.data), document)
            self.data, self.task_rows = split_off_task_list(data, document)
            self.unsure = find_unsure(self.data)
            self.spec = validate(substitute(self.data, self.unsure))
            self.fit_errors = FitErrors(self.spec.uncertainty or {}, self.data, self.seed)
            self.tasks, self.units = size_of(self.spec, len(self.task_rows), self.unsure)
            classifier = self._classifier()
            listed = build_listed(self.task_rows, Names(self.spec), classifier)
            varying = [*self.unsure, *self.fit_errors.errors]
            self.given = Given(self.tasks, listed, classifier, varying, self.folder)
        except SettingError as problem:
            raise document.error(problem) from None
        self.draws = DRAWS if self.unsure else 1
        self._plans_at(0)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def seed(self) -> int:
        return self.spec.seed

    @property
    def trials(self) -> int:
        return self.spec.trials

    @property
    def policies(self) -> list[str]:
        return list(self.spec.policies)

    @property
    def shares_capacity(self) -> bool:
        return self.spec.workload.arrivals is not None

    @property
    def oracles(self) -> dict[str, str]:
        """For each policy with a router, the name of its twin with a perfect one."""
        twins = {policy: oracle_of(policy) for policy in self.policies}
        return {policy: twin for policy, twin in twins.items() if twin in self._plans_at(0)}

    @property
    def is_probed(self) -> bool:
        """Whether intervals include the spread between parameter draws."""
        return bool(self.unsure or self.fit_errors.errors)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings made since it was read."""
        return dict(self._document.changes)

    def is_agent(self, policy: str) -> bool:
        return policy in self.spec.policies and self.spec.policies[policy].agent is not None

    def plans(self, policy: str) -> list[Plan]:
        """One for each parameter draw."""
        return [self.plan_at(policy, draw) for draw in range(self.draws)]

    def plan(self, policy: str, task: int = 0) -> Plan:
        return self.plan_at(policy, self.draw_of(task))

    def draw_of(self, task: Any) -> Any:
        """Of a task or an array of them. Tasks, or whole replications, take the draws in turn."""
        return task // (self.tasks // self.units) % self.draws

    def plan_at(self, policy: str, draw: int) -> Plan:
        if policy not in self._plans_at(draw):
            raise ScenarioError(unknown("policy", policy, self.policies))
        return self._plans_at(draw)[policy]

    def probe_plan(self, policy: str, draw: int) -> Plan:
        """With a fit's errors too. The main runs leave them out, and so match the log."""
        return self._plans_at(draw, bool(self.fit_errors.errors))[policy]

    def command(self, verb: str, *arguments: str) -> str | None:
        """A shell command on this very scenario, or None if it didn't come from a file."""
        if self._document.opened_as is None:
            return None
        words = ["simlab", verb, self._document.opened_as, *arguments]
        for key, value in self._document.changes:
            words += ["--set", f"{key}={as_flow(value)}"]
        return shlex.join(words)

    def narrowed(self, policies: list[str], task: int | None = None) -> Scenario:
        """The same runs of these policies, or of one task under them, and nothing else."""
        data = {key: value for key, value in self.data.items() if key != "expect"}
        data["policies"] = {policy: data["policies"][policy] for policy in policies}
        if rows := self.task_rows:
            kept = rows if task is None or self.shares_capacity else [rows[task % len(rows)]]
            data["workload"] = data["workload"] | {"task_list": kept}
        return Scenario(replace(self._document, data=data))

    def with_settings(self, settings: Mapping[str, Any]) -> Scenario:
        """A changed copy. Keys are dotted paths, as for `--set`."""
        return Scenario(overrides.with_settings(self._document, settings)) if settings else self

    def to_dict(self) -> Data:
        """The scenario with its includes, prices and task list written in; `load` accepts it."""
        data: Data = {"format_version": FORMAT_VERSION} | plain(self.data)
        if self.task_rows:
            data["workload"]["task_list"] = plain(self.task_rows)
        return data

    def __repr__(self) -> str:
        return f"<Scenario {self.name}: {self.tasks:,} tasks, policies {', '.join(self.policies)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Scenario, (Document(self.to_dict(), {(): Origin(self.name, None, self.folder)}),)

    def _plans_at(self, draw: int, with_errors: bool = False) -> dict[str, Plan]:
        if (draw, with_errors) not in self._plans:
            units = self.units if self.shares_capacity else DRAWS
            drawn = at_draw(self.unsure, self.seed, units, draw)
            data = self.data
            if with_errors:
                data = self._without_unused_models
                drawn = {
                    path: setting
                    for path, setting in self.fit_errors.at_draw(draw, drawn).items()
                    if path[0] != "models" or path[1] in data["models"]
                }
            try:
                spec = validate(substitute(data, drawn)) if drawn else self.spec
                self._plans[draw, with_errors] = build_plans(spec, self.given)
            except SettingError as problem:
                raise self._document.error(problem) from None
        return self._plans[draw, with_errors]

    @cached_property
    def _without_unused_models(self) -> Data:
        """A fit may hold dozens, and each would be planned again for every draw."""
        if any(map(self.is_agent, self.policies)):
            return self.data
        used = {route.model.name for name in self.policies for route in self.plan(name).routes_used}
        return without_models_but(used, self.data)

    def _classifier(self) -> Classifier:
        try:
            return classifier_for((self.data.get("workload") or {}).get("prompt_rules"))
        except SettingError as problem:
            raise SettingError(("workload", "prompt_rules", *problem.path), str(problem)) from None


Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario


def load(
    source: Source,
    settings: Mapping[str, Any] | None = None,
    *,
    tasks: int | str | None = None,
    trials: int | str | None = None,
    seed: int | None = None,
) -> Scenario:
    """Read a file, a bundled scenario by name, or a mapping with the same keys.

    `settings` changes values by dotted key. Bad input raises `ScenarioError`.
    """
    sizes = {"workload.tasks": tasks, "trials": trials, "seed": seed}
    changes = dict(settings or {}) | {key: size for key, size in sizes.items() if size is not None}
    if isinstance(source, Scenario):
        if not changes:
            return source
        document = replace(source._document, own=frozenset())
        return _checked(overrides.with_settings(document, changes))
    if isinstance(source, Mapping):
        document = Document({}, {(): Origin("scenario")})
        try:
            document.data = plain(source)
        except SettingError as problem:
            raise document.error(problem) from None
        document = with_includes(document, [])
    else:
        document = replace(open_scenario(os.fspath(source)), opened_as=os.fspath(source))
    scenario = _checked(overrides.with_settings(document, changes))
    scenario.plans(scenario.policies[0])  # Any draw of the unsure settings may be a bad one.
    return scenario


def _checked(document: Document) -> Scenario:
    """Only for what a user loads: a study's variants leave settings idle on purpose."""
    scenario = Scenario(document)
    plans = {policy: scenario.plan(policy) for policy in scenario.policies}
    try:
        refuse_idle(scenario.spec, plans, scenario.task_rows, document)
    except SettingError as problem:
        raise document.error(problem) from None
    return scenario
