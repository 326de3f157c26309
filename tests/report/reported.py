"""Results and findings that stretch a report."""

import math
from itertools import product

from worlds import world

import simlab
from simlab.analysis.intervals import Estimate
from simlab.report.figures import Candidate, Curves, Findings, Frontier, Swing, Tornado

AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "a|b \\| c",
    "`tick` ``two``",
    "[link](http://example.invalid) www.example.invalid",
    "@octocat #12 :smile:",
    "gpt-5.1[fast] datum.x",
    "**bold** _it_ ~~out~~ $x$ &amp;",
    "- 1. # {{ 7 * 7 }}",
    "it's 日本語",
    "long" * 45,
]


def grid(count, tasks=60):
    """Policies over three tiers, three efforts and a rising number of attempts."""
    routes = product(range(1, 30), ("small", "mid", "frontier"), ("low", "medium", "high"))
    policies = {
        f"{model}-{effort}-x{attempts}": {
            "route": f"{model}@{effort}",
            "limits": {"attempts": attempts},
        }
        for attempts, model, effort in list(routes)[:count]
    }
    scenario = {
        "name": "grid",
        "include": ["coding-models", "coding-tools", "test-suite"],
        "workload": {"classes": {"fix": {"tool_calls": 2, "prompt_tokens": "4k"}}},
        "policies": policies,
    }
    return simlab.run(scenario, tasks=tasks, workers=1)


def awkward_scenario():
    data = world({"accuracy": 0.5}, {"tool_calls": 1}, name=AWKWARD_NAMES[0])
    data["description"] = " ".join(AWKWARD_NAMES)
    data["tools"] = {AWKWARD_NAMES[1]: data["tools"]["read"]}
    data["policies"] = {
        name: {"route": "m", "limits": {"attempts": 1 + index}}
        for index, name in enumerate(AWKWARD_NAMES)
    }
    return data


def findings(names=("cheap", "ladder", "strong")):
    """A figure of each kind, with some values undefined or unbounded."""
    rates = [0, 0.05, 0.1, 0.2, 0.4]

    def line(index):
        costs = [0.1 + 0.03 * index + rate * 0.6 / (1 + index) for rate in rates]
        return [Estimate(cost, cost * 0.95, cost * 1.05) for cost in costs]

    lines = {name: line(index) for index, name in enumerate(names)}
    lines[names[0]][-1] = Estimate()
    lines[names[-1]][-1] = Estimate(0.3, 0.2, None)
    labels = [f"{rate:.0%}" for rate in rates]
    swings = [
        Swing(name, "10%", "90%", -0.2 - 0.2 / rank, -0.2 + 0.3 / rank, flips=rank == 1)
        for rank, name in enumerate(names, 1)
    ]
    candidates = [
        Candidate(
            f"{names[index % len(names)]} {index}",
            0.05 * 1.4**index,
            0.95 - 0.6 * 0.75**index,
            20.0 + index,
            is_on_frontier=index != 7,
            is_winner=index == 4,
        )
        for index in range(12)
    ]
    candidates.append(Candidate("hopeless", math.inf, 0.0, math.nan, False, False))
    categories = [*names, "b", "c", "d", "e"][:5]
    figures = [
        Curves("Sweep", "verifier.false_reject", "cost_per_success", labels, rates, lines, [0.1]),
        Curves(names[0], names[1], "success_rate", categories, None, lines, []),
        Tornado("Sensitivity", -0.2, swings),
        Frontier("Search", names[0], candidates),
    ]
    sentences = [f"{name} wins somewhere." for name in names]
    return Findings("What the study found", sentences, figures, f"policies:\n  {names[0]}: ```")
