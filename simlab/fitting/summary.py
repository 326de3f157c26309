"""A fit as text, and a scenario to go on with."""

import numpy as np

from simlab.fitting.estimates import RouteEstimate
from simlab.fitting.held_out import HeldOut
from simlab.fitting.profile import Profile
from simlab.fitting.values import Value
from simlab.logs.log import Log
from simlab.report.formats import bullets, percent, plural, seconds, table, usd, wrap
from simlab.scenario.document import as_flow


def summary(log: Log, profile: Profile, gaps: list[str], held_out: HeldOut | None) -> str:
    left_out = [f"Left out {plural(count, 'row')}: {why}." for why, count in log.left_out.items()]
    size = f"{plural(log.rows.height, 'row')} of {plural(profile.estimates.tasks, 'task')}"
    sections = [
        wrap(f"Fitted {size}. For a first attempt:"),
        _routes(profile),
        wrap(_correlations(profile)) + "\n" + wrap(_test(held_out)),
        bullets("How the log was read", left_out + log.notes),
        bullets("What the log can't tell", gaps),
    ]
    return "\n\n".join(section for section in sections if section)


def first_scenario(profile: Profile, file: str) -> str:
    """The cheapest route, the most accurate, and one after the other."""
    cheap = min(profile.routes, key=lambda each: _mean(profile, each, "cost") or 0)
    strong = max(profile.routes, key=lambda each: _overall(profile, each.accuracies))
    low, high = str(cheap.route), str(strong.route)
    policies: dict[str, object] = {"cheap": low, "strong": high, "cascade": {"ladder": [low, high]}}
    if cheap is strong:
        policies = {"today": low, "twice": {"ladder": [low, low]}}
    lines = [f"  {name}: {as_flow({'route': route})}" for name, route in policies.items()]
    return "\n".join([f"include: {as_flow([file])}", "policies:", *lines]) + "\n"


def _overall(profile: Profile, by_class: list[Value]) -> float:
    """Over the root tasks, or for a route that only served children, over those."""
    estimates = profile.estimates
    is_met = np.array([value.size > 0 for value in by_class])
    is_root = ~estimates.attempts.is_role
    shares = np.array([share.value for share in estimates.shares]) * is_root
    weights = shares if (is_met & is_root).any() or not is_met.any() else is_met
    return float(np.average([value.value for value in by_class], weights=weights))


def _mean(profile: Profile, estimate: RouteEstimate, total: str) -> float | None:
    if total in estimate.amounts:
        return _overall(profile, estimate.amounts[total].means)
    rates = profile.prices.get(estimate.route.model)
    if total != "cost" or rates is None:
        return None
    fresh, cached, reasoning, output = (
        _mean(profile, estimate, f"{name}_tokens") or 0.0
        for name in ("input", "cached", "reasoning", "output")
    )
    read = (fresh - cached) * rates["input"]
    read += cached * rates["cached_input" if "cached_input" in rates else "input"]
    return float(read + (reasoning + output) * rates["output"]) / 1e6


def _routes(profile: Profile) -> str:
    rows = []
    for each in profile.routes:
        assert each.coverage is not None
        calls, is_guess = _mean(profile, each, "tool_calls"), each.accuracies[0].between
        rows.append(
            [
                str(each.route),
                f"{len(each.coverage.first) + len(each.coverage.later):,}",
                percent(None if is_guess else _overall(profile, each.accuracies)),
                usd(_mean(profile, each, "cost")),
                "n/a" if calls is None else f"{calls + 1:.1f}",
                seconds(_mean(profile, each, "seconds")),
            ]
        )
    return table(["route", "attempts", "accuracy", "cost", "calls", "time"], rows)


def _correlations(profile: Profile) -> str:
    settings = profile.settings["workload"]["correlation"]
    task, rest = settings["task"], settings["model_of_rest"]
    retries = task.value + rest.value * (1 - task.value)
    between_models, between_retries = ("measured" if x.size else "assumed" for x in (task, rest))
    return (
        f"Success is correlated {task.value:.2f} between models ({between_models}) and"
        f" {retries:.2f} between retries ({between_retries})."
    )


def _test(held_out: HeldOut | None) -> str:
    if held_out is None:
        return "Too few tasks were tried twice to test the fit on held-out tasks."
    return (
        f"Fitted on half the tasks, it predicts the success of a second try on the other half"
        f" within {held_out.fit * 100:.1f} points on average, sampling noise included, over"
        f" {plural(held_out.pairs, 'pair')} of routes. The independence formula is off by"
        f" {held_out.independence * 100:.1f}."
    )
