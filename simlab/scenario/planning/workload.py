"""Task classes and listed tasks."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from simlab.plan.workload import (
    COMPLEXITIES,
    LEVELS,
    Arrivals,
    Decomposition,
    ListedTask,
    Needs,
    Spawn,
    TaskClass,
    Traits,
    Workload,
)
from simlab.scenario.document import Data
from simlab.scenario.errors import KeyPath, SettingError, find_name
from simlab.scenario.planning.names import Names
from simlab.scenario.prompts import Classifier
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.workload import ArrivalsSpec, ClassSpec, SpawnSpec, ToolUseSpec
from simlab.scenario.unsure import stable_key

_ROUNDING_IN_SHARES = 0.011  # Three times 33% is meant as the whole.


@dataclass(frozen=True)
class Given:
    """What is the same under every parameter draw."""

    tasks: int
    listed: list[ListedTask]
    classifier: Classifier
    unsure: list[KeyPath]
    folder: Path


def _traits(
    index: int, spec: ClassSpec, row: Data, classifier: Classifier, path: KeyPath
) -> Traits:
    """What a listed task says of itself comes first, then its own prompt, then its class."""
    prompt = row.get("prompt") or (spec.prompt if isinstance(spec.prompt, str) else "")
    read = classifier(prompt) if prompt else None
    topics = {find_name("topic", name, classifier.topics, path) for name in spec.topics}
    topics |= set(read.topics if read else ())
    by_text = read.complexity.lower() if read else None
    complexity = (
        row.get("complexity") or ("prompt" in row and by_text) or spec.complexity or by_text
    )
    risk = row.get("risk") or ("prompt" in row and topics and "high") or spec.risk
    return Traits(
        task_class=index,
        verifiability=LEVELS.index(row.get("verifiability", spec.verifiability)),
        ambiguity=LEVELS.index(row.get("ambiguity", spec.ambiguity)),
        risk=LEVELS.index(risk or ("high" if topics else "low")),
        complexity=COMPLEXITIES.index(complexity or "medium"),
        topics=topic_bits(topics, classifier),
        prompt=prompt,
    )


def topic_bits(topics: Collection[str], classifier: Classifier) -> int:
    return sum(1 << bit for bit, name in enumerate(classifier.topics) if name in topics)


def build_listed(rows: list[Data], names: Names, classifier: Classifier) -> list[ListedTask]:
    path = ("workload", "task_list")
    classes = list(names.root_classes)
    meant = {
        name: find_name("class", name, classes, path)
        for name in {r["class"] for r in rows if "class" in r}
    }
    listed = []
    for number, row in enumerate(rows, start=1):
        if "class" not in row and len(classes) > 1:
            raise SettingError(path, f"task {row.get('id', number)} has no class")
        name = meant.get(row.get("class"), classes[0])
        traits = _traits(classes.index(name), names.classes[name], row, classifier, path)
        listed.append(
            ListedTask(traits, *map(row.get, ("difficulty", "tool_calls", "prompt_tokens")))
        )
    return listed


def _spawns(specs: list[SpawnSpec], names: Names, path: KeyPath) -> list[Spawn]:
    return [
        Spawn(
            role=names.role_index(spec.role, (*path, position, "role")),
            key=stable_key(path[-2:], position, spec.role),
            count=spec.count,
            needs=Needs[spec.needs.upper()],
            notices=spec.notices,
            correlation=spec.correlation,
            helps=spec.helps,
            hurts=spec.hurts,
        )
        for position, spec in enumerate(specs)
    ]


def _decomposition(spec: ClassSpec, names: Names, path: KeyPath) -> Decomposition | None:
    split = spec.decomposition
    if split is None:
        return None
    spawns = _spawns(split.spawns, names, (*path, "decomposition", "spawns"))
    return Decomposition(spawns, split.difficulty_change, split.tool_calls)


def _arrivals(spec: ArrivalsSpec | None, tasks: int) -> Arrivals | None:
    if spec is None:
        return None
    each, times = tasks // spec.replications, sorted(spec.times or [])
    if times and each > len(times):
        raise SettingError(
            ("workload", "tasks"),
            f"{each:,} tasks a replication, but only {len(times):,} arrival times",
        )
    offsets = [(time - times[0]) / spec.speedup for time in times[:each]]
    return Arrivals(each, spec.rate or 0.0, spec.workers or 0, offsets)


def build_workload(spec: ScenarioSpec, names: Names, given: Given) -> Workload:
    path = ("workload", "classes")
    listed, unsure = given.listed, given.unsure
    shares = [each.share for each in names.root_classes.values()]
    if any(at[:2] == path and at[3:] == ("share",) for at in unsure):
        cumulative_shares = _cumulative(shares, path, tolerance=math.inf)
    else:
        cumulative_shares = _cumulative(shares, path, _ROUNDING_IN_SHARES)
    classes = []
    for index, (name, each) in enumerate(names.classes.items()):
        prompt = each.prompt_tokens
        at = ("workload", "roles" if name in names.roles else "classes", name)
        if not listed and each.shared_prefix_tokens > prompt.median:
            raise SettingError(
                (*at, "shared_prefix_tokens"),
                f"is part of the prompt, so it can't exceed `prompt_tokens` ({prompt.median:g})",
            )
        tools, tool_shares = _tool_use(each.tools, spec, names, (*at, "tools"))
        classes.append(
            TaskClass(
                name=name,
                index=index,
                traits=_traits(index, each, {}, given.classifier, (*at, "topics")),
                cumulative_share=0.0 if name in names.roles else cumulative_shares[index],
                difficulty=each.difficulty,
                tool_calls=each.tool_calls,
                prompt_tokens=prompt,
                shared_prefix_tokens=each.shared_prefix_tokens,
                tools=tools,
                cumulative_tool_shares=tool_shares if len(tools) > 1 else None,
                first_step_weight=each.step_weights.first,
                answer_weight=each.step_weights.answer,
                is_preference=each.preference,
                escape_cost=each.escape_cost,
                spawns=_spawns(each.spawns, names, (*at, "spawns")),
                decomposition=_decomposition(each, names, at),
            )
        )
    is_only_clustering = spec.workload.model_fields_set & {
        "clustering",
        "trajectory_clustering",
    } == {"clustering"}
    return Workload(
        classes=classes,
        listed=listed,
        size_correlation=spec.workload.correlation.size,
        clustering=spec.workload.clustering,
        trajectory_clustering=spec.workload.clustering
        if is_only_clustering
        else spec.workload.trajectory_clustering,
        arrivals=_arrivals(spec.workload.arrivals, given.tasks),
        fleet_budget=spec.workload.fleet_budget,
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
