"""What a log can't tell, what was assumed in its place, and what to log next."""

import math
from collections.abc import Iterable, Iterator
from statistics import NormalDist, fmean

from simlab.analysis.intervals import ALPHA, critical_value
from simlab.fitting.efforts import UNSTATED_EFFORT
from simlab.fitting.estimates import RouteEstimate
from simlab.fitting.profile import Profile
from simlab.fitting.values import ENOUGH
from simlab.report.formats import a_few, usd

_GAP_TO_FIND = 0.05
_POWER = 0.8
_AGREEMENT = 1 / 3  # Between two models' outcomes, at the assumed task correlation of 0.5.


def gaps(profile: Profile, added_efforts: list[str]) -> list[str]:
    lines = [*_of_assignment(profile), *_of_outcomes(profile), *_of_amounts(profile)]
    lines += _of_children(profile)
    if added_efforts:
        is_unstated = any(each.route.effort is None for each in profile.routes)
        lines.append(
            "Efforts that were never logged are guesses from published ratios"
            + (f", with the logged one taken as {UNSTATED_EFFORT}" if is_unstated else "")
            + ". Run a few tasks at each before you rely on them."
        )
    return lines


def _listed(names: Iterable[object]) -> str:
    return a_few(list(dict.fromkeys(map(str, names))), 4)


def _of_assignment(profile: Profile) -> Iterator[str]:
    covered = [(each, each.coverage) for each in profile.routes if each.coverage]
    if unmatched := [each for each in profile.routes if each.is_unmatched]:
        yield (
            f"{_listed(each.route for each in unmatched)} met tasks of their own, which a router"
            " may have picked as easy or hard. Elsewhere their accuracy is only a range, and"
            f" comparisons are inconclusive. {_rerun(unmatched, profile)} If tasks were assigned"
            " at random or by class, say so with --assignment."
        )
    elif unmet := [each.route for each, coverage in covered if coverage.unknown.any()]:
        yield (
            f"{_listed(unmet)} never met some classes, where their figures are only ranges. Send"
            " them a few tasks of each."
        )
    if linked := [each.route for each, coverage in covered if coverage.links]:
        yield (
            f"{_listed(linked)} met only some tasks. On the others they are taken to differ from"
            " the models that did as they do on their common tasks."
        )
    if late := [each.route for each, coverage in covered if coverage.after_failures.any()]:
        yield (
            f"{_listed(late)} only met tasks that had already failed, so their figures on all"
            " tasks rest on the correlation, and may flatter a cascade: go by the intervals. Give"
            " them some first attempts."
        )


def _rerun(unmatched: list[RouteEstimate], profile: Profile) -> str:
    """Sized as McNemar's test."""
    others = [each for each in profile.routes if each not in unmatched]
    pair = (unmatched + others)[:2]
    rate = fmean(value.value for each in pair for value in each.accuracies)
    disagree = max(_GAP_TO_FIND, 2 * rate * (1 - rate) * (1 - _AGREEMENT))
    reach = critical_value(ALPHA) + NormalDist().inv_cdf(_POWER)
    tasks = math.ceil(reach**2 * disagree / _GAP_TO_FIND**2 / 10) * 10
    costs = [each.amounts["cost"].means for each in pair if "cost" in each.amounts]
    spend = tasks * sum(fmean(mean.value for mean in means) for means in costs)
    return (
        f"To settle it, run {tasks:,} tasks, picked at random, on both"
        f" {' and '.join(str(each.route) for each in pair)}"
        + (f" (about {usd(spend)})" if len(costs) == 2 else "")
        + f": that finds a gap of {_GAP_TO_FIND * 100:g} points {_POWER:.0%} of the time."
    )


def _of_outcomes(profile: Profile) -> Iterator[str]:
    estimates, outcomes = profile.estimates, profile.estimates.outcomes
    if ungraded := [each.route for each in profile.routes if each.accuracies[0].between]:
        yield (
            f"No outcomes are logged for {_listed(ungraded)}, so accuracy is a guess of 50 to 90%."
            " Add a success column, or join one with --outcomes."
        )
        if len(ungraded) == len(profile.routes):
            return
    if len(estimates.attempts.models) > 1 and outcomes.shared_tasks.max() < ENOUGH:
        yield (
            "No two models started on enough of the same tasks, so how far they fail together is"
            " assumed, within a wide range. Run 100 tasks on both."
        )
    if outcomes.repeated_tasks < ENOUGH:
        yield (
            "Too few tasks were tried twice by one model, so how far a retry repeats a failure is"
            " assumed, within a wide range. Log a second trial of 100 tasks."
        )
    if not estimates.retries:
        yield (
            "Each row is taken as one attempt, with any retries of its own inside it. If runs were"
            " retried, log an attempt column, or simulated retries will come on top of them."
        )
    elif not outcomes.latent.has_feedback:
        yield "Retries show no gain from the check's findings, so none is assumed."
    if "false_accept" not in outcomes.audit.settings:
        yield "To measure escapes, audit some runs that passed, and log that as `correct`."
    elif "false_reject" not in outcomes.audit.settings:
        yield "No failed attempt was audited, so the check is assumed to reject no right answer."


def _of_amounts(profile: Profile) -> Iterator[str]:
    totals = profile.estimates.attempts.totals
    if not profile.has_costs:
        yield (
            "No cost is logged, nor the input and output tokens of a model with a known price:"
            " costs show as $0."
        )
    elif free := [each.route for each in profile.routes if _is_free(each, profile)]:
        yield f"Every logged cost of {_listed(free)} is 0, which is taken as free."
    if profile.costless:
        yield (
            f"Left out for lack of a cost or a known price: {_listed(profile.costless)}. Log a"
            " cost column."
        )
    if profile.prices:
        yield f"The cost of {_listed(profile.prices)} is its logged tokens at list prices."
    if (profile.estimates.attempts.rows["attempts"] > 1).any():
        yield (
            "Rows that sum up several attempts are split evenly, all on the row's model. Log each"
            " attempt to tell them apart."
        )
    if "tool_calls" not in totals:
        yield "Steps are unknown. To ask about step limits or faults in a call, log `model_calls`."
    if "seconds" not in totals:
        yield "Latency is not measured. To ask about it, log `seconds`."


def _is_free(estimate: RouteEstimate, profile: Profile) -> bool:
    return "cost" not in estimate.amounts and estimate.route.model not in profile.prices


def _of_children(profile: Profile) -> Iterator[str]:
    spawned = [brood for broods in profile.estimates.broods.values() for brood in broods]
    if unknown := [brood.role for brood in spawned if brood.hurts is None]:
        yield (
            f"The log can't tell what a wrong {_listed(unknown)} child does to its parent, so it"
            " does nothing, which flatters cheap children. Log children's outcomes."
        )
    if known := [brood.role for brood in spawned if brood.hurts is not None]:
        yield (
            f"Where a parent failed beside a wrong {_listed(known)} child, the child is taken as"
            " the cause. Hard tasks may explain part of that, which would favour cheap children."
        )
