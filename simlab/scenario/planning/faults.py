"""Faults and script effects."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simlab.plan.faults import Cause, Effect, Fault, Occasion, Scope
from simlab.scenario.document import dotted, plain
from simlab.scenario.errors import KeyPath, ScenarioError, SettingError
from simlab.scenario.planning.names import Names
from simlab.scenario.schema.fault_kinds import KINDS, Site
from simlab.scenario.schema.faults import EffectSpec, FaultSpec
from simlab.scenario.schema.root import validated
from simlab.scenario.unsure import stable_key
from simlab.scenario.user_code import find_function


def build_effect(kind: str, spec: EffectSpec, position: int = -1) -> Effect:
    effect = Effect(Cause[kind.upper()], position)
    for setting, default in KINDS[kind].defaults.items():
        given = getattr(spec, setting)
        if setting != "found_by":
            setattr(effect, setting, default if given is None else given)
    return effect


class Faults:
    """The scenario's faults, ready to be handed to their targets."""

    def __init__(self, specs: list[FaultSpec], names: Names, folder: Path) -> None:
        self._aimed: list[tuple[Site, set[str], Fault]] = []
        twins: Counter[int] = Counter()
        for position, spec in enumerate(specs):
            path = ("faults", position)
            targets = _targets(spec, names, path)
            # Not keyed by position, rate or amounts: adding a fault or changing a rate moves
            # no other draw, and a higher rate strikes the same calls and more.
            shape = (spec.calls, spec.first, spec.per, spec.burst is None, spec.during is None)
            key = stable_key(
                spec.kind, sorted(targets), spec.task_class, spec.found_by, spec.committed, shape
            )
            twins[key] += 1
            fault = _build(spec, position, stable_key(key, twins[key]), names, folder)
            self._aimed.append((spec.site, targets, fault))

    def on(self, site: Site, *target_names: str) -> list[Fault]:
        return [
            fault
            for fault_site, targets, fault in self._aimed
            if fault_site is site and (not targets or not targets.isdisjoint(target_names))
        ]


def _targets(spec: FaultSpec, names: Names, path: KeyPath) -> set[str]:
    targets = {names.tool(name, (*path, "tool")) for name in spec.tool if name != "all"}
    targets |= {names.check(name, (*path, "verifier")) for name in spec.verifier if name != "all"}
    for name in spec.model:
        if name != "all":
            model, effort = names.model_and_effort(name, (*path, "model"))
            targets.add(model if effort is None else f"{model}@{effort}")
    return targets


def _build(spec: FaultSpec, position: int, key: int, names: Names, folder: Path) -> Fault:
    path = ("faults", position)
    decide = None
    if spec.kind in KINDS:
        effect = build_effect(spec.kind, spec, position)
    else:
        effect = Effect(Cause.NONE, position)
        decide = _own_kind(find_function(spec.kind, [folder], (*path, "kind")), spec, position)
    if spec.found_by is not None:
        effect.found_by = names.source_index(spec.found_by, (*path, "found_by"))
    calls = range(1, spec.first + 1) if spec.first is not None else spec.calls
    from_s, until_s = spec.during or (0.0, math.inf)
    return Fault(
        effect=effect,
        key=key,
        task_class=-1
        if spec.task_class is None
        else names.class_index(spec.task_class, (*path, "class")),
        rate=spec.rate,
        per=Scope[spec.per.upper()],
        burst_s=spec.burst or 0.0,
        calls=None if calls is None else frozenset(calls),
        from_s=from_s,
        until_s=until_s,
        decide=decide,
    )


def _own_kind(
    function: Callable[..., Any], spec: FaultSpec, position: int
) -> Callable[[Occasion], Effect | None]:
    """The user's function answers with None, or with a built-in kind and its settings."""
    effects: dict[str, Effect] = {}

    def decide(occasion: Occasion) -> Effect | None:
        try:
            outcome = function(occasion, **spec.options)
        except Exception as error:
            message = f"the fault kind `{spec.kind}` raised {type(error).__name__}: {error}"
            raise ScenarioError(message) from error
        if outcome is None:
            return None
        if repr(outcome) not in effects:
            if len(effects) > 1000:
                effects.clear()
            effects[repr(outcome)] = _effect_of(outcome, spec, position)
        return effects[repr(outcome)]

    return decide


def _effect_of(outcome: object, own: FaultSpec, position: int) -> Effect:
    try:
        spec = validated(
            FaultSpec, {"kind": outcome} if isinstance(outcome, str) else plain(outcome)
        )
        if spec.kind not in KINDS or spec.site is not own.site:
            raise SettingError(("kind",), f"expected a built-in kind for a {own.site.value}")
        for key in spec.model_fields_set - EffectSpec.model_fields.keys() - {"kind"}:
            raise SettingError((key,), "targets and triggers belong in the scenario")
    except SettingError as problem:
        raise ScenarioError(
            f"the fault kind `{own.kind}` returned {outcome!r}: {dotted(problem.path)}: {problem}"
        ) from None
    return build_effect(spec.kind, spec, position)
