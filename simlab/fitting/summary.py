"""A fit as text, and a scenario to go on with."""

import numpy as np

from simlab.fitting.estimates import RouteEstimate
from simlab.fitting.held_out import HeldOut
from simlab.fitting.profile import Profile
from simlab.fitting.values import Value
from simlab.logs.log import Log, how_it_was_read
from simlab.plan.fakes import Rates
from simlab.report.formats import bullets, percent, plural, seconds, table, usd, wrap
from simlab.scenario.document import as_flow

_RATES = ("input", "cached_input", "cache_write", "output")


def summary(log: Log, profile: Profile, gaps: list[str], held_out: HeldOut | None) -> str:
    size = f"{plural(log.rows.height, 'row')} of {plural(profile.estimates.tasks, 'task')}"
    sections = [
        wrap(f"Fitted {size}. For a first attempt:"),
        _routes(profile),
        wrap(_correlations(profile)) + "\n" + wrap(_test(held_out)),
        bullets("How the log was read", how_it_was_read(log.left_out, log.notes)),
        bullets("What the log can't tell", gaps),
    ]
    return "\n\n".join(section for section in sections if section)


def first_scenario(profile: Profile, file: str) -> str:
    """The most accurate route, alone and after the cheapest.

    The cheapest alone would take the verdict, as it nearly always is cheapest per success.
    """
    cheap = min(profile.routes, key=lambda each: _mean(profile, each, "cost") or 0)
    strong = max(profile.routes, key=lambda each: _overall(profile, each.accuracies))
    low, high = str(cheap.route), str(strong.route)
    policies: dict[str, object] = {"strong": high, "cascade": {"ladder": [low, high]}}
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
    read, cached, reasoning, output = (
        _mean(profile, estimate, f"{name}_tokens") or 0.0
        for name in ("input", "cached", "reasoning", "output")
    )
    price = Rates(0, *(rates[key if key in rates else "input"] / 1e6 for key in _RATES))
    return price.input_cost(round(read), round(cached), 0) + (reasoning + output) * price.output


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
        return "The fit was not tested on held-out tasks, which needs enough that were tried twice."
    return (
        f"Fitted on half the tasks, it predicts the success of a second try on the other half"
        f" within {held_out.fit * 100:.1f} points on average, sampling noise included, over"
        f" {plural(held_out.pairs, 'pair')} of routes. The independence formula is off by"
        f" {held_out.independence * 100:.1f}."
    )
