"""A Hypothesis strategy for whole scenarios."""

from typing import Any

from hypothesis import strategies as st

from simlab.scenario.document import Data
from simlab.scenario.scenario import Scenario, load
from simlab.testing.strategies import fault_schedules


def _amounts(high: int, low: int = 0) -> st.SearchStrategy[Any]:
    values = st.integers(low, high)
    return st.one_of(
        values,
        st.fixed_dictionaries({"median": values, "sigma": st.sampled_from([0.3, 1.0])}),
        st.fixed_dictionaries({"samples": st.lists(values, min_size=1, max_size=3)}),
    )


def _shares(high: int = 100) -> st.SearchStrategy[str]:
    return st.integers(0, high).map("{}%".format)


def _some(required: Data, **optional: st.SearchStrategy[Any]) -> st.SearchStrategy[Data]:
    return st.fixed_dictionaries(required, optional=optional)


def _models() -> st.SearchStrategy[Data]:
    effort = _some(
        {"accuracy": _shares()},
        reasoning_tokens=_amounts(8000),
        output_tokens=_amounts(1000),
        step_factor=st.sampled_from([0.7, 1.3]),
    )
    return _some(
        {
            "efforts": st.fixed_dictionaries({"low": effort, "high": effort}),
            "price": _some({"input": st.just(2), "output": st.just(10)}, cached_input=st.just(0.2)),
        },
        first_token=_amounts(5),
        tokens_per_second=_amounts(200, low=20),
        context_window=st.sampled_from(["20k", "200k"]),
        rate_limits=_some({}, requests_per_minute=st.just(20), concurrency=st.just(2)),
        output_cap=st.sampled_from(["4k", "32k"]),
    )


def _policies() -> st.SearchStrategy[Data]:
    plain = st.sampled_from(["small@low", "small@high", "large@low", "large@high"])
    ensemble = st.fixed_dictionaries({"k": st.integers(1, 3), "thinker": plain})
    route = st.one_of(
        plain,
        st.dictionaries(
            st.sampled_from(["heavy", "vote", "best_of"]), ensemble, min_size=1, max_size=1
        ),
        st.fixed_dictionaries({"steps": _some({"execute": plain}, plan=plain, answer=plain)}),
    )
    by_class = st.fixed_dictionaries(
        {"by_class": st.fixed_dictionaries({"a": route}), "default": plain}
    )
    return _some(
        {
            "route": route
            | by_class
            | st.fixed_dictionaries({"ladder": st.lists(route, min_size=1, max_size=3)}),
            "limits": _some(
                {"steps": st.integers(1, 40)},
                attempts=st.integers(1, 4),
                repeats=st.integers(1, 4),
                time=st.sampled_from(["1m", "15m"]),
                cost=st.sampled_from([0.05, 1]),
            ),
        },
        controls=st.just("recommended"),
        retry=st.just("restart"),
        floor=st.just(True),
        escalation=st.just({"failed_check": ["raise_effort", "raise_tier"], "stalled": "iterate"}),
        subagents=_some(
            {}, route=route, attempts=st.just(2), max_depth=st.just(1), verify=st.just(True)
        ),
        fallback=st.just({"routes": ["small"]}),
        handoff=st.just({"cost": 5, "delay": "10m"}),
        tools=_some({}, timeout=st.just("5s"), retries=st.integers(0, 2), ask=st.just("write")),
        person=st.just({"approval_rate": "70%", "cost": 0.5, "delay": "30s"}),
    )


@st.composite
def scenarios(draw: st.DrawFn, tasks: int = 10) -> Scenario:
    """A small valid scenario, with faults, routing, children and at times shared capacity."""
    task_class = _some(
        {"tool_calls": _amounts(6), "prompt_tokens": _amounts(5000)},
        difficulty=st.integers(-1, 1),
        topics=st.just("auth"),
        spawns=_some(
            {"role": st.just("child"), "count": st.integers(0, 3)},
            needs=st.sampled_from(["any", "advisory"]),
            notices=_shares(),
        ),
    )
    tool = _some(
        {}, latency=_amounts(10), result_tokens=_amounts(3000), cost=st.just(0.01), pool=st.just(1)
    )
    arrivals = draw(st.sampled_from([None, None, {"rate": "6/min", "replications": 2}]))
    data = {
        "seed": draw(st.integers(0, 2**32)),
        "trials": 1 if arrivals else draw(st.integers(1, 3)),
        "workload": {
            "tasks": tasks,
            "classes": draw(_some({"a": task_class}, b=task_class)),
            "roles": {"child": {"tool_calls": 1, "prompt_tokens": 500}},
            "arrivals": arrivals,
        },
        "models": {
            "small": draw(_models()) | {"tier": "small"},
            "large": draw(_models()) | {"tier": "frontier"},
        },
        "tools": {"read": draw(tool) | {"idempotent": True}, "write": draw(tool)},
        "verifier": draw(
            _some(
                {},
                false_reject=_shares(50),
                false_accept=_shares(50),
                latency=_amounts(30),
                feedback=_shares(),
            )
        ),
        "policies": draw(st.dictionaries(st.sampled_from("pqr"), _policies(), min_size=1)),
    }
    scenario = load(data)
    return scenario.with_settings({"faults": draw(fault_schedules(scenario, max_size=4))})
