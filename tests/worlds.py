"""Small scenarios whose figures can be worked out on paper."""

import math

import pytest

import simlab
from simlab.scenario.document import merge
from simlab.testing import simulate

# A call takes 2 s. The first costs $0.012, and each 1,000 tokens of history add $0.002.
BASE = {
    "workload": {
        "tasks": 4000,
        "correlation": {"task": 0, "model": 0},
        "classes": {"job": {"tool_calls": 0, "prompt_tokens": 1000}},
    },
    "models": {
        "m": {
            "price": {"input": 2, "output": 10},
            "accuracy": 1,
            "first_token": "1s",
            "tokens_per_second": 1000,
            "output_tokens": 1000,
        }
    },
    "tools": {"read": {"latency": "5s", "result_tokens": 1000, "idempotent": True}},
    "policies": {"p": {"route": "m"}},
}
WRITE = {"write": {"latency": "5s", "result_tokens": 10}}


def world(model=None, job=None, policy=None, **sections):
    data = merge(BASE, {"models": {"m": model or {}}, "policies": {"p": policy or {}}})
    return merge(merge(data, {"workload": {"classes": {"job": job or {}}}}), sections)


def one_run(*arguments, **sections):
    return simulate(world(*arguments, **sections))


def summary(*arguments, **sections):
    return simlab.run(world(*arguments, **sections), workers=1)["p"]


def outcomes(run, kind=None):
    return [span.outcome for span in run.spans if kind in (None, span.kind)]


def near_rate(expected, runs=4000):
    """Within four standard errors."""
    return pytest.approx(expected, abs=4 * math.sqrt(expected * (1 - expected) / runs) + 1e-12)


def near(estimate):
    """Within four of the estimate's own standard errors."""
    return pytest.approx(estimate.value, abs=(estimate.high - estimate.low) * 1.03 + 1e-12)


def agent_world(agent, model=None, job=None, policy=None, **sections):
    return world(model, job, **sections) | {"policies": {"p": {"agent": agent} | (policy or {})}}


def agent_run(*arguments, **sections):
    return simulate(agent_world(*arguments, **sections))


def tiered(job=None, policy=None, **sections):
    """A call takes 1 s, and costs $1, $10 or $100 by tier, or twice that at high effort."""

    def model(tier, price, accuracy):
        efforts = {"low": {}, "medium": {}, "high": {"output_tokens": 2000}}
        figures = {"accuracy": accuracy, "first_token": 1, "output_tokens": 1000}
        return {"tier": tier, "price": {"output": price * 1000}, "efforts": efforts} | figures

    models = {
        "s": model("small", 1, 0.4),
        "m": model("mid", 10, 0.7),
        "f": model("frontier", 100, 0.9),
    }
    return world(None, job, **sections) | {"models": models, "policies": {"p": policy}}
