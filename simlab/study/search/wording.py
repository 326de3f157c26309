"""An optimization in words and tables."""

import math

from simlab.analysis.blind_spots import is_confounded
from simlab.report import caveats
from simlab.report.blocks import Bullets, Code, Section, Text
from simlab.report.figures import Candidate, Findings, Frontier
from simlab.report.findings import numbers
from simlab.report.formats import (
    a_few,
    format_of,
    listed,
    percent,
    plural,
    signed_with_interval,
    usd,
    with_interval,
)
from simlab.report.sections import benchmark, size
from simlab.report.verdict import verdict
from simlab.study.search.confirmation import Constraint, against_first
from simlab.study.search.frontier import CLOSE_CALL
lazy from simlab.study.search.optimized import Optimization

_MOST_KEYS = 10
_STATUS = {"met": "met", "too_close": "can't tell", "missed": "missed"}
_SUBJECTS = {
    "success_rate": "Success of at least",
    "escape_rate": "Escapes of at most",
    "latency_p95": "A p95 latency of at most",
}


def sections(found: Optimization) -> list[Section]:
    lead, *reasons = conclusion(found)
    result = found.confirmation
    to_paste = {
        "found": "The policy, to paste into the scenario",
        "first_is_best": "The policy to keep",
        "unconfirmed": "The candidate, which is not confirmed",
        "infeasible": "The nearest policy",
    }
    every = [
        Section("", [Text(lead), Bullets(reasons)]),
        Section(to_paste[found.outcome], [Code(found.to_yaml())]),
        Section(f"On fresh tasks: {size(result)}", benchmark(result).parts),
        numbers(_frontier(found)),
        Section("Limits that ended many runs", [Bullets(caveats.limits_reached(result))]),
        Section("The search", [Bullets(notes(found))]),
        Section("Assumptions", [Bullets(caveats.assumptions(result))]),
    ]
    return [section for section in every if section]


def findings(found: Optimization) -> Findings:
    sentences = [*conclusion(found), *notes(found)]
    return Findings("Optimization", sentences, [_frontier(found)], found.to_yaml())


def _frontier(found: Optimization) -> Frontier:
    has_winner = found.outcome in ("found", "first_is_best")
    candidates = [
        Candidate(
            point.label,
            point.cost_per_success,
            point.success_rate,
            point.latency_p95,
            point.is_on_frontier,
            is_winner=has_winner and point.label == found.name,
        )
        for point in found.frontier
    ]
    title = f"The frontier, roughly: {plural(found.frontier[0].runs, 'fresh run')} of each"
    return Frontier(title, found.first, candidates)


def conclusion(found: Optimization) -> list[str]:
    result = found.confirmation
    paired = verdict(result)[1:] if found.name != found.first else []
    broken = listed(result[found.name].violations)
    alarm = [f"{found.name} broke {broken}, which the search doesn't weigh."] if broken else []
    constraints = [
        _constraint(each, found.first)
        for each in found.constraints
        if paired or each.metric != "success_rate_difference"
    ]
    close_calls = [
        f"A policy at about {usd(point.cost_per_success)} per success was too near a constraint to"
        " call; see the frontier. More --runs may settle it, or a looser limit admit it."
        for point in found.frontier
        if point.label.startswith(CLOSE_CALL)
    ]
    return [_lead(found), *paired, *constraints, *close_calls, *alarm]


def _lead(found: Optimization) -> str:
    result, name, first = found.confirmation, found.name, found.first
    cost, success = (result[name][metric].value for metric in ("cost_per_success", "success_rate"))
    figures = f"{usd(cost)} per success, with {percent(success)} of runs succeeding"
    statuses = {each.status for each in found.constraints}
    doubt = " It may still miss a constraint." if "too_close" in statuses else ""
    if found.outcome == "infeasible":
        if cost is None:
            return "No policy that was tried ever succeeded."
        return (
            f"No policy that was tried meets the constraints. The nearest, {name}, costs {figures}."
        )
    if found.outcome == "first_is_best":
        return (
            f"Keep {first}: the search found nothing cheaper that meets the constraints."
            f" It costs {figures}.{doubt}"
        )
    if found.outcome == "unconfirmed":
        why = f"is not clearly cheaper than {first}"
        if "missed" in statuses:
            why = "missed a constraint"
        elif is_confounded(result.scenario, name, first):
            why = f"rests on routes that were logged on other tasks than {first}'s"
        return (
            f"No confirmed winner: on fresh tasks the best candidate, {name}, {why}."
            f" It costs {figures}."
        )
    change = against_first(result, name, first)[0].value
    if change is None:
        return f"Found a policy that costs {figures}.{doubt}"
    against = f"{percent(abs(change))} {'less' if change < 0 else 'more'} than {first}"
    excuse = ", which misses the constraints" if change > 0 else ""
    return (
        f"Found a policy that costs {usd(cost)} per success, {against}{excuse}."
        f" It succeeds in {percent(success)} of runs.{doubt}"
    )


def _constraint(constraint: Constraint, first: str) -> str:
    estimate, status = constraint.estimate, _STATUS[constraint.status]
    if constraint.metric == "success_rate_difference":
        difference = signed_with_interval(estimate, " points")
        return f"No less success than {first}: {status}, at {difference}."
    show = format_of(constraint.metric)
    limit = f"{_SUBJECTS[constraint.metric]} {show(constraint.limit)}"
    return f"{limit}: {status}, at {with_interval(estimate, show)}."


def notes(found: Optimization) -> list[str]:
    space = found.space
    count = f"{space.size:,}" if space.size < 10**9 else f"about 10^{round(math.log10(space.size))}"
    widest = sorted(space.dimensions, key=lambda each: -len(each.choices))
    keys = a_few([f"{'.'.join(each.path)} ({len(each.choices)})" for each in widest], _MOST_KEYS)
    lines = [
        f"{plural(found.search_runs, 'run')} over a space of {count} policies, seed"
        f" {found.scenario.seed}. Choices: {keys}. Other settings are those of {found.first}.",
        *found.notes,
    ]
    if found.scenario.is_probed:
        lines.append(
            "The search and the frontier take unsure settings at their midpoints and fitted ones"
            " as exact. The confirmation includes their uncertainty."
        )
    if found.outcome == "unconfirmed" or any(c.status == "too_close" for c in found.constraints):
        lines.append("More --runs and --tasks narrow simulation noise, but not unsure settings.")
    if found.confirmation[found.name]["escape_rate"].value and not any(
        each.metric == "escape_rate" for each in found.constraints
    ):
        lines.append("Wrong answers that pass were not limited; see --max-escapes.")
    return lines
