"""Size the real experiment that tells two policies apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from simlab.analysis.blind_spots import is_confounded
from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.analysis.intervals import ALPHA, critical_value
from simlab.engine.batches import indivisible_runs
from simlab.engine.simulate import OnProgress
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.units import read_share
from simlab.study.arguments import read_count, read_policy
from simlab.study.cells import Runner
from simlab.study.experiment_plan import ExperimentPlan
from simlab.study.pinning import pinned
from simlab.study.power import Pilot
from simlab.study.sizes import sized

METRICS = ("cost_per_success", "success_rate")
REASONABLE_TASKS = 100_000
_MORE_TRIALS = (2, 3, 5, 10)
_PILOT_TIMES_LARGER = 50  # Its noise then adds about a fifth to the experiment.
_FIRST_PILOT_RUNS, _MOST_PILOT_RUNS = 2000, 100_000  # For each policy.
_AGENT_SLOWNESS = 10
_FEWEST_PILOT_UNITS = 30


def plan_experiment(
    source: Source,
    policies: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    metric: str = "cost_per_success",
    power: float | str = 0.8,
    max_tasks: int | str | None = None,
    tasks: int | str | None = None,
    trials: int | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    margin: float | str = DEFAULT_MARGIN,
    on_progress: OnProgress | None = None,
) -> ExperimentPlan:
    """`policies` are by default the best two on `metric`. `tasks` fixes the simulated pilot's size.

    If `max_tasks` real tasks are too few, more trials of each are tried.
    """
    written = load(source, settings, trials=trials, seed=seed)
    runner = Runner(workers, cluster, margin, on_progress)
    chance = read_share("power", power)
    metric = metric.strip().lower().replace("-", "_")
    if metric not in METRICS:
        raise ScenarioError(unknown("metric", metric, METRICS))
    if not 0.5 <= chance <= 0.99 or runner.margin == 1:
        raise ScenarioError("expected a power of 50% to 99%, and a margin under 100%")
    limit = read_count("max tasks", max_tasks, 2) or REASONABLE_TASKS
    pilot_tasks = read_count("tasks", tasks, _FEWEST_PILOT_UNITS)

    scenario = pinned(written)
    names = _two_policies(scenario, policies, metric, runner)

    def plan_with(repeats: int) -> tuple[Pilot, ExperimentPlan]:
        pair = scenario.narrowed(names).with_settings({"trials": repeats})
        pilot = _pilot(pair, metric, chance, pilot_tasks, runner)
        return pilot, _plan(pair, pilot, metric, chance, limit)

    pilot, plan = plan_with(scenario.trials)
    if plan.outcome == "too_large" and max_tasks is not None and not scenario.shares_capacity:
        others = (plan_with(repeats) for repeats in _MORE_TRIALS if repeats > scenario.trials)
        in_vain = pilot, replace(plan, most_trials_tried=max(*_MORE_TRIALS, scenario.trials))
        pilot, plan = next((each for each in others if each[1].outcome == "sized"), in_vain)
    plan = replace(plan, is_confounded=is_confounded(written, *names))
    if plan.tasks is None or not written.is_probed:
        return plan
    probed = written.narrowed(names)
    probed = probed.with_settings(sized(probed, 2 if probed.shares_capacity else 500))
    shown, reversed_share = pilot.over_unsure_settings(
        runner.result(probed), plan.replications or plan.tasks
    )
    return replace(plan, power_if_unsure=shown, reversed_if_unsure=reversed_share)


def _two_policies(
    scenario: Scenario, named: Sequence[str] | None, metric: str, runner: Runner
) -> list[str]:
    if len(scenario.policies) < 2:
        raise ScenarioError("the scenario has one policy; add another to tell it from")
    if named is None and len(scenario.policies) == 2:
        return scenario.policies
    if named is None:
        result, sign = runner.result(scenario), -1 if metric == "success_rate" else 1
        values = {name: result[name][metric].value for name in scenario.policies}
        ranks = {name: math.inf if at is None else sign * at for name, at in values.items()}
        return sorted(ranks, key=ranks.__getitem__)[:2]
    names = [read_policy(scenario, name) for name in ([named] if isinstance(named, str) else named)]
    if len(names) != 2 or names[0] == names[1]:
        raise ScenarioError(f"name two different policies, of {', '.join(scenario.policies)}")
    return names


def _pilot(pair: Scenario, metric: str, power: float, tasks: int | None, runner: Runner) -> Pilot:
    """Unless `tasks` is given, it grows until it dwarfs the experiment or is too costly."""
    length = indivisible_runs(pair)
    work = length * pair.trials * (_AGENT_SLOWNESS if any(map(pair.is_agent, pair.policies)) else 1)
    count, most = (
        max(_FEWEST_PILOT_UNITS, runs // work if tasks is None else tasks // length)
        for runs in (_FIRST_PILOT_RUNS * pair.trials, _MOST_PILOT_RUNS)
    )
    count = min(count, most)
    while True:
        pilot = Pilot(runner.result(pair.with_settings(sized(pair, count))), metric)
        wanted = 4 * count
        if pilot.is_clear:
            wanted = _PILOT_TIMES_LARGER * pilot.units_by_formula(power, pilot.gap)
        if pilot.is_within_margin or min(wanted, most) <= 1.5 * count:
            return pilot
        count = min(wanted, most)


def _plan(pair: Scenario, pilot: Pilot, metric: str, power: float, limit: int) -> ExperimentPlan:
    length = indivisible_runs(pair)
    plan = ExperimentPlan(
        name=pair.name,
        outcome="equivalent" if pilot.is_within_margin else "unclear",
        policy=pilot.ahead,
        against=pilot.behind,
        metric=metric,
        difference=pilot.difference(),
        power=power,
        margin=pilot.margin,
        trials=pair.trials,
        max_tasks=limit,
        pilot_tasks=pilot.units * length,
    )
    if pilot.is_within_margin:
        return plan
    if not pilot.is_clear:
        at_best = pilot.gap + critical_value(ALPHA, pilot.units) * pilot.noise
        return replace(plan, at_least_tasks=pilot.units_by_formula(power, at_best) * length)
    count = pilot.units_needed(power)
    return replace(
        plan,
        outcome="sized" if count * length <= limit else "too_large",
        tasks=count * length,
        replications=count if pair.shares_capacity else None,
        runs=2 * count * pilot.runs_a_unit,
        cost_usd=pilot.spend(count),
    )
