"""Task classes and listed tasks."""

import math
from itertools import accumulate

from simlab.plan.workload import ListedTask, TaskClass, Workload
from simlab.scenario.document import Data
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.names import Names
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.workload import ToolUseSpec

_ROUNDING_IN_SHARES = 0.011  # Three times 33% is meant as the whole.


def build_listed(rows: list[Data], names: Names) -> list[ListedTask]:
    path = ("workload", "task_list")
    indexes = {
        name: names.class_index(name, path) for name in {r["class"] for r in rows if "class" in r}
    }
    for number, row in enumerate(rows, start=1):
        if "class" not in row and len(names.classes) > 1:
            raise SettingError(path, f"task {row.get('id', number)} has no class")
    return [
        ListedTask(
            task_class=indexes.get(row.get("class"), 0),
            difficulty=row.get("difficulty"),
            tool_calls=row.get("tool_calls"),
            prompt_tokens=row.get("prompt_tokens"),
        )
        for row in rows
    ]


def build_workload(
    spec: ScenarioSpec, names: Names, listed: list[ListedTask], unsure: list[KeyPath]
) -> Workload:
    path = ("workload", "classes")
    given = [each.share for each in names.classes.values()]
    if any(at[:2] == path and at[3:] == ("share",) for at in unsure):
        cumulative_shares = _cumulative(given, path, tolerance=math.inf)
    else:
        cumulative_shares = _cumulative(given, path, _ROUNDING_IN_SHARES)
    classes = []
    for index, (name, each) in enumerate(names.classes.items()):
        prompt = each.prompt_tokens
        if not listed and each.shared_prefix_tokens > prompt.median:
            raise SettingError(
                (*path, name, "shared_prefix_tokens"),
                f"is part of the prompt, so it can't exceed `prompt_tokens` ({prompt.median:g})",
            )
        tools, tool_shares = _tool_use(each.tools, spec, names, (*path, name, "tools"))
        classes.append(
            TaskClass(
                name=name,
                index=index,
                cumulative_share=cumulative_shares[index],
                difficulty=each.difficulty,
                tool_calls=each.tool_calls,
                prompt_tokens=prompt,
                shared_prefix_tokens=each.shared_prefix_tokens,
                tools=tools,
                cumulative_tool_shares=tool_shares if len(tools) > 1 else None,
            )
        )
    task, model = spec.workload.correlation.task, spec.workload.correlation.model_share
    return Workload(
        classes=classes,
        listed=listed,
        task_weight=math.sqrt(task),
        model_weight=math.sqrt(model),
        attempt_weight=math.sqrt(max(0.0, 1 - task - model)),
        clustering=spec.workload.clustering,
    )


def _cumulative(given: list[float | None], path: KeyPath, tolerance: float) -> list[float]:
    stated = sum(share for share in given if share is not None)
    left_out = given.count(None)
    total = max(stated, 1.0) if left_out else stated
    if abs(total - 1) > tolerance or total == 0:
        raise SettingError(path, f"the shares add up to {stated:.1%}, not 100%")
    shares = [(total - stated) / left_out if share is None else share for share in given]
    return [running / total for running in accumulate(shares)]


def _tool_use(
    use: ToolUseSpec | None, spec: ScenarioSpec, names: Names, path: KeyPath
) -> tuple[list[int], list[float] | None]:
    if use is not None and use.in_turn:
        return [names.tool_index(name, path) for name in use.in_turn], None
    if use is not None and use.shares:
        tools = [names.tool_index(name, (*path, name)) for name in use.shares]
        return tools, _cumulative(list(use.shares.values()), path, _ROUNDING_IN_SHARES)
    # A tool that holds missing evidence is asked for that alone, so denying it costs no more.
    special = {fault.found_by.casefold() for fault in spec.faults if fault.found_by}
    everyday = [index for index, name in enumerate(names.tools) if name.casefold() not in special]
    tools = everyday or list(range(len(names.tools)))
    return tools, _cumulative([None] * len(tools), path, _ROUNDING_IN_SHARES)
