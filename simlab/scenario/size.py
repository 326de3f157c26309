"""How many tasks a scenario has, and the limits on its size."""

import math
from collections.abc import Container

from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.workload import MAX_RUNS

DEFAULT_TASKS = 10_000
MAX_POLICIES = 200
MAX_CLASSES = 1000


def size_of(spec: ScenarioSpec, listed_tasks: int, unsure: Container[KeyPath]) -> tuple[int, int]:
    """The number of tasks, and of independent units: tasks again, or replications."""
    workload, arrivals = spec.workload, spec.workload.arrivals
    if arrivals is None:
        tasks = units = workload.tasks or listed_tasks or DEFAULT_TASKS
    elif spec.trials > 1:
        raise SettingError(("trials",), "with `arrivals`, raise `arrivals.replications` instead")
    elif ("workload", "arrivals", "replications") in unsure:
        raise SettingError(("workload", "arrivals", "replications"), "can't be `between`")
    else:
        units = arrivals.replications
        each = len(arrivals.times or ()) or listed_tasks
        tasks = math.ceil((workload.tasks or units * each or DEFAULT_TASKS) / units) * units
    _refuse_too_much_work(spec, tasks)
    return tasks, units


def _refuse_too_much_work(spec: ScenarioSpec, tasks: int) -> None:
    if len(spec.policies) > MAX_POLICIES:
        raise SettingError(("policies",), f"more than the limit of {MAX_POLICIES} policies")
    if len(spec.workload.classes) + len(spec.workload.roles) > MAX_CLASSES:
        raise SettingError(("workload", "classes"), f"more than the limit of {MAX_CLASSES:,}")
    runs = tasks * spec.trials * len(spec.policies)
    if runs > MAX_RUNS:
        raise SettingError(
            ("workload", "tasks"),
            f"tasks x trials x policies is {runs:,} runs; the limit is {MAX_RUNS:,}",
        )
