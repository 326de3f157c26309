"""Hypothesis strategies for faults and scripts. All give plain scenario data."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from hypothesis import strategies as st

from simlab.scenario.document import Data
from simlab.scenario.errors import ScenarioError
from simlab.scenario.planning.names import Names
from simlab.scenario.planning.totals import KINDS_FOR_STEPS
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.schema.fault_kinds import KINDS, Site
from simlab.testing.single_runs import known_names

# Simplest first, since that is where shrinking heads. None leaves a setting at its default.
_SETTINGS: dict[str, Sequence[Any]] = {
    "retry_after": [None, "2s", "20s", "90s", "1h"],
    "duration": ["30s", "5m", "10m", "never"],
    "length": [None, 3, 5, 8],
    "turns": [None, 1, 2, 5],
    "committed": [None, True],
    "tokens": ["20k", "100k", "2M"],
    "share": [None, "50%"],
}
_PLAINEST_FIRST = [Site.TOOL, Site.MODEL, Site.VERIFIER, Site.TASK, Site.COMPACTION]
_FACTORS: dict[str, Sequence[float]] = {"slowdown": [3, 20, 200], "degradation": [0, 0.5]}
_ALWAYS: Data = {}


def _triggers() -> st.SearchStrategy[Data]:
    return st.one_of(
        st.builds(lambda call: {"calls": [call]}, st.integers(1, 12)),
        st.builds(lambda count: {"first": count}, st.integers(2, 8)),
        st.just(_ALWAYS),
        st.sampled_from(
            [
                {"rate": "50%"},
                {"rate": "80%"},
                {"during": ["0s", "30s"]},
                {"during": ["10s", "2m"]},
                {"during": ["30s", "never"]},
                {"rate": "50%", "burst": "30s"},
            ]
        ),
    )


def _settings(kind: str) -> list[Data]:
    choices = {**_SETTINGS, "factor": _FACTORS.get(kind, [])}
    keys = [key for key in KINDS[kind].defaults if key in choices]
    return [
        {key: value for key, value in zip(keys, values, strict=True) if value is not None}
        for values in product(*(choices[key] for key in keys))
    ]


def _near_plainest(settings: list[Data]) -> list[Data]:
    return [each for each in settings if len(each.items() - settings[0].items()) <= 1]


def _has_steps(scenario: Scenario) -> bool:
    plans = map(scenario.plan, scenario.policies)
    return not any(route.is_whole_attempt for plan in plans for route in plan.routes_used)


def _kinds(kinds: Iterable[str] | None, scenario: Scenario) -> list[str]:
    """By default, all that can apply."""
    unfit = () if _has_steps(scenario) else KINDS_FOR_STEPS
    fitting = [kind for kind in KINDS if kind not in unfit]
    chosen = known_names("fault kind", fitting if kinds is None else kinds, KINDS)
    if not chosen:
        raise ScenarioError("kinds: name at least one, or leave it out for all")
    return sorted(chosen, key=lambda kind: _PLAINEST_FIRST.index(KINDS[kind].site))


def _aims(kind: str, scenario: Scenario) -> list[Data]:
    site, names = KINDS[kind].site, Names(scenario.spec)
    if site is Site.TASK:
        return [{}, *({"found_by": tool} for tool in names.tools if _has_steps(scenario))]
    targets: dict[Site, Iterable[str]] = {
        Site.MODEL: names.efforts,
        Site.TOOL: names.tools,
        Site.VERIFIER: names.checks,
    }
    aimed = [{site.value: name} for name in targets.get(site, ())]
    return [{}, *aimed] if len(aimed) > 1 else [{}]


def _fault(kind: str, scenario: Scenario) -> st.SearchStrategy[Data]:
    trigger = st.just(_ALWAYS) if KINDS[kind].site is Site.TASK else _triggers()
    parts = st.tuples(
        st.sampled_from(_aims(kind, scenario)), trigger, st.sampled_from(_settings(kind))
    )
    return parts.map(lambda drawn: {"kind": kind} | drawn[0] | drawn[1] | drawn[2])


def faults(scenario: Source, kinds: Iterable[str] | None = None) -> st.SearchStrategy[Data]:
    """One fault that fits the scenario, of any of `kinds`."""
    loaded = load(scenario)
    return st.one_of([_fault(kind, loaded) for kind in _kinds(kinds, loaded)])


def single_faults(scenario: Scenario, kinds: Iterable[str] | None = None) -> list[Data]:
    """Each kind at the first call and at every call, changing one setting at a time."""
    return [
        {"kind": kind} | aim | trigger | settings
        for trigger in ({"calls": [1]}, _ALWAYS)
        for kind in _kinds(kinds, scenario)
        if KINDS[kind].site is not Site.TASK or not trigger
        for aim in (_aims(kind, scenario) if trigger and KINDS[kind].site is Site.TOOL else [{}])
        for settings in _near_plainest(_settings(kind))
    ]


def fault_schedules(
    scenario: Source, kinds: Iterable[str] | None = None, max_size: int = 6
) -> st.SearchStrategy[list[Data]]:
    """A value for a scenario's `faults`."""
    return st.lists(faults(scenario, kinds), max_size=max_size)


def scripts(tools: Sequence[str] = (), max_size: int = 12) -> st.SearchStrategy[list[Data]]:
    """A value for a model's `script`: tool calls, answers and errors, with tokens and delays."""
    errors = [kind for kind, about in KINDS.items() if about.site is Site.MODEL]
    actions = [
        st.fixed_dictionaries({"answer": st.sampled_from(["right", "wrong"])}),
        st.fixed_dictionaries({"error": st.sampled_from(errors)}),
    ]
    if tools:
        arguments = {"args": st.sampled_from("abc")}
        actions.append(st.fixed_dictionaries({"tool": st.sampled_from(tools)}, optional=arguments))
    amounts = st.fixed_dictionaries(
        {},
        optional={
            "tokens": st.integers(0, 5000),
            "reasoning_tokens": st.integers(0, 50_000),
            "delay": st.integers(0, 600),
        },
    )
    turns = st.builds(dict.__or__, st.one_of(actions), amounts)
    return st.lists(turns, min_size=1, max_size=max_size)
