"""The policies that a search may try: the first policy, with some of its keys given choices."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.scenario.document import Data, Document, Origin, as_flow, dotted, merge, plain
from simlab.scenario.errors import KeyPath, ScenarioError, SettingError, find_name
from simlab.scenario.planning.names import Names
from simlab.scenario.scenario import Scenario
from simlab.scenario.yaml_reader import read_document
from simlab.study.search.simulator import plan_policies

Pick = tuple[int, ...]
"""A policy of a space: for each dimension, the position of its choice."""
FIRST: Pick = ()
"""The first policy as it is written, which needn't be in the space."""

SpaceSource = str | os.PathLike[str] | Mapping[str, Any]
BY_CLASS = ("route", "by_class")
MAX_CHOICES = 5000
_SELECTORS = {"by_class", "by_complexity", "rules", "function"}


@dataclass(frozen=True)
class Dimension:
    path: tuple[str, ...]
    choices: list[Any]
    """None leaves the key as the first policy has it."""

    @property
    def task_class(self) -> str | None:
        """The class whose route this is."""
        return self.path[2] if self.path[:2] == BY_CLASS and len(self.path) > 2 else None


class Space:
    def __init__(self, scenario: Scenario, first: str, dimensions: list[Dimension]) -> None:
        data = scenario.to_dict()
        own = data["policies"][first] or {}
        self.first: Data = {key: value for key, value in own.items() if key != "description"}
        self.route = own.get("route") or (data.get("defaults") or {}).get("route")
        self.dimensions = sorted(dimensions, key=lambda each: len(each.path))  # Wholes, then parts.

    @property
    def size(self) -> int:
        return math.prod(len(dimension.choices) for dimension in self.dimensions)

    def changes(self, pick: Pick) -> dict[tuple[str, ...], Any]:
        chosen = zip(self.dimensions, pick, strict=False)
        return {each.path: each.choices[at] for each, at in chosen if each.choices[at] is not None}

    def policy(self, pick: Pick) -> Data:
        """As it would stand under `policies`, where `defaults` still apply."""
        changes = self.changes(pick)
        classes = [each.task_class for each in self.dimensions if each.task_class]
        default = _without_function(self.route)
        if pick != FIRST and classes and default is not self.route:
            choosing = {"by_class": {classes[0]: default}, "default": default}  # As a router needs.
            changes = {("route",): choosing} | changes
        return self.changed(changes)

    def policy_within(self, pick: Pick, task_class: str | None) -> Data:
        """The same for tasks of one class, and several times quicker to plan."""
        policy = self.policy(pick)
        route = policy["route"]
        if task_class is not None and isinstance(route, dict) and route.get("by_class"):
            case = _by_class(route, (task_class,))["by_class"].get(task_class)
            if case is not None and not (isinstance(case, dict) and case.keys() & _SELECTORS):
                return policy | {"route": case}
        return policy

    def changed(self, changes: Mapping[tuple[str, ...], Any]) -> Data:
        policy = {"route": self.route} | self.first
        for path, value in changes.items():
            if path[:2] == BY_CLASS:
                policy = policy | {"route": _by_class(policy["route"], path[2:3])}
            policy = _put(policy, path, value, path[0] in ("route", "subagent_defaults"))
        return policy


def _without_function(route: Any) -> Any:
    """A function can't be nested under routes by class, so its default stands in for it."""
    return route.get("default") if isinstance(route, dict) and "function" in route else route


def _by_class(route: Any, classes: tuple[str, ...]) -> Data:
    """The route as a `by_class`, which spells these classes as we do."""
    route = _without_function(route)
    if not (isinstance(route, dict) and route.get("by_class")):
        return {"by_class": {}, "default": route}
    ours = {name.casefold(): name for name in classes}
    cases = {ours.get(name.casefold(), name): case for name, case in route["by_class"].items()}
    return route | {"by_class": cases}


def _put(node: Any, path: tuple[str, ...], value: Any, is_route: bool) -> Any:
    if not path:
        return value if is_route else merge(node, value)
    key, rest = path[0], path[1:]
    if key.isdecimal() and not isinstance(node, dict):
        items, at = node if isinstance(node, list) else [], int(key[:9])
        item = _put(items[at] if at < len(items) else None, rest, value, is_route)
        return [*items[:at], item, *items[at + 1 :]]
    mapping = node if isinstance(node, dict) else {}
    return mapping | {key: _put(mapping.get(key), rest, value, is_route)}


def read_space(source: SpaceSource, scenario: Scenario, first: str) -> Space:
    """Each choice is checked here, so that a slip shows before any run."""
    if isinstance(source, Mapping):
        document = Document({}, {(): Origin("space")})
    elif isinstance(source, str | os.PathLike):
        document = read_document(Path(source))
    else:
        raise ScenarioError("space: expected a file, or a mapping of policy keys to their choices")
    try:
        data = plain(source) if isinstance(source, Mapping) else document.data
        found = dict(_dimensions(data, (), Names(scenario.spec)))
        if not found:
            raise SettingError((), "give a policy key its choices, as `limits.attempts: [1, 2]`")
        if len({each.path for each in found.values()}) < len(found):
            raise SettingError((), "gives choices for one key twice")
        space = Space(scenario, first, list(found.values()))
        for place, dimension in found.items():
            _check_choices(space, dimension, place, scenario)
    except SettingError as problem:
        raise document.error(problem) from None
    return space


def _dimensions(node: Any, place: KeyPath, names: Names) -> Iterator[tuple[KeyPath, Dimension]]:
    """Keys may be dotted or nested."""
    if isinstance(node, dict):
        for key, item in node.items():
            yield from _dimensions(item, (*place, key), names)
    elif not isinstance(node, list) or not 0 < len(node) <= MAX_CHOICES:
        raise SettingError(place, f"expected a list of 1 to {MAX_CHOICES:,} choices, in [brackets]")
    else:
        yield place, Dimension(_path(place, names), node)


def _path(place: KeyPath, names: Names) -> tuple[str, ...]:
    parts = tuple(dotted(place).split("."))
    if parts[0] in ("policies", "defaults", "agent"):
        raise SettingError(place, "write a key of a reference-loop policy, as `limits.attempts`")
    for start, what, known in (
        (BY_CLASS, "class", names.root_classes),
        (("subagent_defaults",), "role", names.roles),
    ):
        if parts[: len(start)] == start and (rest := parts[len(start) :]):
            # A name may hold dots.
            length = next((n for n in range(len(rest), 1, -1) if ".".join(rest[:n]) in known), 1)
            name = find_name(what, ".".join(rest[:length]), known, place)
            return (*start, name, *rest[length:])
    return parts


def _check_choices(space: Space, dimension: Dimension, place: KeyPath, scenario: Scenario) -> None:
    picks = [
        tuple(at if each is dimension else 0 for each in space.dimensions)
        for at in range(len(dimension.choices))
    ]
    try:
        plan_policies(scenario, [space.policy(pick) for pick in picks])
    except SettingError as problem:
        at, *key = problem.path
        choice = as_flow(dimension.choices[int(at)])
        raise SettingError(place, f"with {choice}, {dotted(tuple(key))}: {problem}") from None
