"""`optimize`: search, then confirm."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from simlab.analysis.blind_spots import escapes_are_unmeasured
from simlab.analysis.intervals import Floats
from simlab.engine.simulate import OnProgress
from simlab.result import run
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.schema.workload import MAX_RUNS
from simlab.study.arguments import read_count, read_policy
from simlab.study.search import confirmation, racing
from simlab.study.search.default_space import derive_space, usable_routes
from simlab.study.search.evidence import Evidence
from simlab.study.search.frontier import CLOSE_CALL, describe, measure_frontier
from simlab.study.search.goal import Goal
from simlab.study.search.optimized import Optimization
from simlab.study.search.simulator import CALLS, Simulator, plan_policies
from simlab.study.search.space import FIRST, Space, SpaceSource, read_space
from simlab.study.search.strata import Pool

_PILOT_RUNS = 300
_FEWEST_RUNS = 1000
_FEWEST_A_POINT = 100
_DEFAULT_RUNS = (20_000, 600_000)
# By default a search does about the same work on any scenario, counted in model calls.
_WORK = 5_500_000
_WORK_A_RUN = 4
_WORK_ON_SIMPY = 4
# Shares of the search's runs.
_OVERTIME = 2
_POOL = 1 / 5
_A_POINT_ON_THE_FRONTIER = 1 / 200
_A_CONFIRMED_POLICY = 1 / 10


def optimize(
    source: Source,
    settings: Mapping[str, Any] | None = None,
    *,
    space: SpaceSource | None = None,
    policy: str | None = None,
    min_success: float | str | None = None,
    max_escapes: float | str | None = None,
    max_p95: float | str | None = None,
    runs: int | str | None = None,
    tasks: int | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Optimization:
    """Find the lowest cost per success that meets the constraints, starting from `policy`.

    Without `min_success`, the winner must succeed as often as that policy, by default the first.
    `space` maps policy keys to their choices. `runs` is the search's budget, and `tasks` the size
    of the confirmation.
    """
    scenario, goal = load(source, settings, seed=seed), Goal.of(min_success, max_escapes, max_p95)
    first = _first_policy(scenario, policy)
    budget = read_count("runs", runs, _FEWEST_RUNS, MAX_RUNS // 2)
    confirming = read_count("tasks", tasks, 2, MAX_RUNS // 2)
    if goal.max_escapes is not None and escapes_are_unmeasured(scenario):
        raise ScenarioError(
            "max-escapes: the fitted log couldn't tell wrong answers that passed;"
            " give `verifier.false_accept`"
        )
    given = None if space is None else read_space(space, scenario, first)
    alone, base = scenario.narrowed([first]), Space(scenario, first, [])
    total = 0

    def report(done: int) -> None:
        if on_progress is not None and total:
            on_progress(done, max(done, total))

    with closing(Simulator(alone, workers, cluster, report, goal.max_p95 is not None)) as simulator:
        count = max(1, _PILOT_RUNS // simulator.unit_size)
        scattered = np.random.default_rng(0).choice(_FEWEST_RUNS * count, count, replace=False)
        (pilot,) = simulator.run([(base.policy(FIRST), scattered)])
        budget = budget or _default_budget(alone, given or base, pilot)
        overtime = _OVERTIME * budget if runs is None else 0
        total = budget + 2 * (confirming or int(budget * _A_CONFIRMED_POLICY))
        pool = Pool(alone, base, int((budget + overtime) * _POOL))
        routes, notes = usable_routes(scenario, first, goal) if given is None else ([], [])
        searched = given or derive_space(scenario, first, routes, simulator, pool, pilot, budget)
        strata = pool.strata(searched.dimensions, alone.spec.policies[first].router is not None)
        evidence = Evidence(searched, strata, goal, simulator)
        finish = racing.search(evidence, budget - simulator.runs, overtime)

        winner = FIRST if searched.policy(finish.winner) == base.policy(FIRST) else finish.winner
        name = first if winner == FIRST else _unused_name(scenario)
        each = max(_FEWEST_A_POINT, int(budget * _A_POINT_ON_THE_FRONTIER))
        count = max(2, each // simulator.unit_size)
        fresh = np.random.default_rng(0).choice(pool.size + count, count, replace=False)
        named = {FIRST: first, winner: name}
        if finish.close_call is not None:
            named = {
                finish.close_call: CLOSE_CALL + describe(searched.changes(finish.close_call))
            } | named
        frontier = measure_frontier(evidence, named, fresh + pool.size)

    def report_confirmation(done: int, of: int) -> None:
        nonlocal total
        total = simulator.runs + of
        report(simulator.runs + done)

    # A search that ended early saw clear differences, which fewer tasks confirm.
    affordable = int(np.clip(simulator.runs, budget / 3, budget) * _A_CONFIRMED_POLICY)
    confirming = confirming or confirmation.size(alone, int(float(f"{affordable:.2g}")))
    winners = {} if winner == FIRST else {name: searched.policy(winner)}
    result = run(
        confirmation.scenario_for(alone, winners, confirming),
        workers=workers,
        cluster=cluster,
        on_progress=report_confirmation,
    )
    outcome = confirmation.outcome_of(result, name, first, goal, finish.seems_feasible)
    if outcome == "first_is_best":
        name, winner = first, FIRST
    return Optimization(
        scenario=scenario,
        outcome=outcome,
        first=first,
        name=name,
        policy=searched.policy(winner),
        constraints=confirmation.judge_constraints(result, name, first, goal),
        confirmation=result,
        frontier=frontier,
        space=searched,
        search_runs=simulator.runs,
        notes=notes,
    )


def _first_policy(scenario: Scenario, name: str | None) -> str:
    first = read_policy(scenario, name or scenario.policies[0])
    if scenario.is_agent(first):
        raise ScenarioError(
            f"the policy `{first}` is your own agent, whose routes and limits simlab can't change;"
            " start from a policy with a `route`, by naming it with --policy"
        )
    return first


def _default_budget(scenario: Scenario, space: Space, pilot: Floats) -> int:
    last_choices = tuple(len(dimension.choices) - 1 for dimension in space.dimensions)
    plans = plan_policies(scenario, [space.policy(FIRST), space.policy(last_choices)])
    work = float(pilot[..., CALLS].mean()) + _WORK_A_RUN
    work *= _WORK_ON_SIMPY if any(plan.is_concurrent for plan in plans) else 1
    return int(np.clip(float(f"{_WORK / work:.2g}"), *_DEFAULT_RUNS))


def _unused_name(scenario: Scenario) -> str:
    taken = {name.casefold() for name in scenario.policies}
    names = ("optimized", *(f"optimized_{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
