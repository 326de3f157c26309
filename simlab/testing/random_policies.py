"""A Hypothesis strategy for policies, on the models, classes and tools of `random_scenarios`."""

from hypothesis import strategies as st

from simlab.plan.routing import Situation
from simlab.scenario.document import Data
from simlab.testing.random_values import Values, among, amounts, shares, some

_PLAIN = among("small@low", "small@high", "large@low", "large@high")
_SWITCH = st.booleans()


def large_when_it_drags(situation: Situation) -> str | None:
    return "large@high" if situation.last_failure or situation.step > 2 else None


def _rungs(has_steps: bool) -> Values:
    ensemble = {"k": st.integers(1, 3), "thinker": _PLAIN}
    heavy = some(
        ensemble,
        deliberator=_PLAIN,
        deliberations=among(2),
        rounds=among(2),
        keep=among(1, 2),
        select=among("frequent"),
        memory_tokens=among(500),
        only_on_disagreement=_SWITCH,
    )
    forms = {"heavy": heavy, "vote": some(ensemble, when=among({"class": "a"}))}
    forms["best_of"] = some(ensemble)
    if has_steps:
        forms["steps"] = some(
            {"execute": _PLAIN}, plan=_PLAIN, answer=_PLAIN, replan_every=among(3)
        )
    return st.one_of(_PLAIN, *(some({name: form}) for name, form in forms.items()))


def _ladders(has_steps: bool) -> Values:
    rung = _rungs(has_steps)
    return rung | some({"ladder": st.lists(rung, min_size=1, max_size=3)})


def _choices(has_steps: bool) -> Values:
    route = _ladders(has_steps)
    rule = some({"when": among({"risk": "high"}, {"class": "a"}), "route": route})
    function = among(f"{__name__}:{large_when_it_drags.__name__}")
    return st.one_of(
        some({"by_class": some({"a": route}), "default": _PLAIN}),
        some({"by_complexity": some({"trivial": route}), "default": _PLAIN}),
        some({"rules": st.lists(rule, min_size=1, max_size=2), "default": route}),
        some({"function": function, "default": _PLAIN}, per=among("step")),
    )


def _routing(has_steps: bool) -> st.SearchStrategy[Data]:
    router = some({}, accuracy=shares(), cost=among(0.01), latency=among(1), failure_rate=shares())
    return some({"route": _ladders(has_steps)}) | some(
        {"route": _choices(has_steps)}, router=router
    )


def _controls(has_steps: bool) -> st.SearchStrategy[Data]:
    limits = some(
        {"cost": among(0.05, 1, 100)} | ({"steps": st.integers(1, 60)} if has_steps else {}),
        attempts=st.integers(1, 4),
        repeats=st.integers(1, 4),
        time=among("1m", "15m"),
        output_tokens=among("20k"),
    )
    moves = among("iterate", "raise_effort", "raise_tier", "gather", "decompose", "hand_off")
    troubles = among(
        "failed_check", "no_evidence", "stalled", "too_big", "child_failed", "provider_error"
    )
    return some(
        {
            "limits": limits,
            "horizon": among({"requests": 150}, {"requests": 150, "time": "5m"}),
            "handoff": some({"cost": among(5)}, delay=among("10m"), pool=among(1)),
            "tools": some(
                {"held_back": among("search")},
                timeout=among("5s"),
                retries=st.integers(0, 2),
                ask=among("write"),
                max_result_tokens=among(500),
            ),
        },
        controls=among("recommended"),
        retry=among("restart"),
        interrupt=_SWITCH,
        reserve=_SWITCH,
        floor=among(True),
        ceiling=among(True),
        escalation=st.dictionaries(troubles, st.lists(moves, min_size=1, max_size=3)),
        downshift=some({"route": _PLAIN}, after=shares()),
        subagent_defaults=some({"child": _PLAIN}),
        subagents=some(
            {},
            route=_ladders(has_steps),
            attempts=among(2),
            max_depth=among(1),
            max_fanout=among(2),
            verify=_SWITCH,
            share_budget=_SWITCH,
            cancel=_SWITCH,
        ),
        provider=some(
            {"retries": st.integers(0, 3)},
            backoff=among("2s"),
            idle_timeout=among("10s"),
            **({"timeout": among("30s")} if has_steps else {}),
        ),
        fallback=some({"routes": among("small", "large@low")}, sticky=_SWITCH),
        checks=some({}, timeout=among("10s"), rechecks=among(1), unknown=among("pass")),
        compaction=some({"at_tokens": among("4k")}, summary_tokens=among(500)),
        on_empty=among("resend", "lower_effort", "accept"),
        clarify=_SWITCH,
        person=some({"approval_rate": shares()}, cost=among(0.5), delay=amounts(60), pool=among(1)),
    )


def policies(has_steps: bool) -> st.SearchStrategy[Data]:
    """Without `has_steps`, they suit models whose whole attempt is one call."""
    return st.builds(dict.__or__, _routing(has_steps), _controls(has_steps))
