"""The scenario that `simlab init` writes."""

import math
from collections.abc import Callable

from simlab.scenario import units
from simlab.scenario.effort_ratios import EffortChange, Ends
from simlab.scenario.errors import ScenarioError
from simlab.scenario.schema.values import sigma_from_p95, within

_STARTER = """\
# Every number here is illustrative: put in your own, then `simlab run` this file.
# What you leave out is off, free and instant. Write a guess as {between: [60%, 70%]}.
description: Which effort is cheapest per success?

workload:
  tasks: 10k
  volume: 50k  # tasks a month, for a verdict in dollars
  classes:
    bugfix: {tool_calls: 6, prompt_tokens: 4k}

models:
  coder:
    price: {input: 2, cached_input: 0.2, output: 10}  # USD a million tokens, or a model name
    first_token: {median: 0.6s, p95: 1.2s}
    tokens_per_second: 80
    output_tokens: 150
    efforts:  # accuracy is success at the first attempt; tokens are for each call
      low: {accuracy: 55%, reasoning_tokens: {median: 300, p95: 800}}
      high: {accuracy: 72%, reasoning_tokens: {median: 1200, p95: 3200}}

tools:
  search: {latency: {median: 1.5s, p95: 6s}, result_tokens: 500, idempotent: true}

verifier: {false_reject: 2%, false_accept: 3%, latency: 20s}

faults:
  - {kind: tool_timeout, rate: 2%}

defaults:  # shared by the policies
  controls: recommended  # 30 steps, 400k output tokens, 15 minutes, tool timeouts and guards
  limits: {attempts: 3}

policies:
  low: {route: coder@low}
  high: {route: coder@high}
  ladder: {route: {ladder: [coder@low, coder@high]}}
"""

_FROM_DASHBOARD = """\
# `today` reproduces your dashboard: {figures}.
description: Would a retry, another effort or an escalation be cheaper per success than today?

workload:
  tasks: 40k
  correlation: {{task: {{between: [50%, 85%]}}}}  # How far hard tasks stay hard: a guess.
  # volume: 50k  # tasks a month, for a verdict in dollars

models:
  agent:
    basis: >-
      The success, mean cost and latency of `today` are from your dashboard. The rest is
      illustrative: hard tasks cost more, and each level adds about 80% to the cost and 6 to 11
      points of success.
    efforts:
{efforts}
verifier:  # Retries and escalation need a check that tells failure from success.
  audited: false  # Escapes count as not measured, until you say how good yours is:
  # false_accept: 10%

defaults:
  retry: restart
  limits: {{default_attempts: 1}}  # Your figures include your retries and limits.

policies:
  today: {{route: agent@today}}
  retry: {{route: agent@today, limits: {{attempts: 2}}}}
  lower: {{route: agent@lower}}
  higher: {{route: agent@higher}}
  escalate: {{route: {{ladder: [agent@lower, agent@today]}}}}
"""

# Rounded medians of the fits to 34 models on SWE-bench Verified.
_USUAL_SIGMA = 0.7
_SLOPE_SHARE = 0.4  # Of the spread, that goes with difficulty. Without it, retries look too cheap.

Typed = str | float | None


def _read(name: str, typed: Typed, parse: Callable[[object], float]) -> float:
    try:
        return parse(typed)
    except ValueError as error:
        raise ScenarioError(f"{name}: {error}") from None


def starter(cost: Typed = None, success: Typed = None, p50: Typed = None, p95: Typed = None) -> str:
    """The text of a starter scenario. Given cost per run and success rate, it matches them."""
    if cost is None and success is None and p50 is None and p95 is None:
        return _STARTER
    if cost is None or success is None:
        raise ScenarioError("give both cost (USD per run) and success; p50 and p95 are optional")
    if p95 is not None and p50 is None:
        raise ScenarioError("p95 needs p50 beside it")
    cost_usd = _read("cost", cost, within(units.money, 0, 1e6))
    rate = _read("success", success, units.probability)
    figures = f"${cost_usd:g} a run, {rate * 100:g}% success"
    sigma, totals = 0.0, {"cost": (cost_usd, _USUAL_SIGMA)}
    if p50 is not None:
        median_s = _read("p50", p50, within(units.duration, 0.001, 3600 * 4))
        figures += f", p50 {median_s:g}s"
        if p95 is not None:
            tail_s = _read("p95", p95, units.duration)
            figures += f", p95 {tail_s:g}s"
            sigma = _read("p95", p95, lambda _: sigma_from_p95(median_s, tail_s))
            totals["cost"] = cost_usd, sigma  # Taken to grow with latency.
        totals["seconds"] = median_s * math.exp(sigma**2 / 2), sigma
    efforts = [
        _effort(name, EffortChange("medium", level), rate, totals)
        for name, level in (("lower", "low"), ("today", "medium"), ("higher", "high"))
    ]
    return _FROM_DASHBOARD.format(figures=figures, efforts="".join(efforts))


def _effort(
    name: str, change: EffortChange, rate: float, totals: dict[str, tuple[float, float]]
) -> str:
    """`totals` are today's means and sigmas."""
    accuracy = _guess(change.accuracy(rate, rate), 100, "%")
    lines = [f"{name}:", f"  accuracy: {accuracy}", "  attempt:"]
    for total, (mean, sigma) in totals.items():
        shape = f"sigma: {sigma:.4g}, per_difficulty: {math.exp(_SLOPE_SHARE * sigma):.3g}"
        lines.append(f"    {total}: {{mean: {_guess(change.factors(), mean)}, {shape}}}")
    return "".join(f"      {line}\n" for line in lines)


def _guess(ends: Ends, scale: float, unit: str = "") -> str:
    low, high = (f"{end * scale:.4g}{unit}" for end in ends)
    return low if low == high else f"{{between: [{low}, {high}]}}"
