"""A Hypothesis strategy for whole scenarios."""

from hypothesis import strategies as st

from simlab.scenario.document import Data
from simlab.scenario.scenario import Scenario, load
from simlab.scenario.schema.root import FORMAT_VERSION
from simlab.testing.random_policies import policies
from simlab.testing.random_values import Values, among, amounts, shares, some
from simlab.testing.strategies import fault_schedules, scripts

_ERRORS = {
    "workload": {"correlation": {"task": [0.2, 0.1]}},
    "models": {
        name: {
            "efforts": {
                "low": {"accuracy": [0.1, 0.2], "attempt": {"cost": {"mean": [0.1, -0.1]}}},
                "high": {"accuracy": {"range": ["10%", "99%"]}},
            }
        }
        for name in ("small", "large")
    },
}


def _total(high: int, low: int = 1) -> Values:
    return some(
        {"mean": st.integers(low, high)},
        sigma=among(0.3, 1.0),
        per_difficulty=among(0.8, 1.5),
        on_retry=among(0.5),
    )


def _totals(has_steps: bool, is_priced: bool) -> Values:
    """They have seconds and output, without which limits on those are refused."""
    required = {"seconds": _total(300, low=0), "output_tokens": _total(40_000)}
    required |= {} if is_priced else {"cost": _total(2, low=0)}
    calls = {"tool_calls": _total(5, low=0)}
    inputs = some({}) | some({"input_tokens": _total(900_000)}, cached_tokens=_total(400_000))
    rest = some(required | calls if has_steps else required, reasoning_tokens=_total(40_000))
    return st.builds(dict.__or__, inputs, rest)


def _model(has_steps: bool, is_priced: bool, is_fitted: bool) -> Values:
    effort = some(
        {"accuracy": shares(), "output_tokens": amounts(1000)}
        | ({"attempt": _totals(has_steps, is_priced)} if is_fitted else {}),
        reasoning_tokens=amounts(8000),
        step_factor=among(0.7, 1.3),
        per_difficulty=among({"steps": 1.2, "tokens": 1.5}),
    )
    price = some({"input": among(2), "output": among(10)}, cached_input=among(0.2))
    return some(
        {"efforts": some({"low": effort, "high": effort})}
        | ({"price": price} if is_priced else {}),
        first_token=amounts(5),
        tokens_per_second=amounts(200, low=20),
        context_window=among("20k", "200k"),
        output_cap=among("4k", "32k"),
        correlation=some({"task": shares()}, model_of_rest=shares()),
        rate_limits=some(
            {}, requests_per_minute=among(20), tokens_per_minute=among("50k"), concurrency=among(2)
        ),
        script=scripts(["read", "write"] if has_steps else [], max_size=3),
    )


def _models(has_steps: bool) -> Values:
    """Described call by call, or by an attempt's totals as `simlab fit` writes them."""
    ways = [(True, False), (True, True), (False, True)]
    return st.one_of([_model(has_steps, *way) for way in ways])


def _workloads() -> Values:
    def spawns(role: str) -> Values:
        return some(
            {"role": among(role), "count": st.integers(0, 3)},
            needs=among("any", "advisory"),
            notices=shares(),
            helps=among(0.5),
            hurts=among(0.7),
        )

    work = {"tool_calls": amounts(6), "prompt_tokens": amounts(5000)}
    traits = {
        "difficulty": st.integers(-1, 1),
        "topics": among("auth"),
        "complexity": among("trivial"),
        "preference": st.booleans(),
        "escape_cost": among(3),
        "spawns": spawns("child"),
    }
    split = {"decomposition": some({"spawns": spawns("leaf")})}
    child = some({"tool_calls": among(1), "prompt_tokens": among(500)}, spawns=spawns("leaf"))
    return some(
        {
            "classes": some({"a": some(work | split, **traits)}, b=some(work, **traits)),
            "roles": some({"child": child, "leaf": among({"prompt_tokens": 200})}),
            "correlation": some({"task": shares()}, size=shares()),
        },
        clustering=shares(),
        fleet_budget=among(0.5),
    )


def _tool(idempotent: bool) -> Values:
    return some(
        {"idempotent": among(idempotent)},
        latency=amounts(10),
        result_tokens=amounts(3000),
        cost=among(0.01),
        pool=among(1),
        script=st.lists(among("ok", "timeout", "error", "empty", "wrong"), max_size=2),
    )


def _verifiers(is_unsure: bool) -> Values:
    check = some(
        {"false_reject": among({"between": ["5%", "30%"]}) if is_unsure else shares(50)},
        false_accept=shares(50),
        latency=amounts(30),
        cost=among(0.02),
        pool=among(1),
        script=st.lists(among("pass", "fail", "timeout", "unreadable"), max_size=2),
    )
    checks = check | some({"checks": some({"tests": check, "judge": check})})
    return st.builds(dict.__or__, checks, some({}, feedback=shares(), findings_tokens=among(300)))


@st.composite
def scenarios(draw: st.DrawFn, tasks: int = 10, *, unsure: bool = False) -> Scenario:
    """A small valid scenario that mixes faults, scripts, routing, children and fitted totals.

    Some share capacity. `unsure` adds `between` settings or a fit's errors, and with them a
    hundred parameter draws, each as much work as the scenario without them.
    """
    has_steps = draw(among(True, True, False))
    arrivals = draw(among(None, None, None, {"rate": "6/min"}, {"workers": 2}))
    has_ranges, has_errors = draw(among((1, 0), (0, 1), (1, 1))) if unsure else (0, 0)
    data: Data = {
        "format_version": FORMAT_VERSION,  # As in a saved scenario, some settings may be idle.
        "seed": draw(st.integers(0, 2**32)),
        "trials": 1 if arrivals else draw(st.integers(1, 3)),
        "workload": draw(_workloads())
        | {"tasks": tasks, "arrivals": arrivals and arrivals | {"replications": 2}},
        "models": {
            "small": draw(_models(has_steps)) | {"tier": "small"},
            "large": draw(_models(has_steps)) | {"tier": "frontier"},
        },
        "tools": {"read": draw(_tool(True)), "write": draw(_tool(False)), "search": {}},
        "verifier": draw(_verifiers(bool(has_ranges))),
        "policies": draw(st.dictionaries(among(*"pqr"), policies(has_steps), min_size=1)),
        "uncertainty": {"log": {"errors": _ERRORS}} if has_errors else None,
    }
    for task_class in data["workload"]["classes"].values():
        task_class["tools"] = ["read", "write"]
    scenario = load(data)
    return scenario.with_settings({"faults": draw(fault_schedules(scenario, max_size=4))})
