"""What a reader must know before acting on a result."""

from simlab.analysis.analysis import Analysis
from simlab.analysis.blind_spots import escapes_are_unmeasured, routes_used
from simlab.report.formats import a_few, percent
from simlab.scenario.document import dotted
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import DRAWS

_MANY_RUNS = 0.01
_MOST_NAMED = 8
_FITTED_CORRELATION = ("workload", "correlation", "task")
_ASSUMED = "assumed, not measured"
_ENDED_BY = {
    "attempt_limit": "limits.attempts",
    "step_limit": "limits.steps",
    "token_limit": "limits.output_tokens",
    "time_limit": "limits.time",
    "cost_limit": "limits.cost",
    "repeated_action": "limits.repeats",
    "no_progress": "limits.steps_without_progress",
    "same_check_failing": "limits.same_check",
    "compaction_loop": "compaction.breaker",
    "context_overflow": "the model's context_window",
    "output_cap": "the model's output_cap",
    "child_failed": "a child that failed or was beyond a cap",
    "script_ended": "the end of the script",
    "runaway": "the simulator's horizon (runaway)",
}


def limits_reached(analysis: Analysis) -> list[str]:
    lines = []
    for reason, setting in _ENDED_BY.items():
        # One runaway run can cost as much as thousands of others.
        least = 1e-12 if reason == "runaway" else _MANY_RUNS
        ended = {
            name: policy.stop_reasons.get(reason, 0) / policy.runs
            for name, policy in analysis.policies.items()
        }
        worst_first = sorted(ended.items(), key=lambda item: -item[1])
        shares = [f"{percent(share)} of {name}" for name, share in worst_first if share >= least]
        if shares:
            more = f", and runs of {len(shares) - _MOST_NAMED} more" if shares[_MOST_NAMED:] else ""
            lines.append(f"{setting} ended {', '.join(shares[:_MOST_NAMED])}{more}.")
    return lines


def assumptions(analysis: Analysis) -> list[str]:
    scenario = analysis.scenario
    spec, correlation = scenario.spec, scenario.spec.workload.correlation
    given = correlation.model_fields_set
    origin = "as given" if "task" in given and given & {"model", "model_of_rest"} else _ASSUMED
    origin = "from the fit" if _FITTED_CORRELATION in scenario.fit_errors.errors else origin
    if any(spec.models[route.model.name].correlation for route in routes_used(scenario)):
        origin += "; a model's own `correlation` wins"
    lines = [
        f"Hard tasks stay hard: correlation is task {correlation.task:.3g},"
        f" model {correlation.model_share:.3g} ({origin})."
    ]
    loops = {name: policy for name, policy in spec.policies.items() if policy.agent is None}
    unlimited = [
        name for name, loop in loops.items() if "attempts" not in loop.limits.model_fields_set
    ]
    if unlimited:
        who = "" if len(unlimited) == len(spec.policies) else f" for {', '.join(unlimited)}"
        usual = " or ".join(
            sorted({str(loops[name].limits.default_attempts) for name in unlimited})
        )
        lines.append(
            f"Attempts{who} are by default the ladder's length, or {usual} without a ladder."
        )
    lines += _about_checks(analysis)
    lines += _about_tasks(scenario)
    lines += _about_branches(analysis)
    lines += [
        f"{name} ran tools of its own, which had no simulated latency, cost or faults;"
        " let fakes stand in for them."
        for name, runs in analysis.runs.policies.items()
        if runs["real_tool_calls"].any()
    ]
    return lines + _about_intervals(analysis) + _about_logs(scenario) + _sources(scenario)


def _about_checks(analysis: Analysis) -> list[str]:
    spec = analysis.scenario.spec
    lines = []
    can_err = any(fault.site.value == "verifier" for fault in spec.faults) or any(
        check.false_accept or check.false_reject or check.script or check.wraps
        for check in spec.verifier.all_checks().values()
    )
    if not can_err:
        lines.append("The verifier is perfect, which flatters retries and ladders.")
    continues = any(
        policy.retry == "continue" and analysis.runs.policies[name]["attempts"].max() > 1
        for name, policy in spec.policies.items()
    )
    uses_tools = any(policy["tool_calls_per_run"].value for policy in analysis.policies.values())
    has_profiles = any(route.totals is None for route in routes_used(analysis.scenario))
    if continues and uses_tools and has_profiles and "redo" not in spec.verifier.model_fields_set:
        lines.append("After a failed check the model redoes half its tool calls (verifier.redo).")
    return lines


def _about_branches(analysis: Analysis) -> list[str]:
    spec, policies = analysis.scenario.spec, analysis.policies.values()
    lines = []
    if analysis.scenario.shares_capacity:
        lines.append(
            "Each replication starts idle, with full buckets, and runs until its last task ends."
        )
    spawns = [
        s for each in (spec.workload.classes | spec.workload.roles).values() for s in each.spawns
    ]
    if any("correlation" not in spawn.model_fields_set for spawn in spawns):
        lines.append("A child's difficulty has a correlation of 0.5 with its parent's (assumed).")
    roles = {role.casefold() for role in spec.workload.roles}
    named = {role for policy in spec.policies.values() for role in policy.subagent_defaults}
    if unused := sorted(role for role in named if role.casefold() not in roles):
        lines.append(f"subagent_defaults names roles that the workload lacks: {', '.join(unused)}.")
    is_given = spec.workload.model_fields_set & {"clustering", "trajectory_clustering"}
    if not is_given and any(policy["mean_at_k"].value is not None for policy in policies):
        lines.append("How often wrong answers agree is fitted to published maths benchmarks.")
    if any(policy["heavy_mean"].value is not None for policy in policies):
        lines.append(
            "Unless you gave a deliberator's skill, it is fitted to results in which deliberation"
            " beats voting by only 1.2 ± 1.0 points. Take that advantage as illustrative."
        )
    return lines


def _about_tasks(scenario: Scenario) -> list[str]:
    listed = len(scenario.task_rows)
    if scenario.tasks < listed:
        return [f"Only the first {scenario.tasks:,} of the {listed:,} listed tasks ran."]
    if scenario.tasks > listed > 0:
        return [
            f"The {listed:,} listed tasks were repeated, with new luck, to make {scenario.tasks:,}."
        ]
    return []


def _about_intervals(analysis: Analysis) -> list[str]:
    scenario, lines = analysis.scenario, []
    served = analysis.runs.served
    if served and served.are_one_replication:
        return [
            "These runs shared capacity or outages, so they are one replication, which bounds"
            " little. To see the spread, serve again with other seeds."
        ]
    if served and scenario.is_probed:
        return ["Intervals of served runs leave out unsure settings and a fit's uncertainty."]
    if scenario.unsure:
        ranges = "; ".join(f"{dotted(path)} {ends}" for path, ends in scenario.unsure.items())
        lines.append(f"Intervals include {DRAWS} draws of the unsure settings: {ranges}.")
    if scenario.fit_errors.errors:
        lines.append("Intervals include the fit's own uncertainty, which more runs don't shrink.")
    return lines or [
        "Intervals are simulation noise only: they take every setting as exact."
        " Mark a guess as {between: [low, high]}."
    ]


def _about_logs(scenario: Scenario) -> list[str]:
    spec = scenario.spec
    lines = [note for log in (spec.uncertainty or {}).values() for note in log.notes]
    if escapes_are_unmeasured(scenario):
        lines.append("Success means that the logged check passed. Escapes are not measured.")
    elif not spec.verifier.audited:
        lines.append("The logged success rates are taken as truly right answers, before the check.")
    whole = sorted({route.name for route in routes_used(scenario) if route.is_whole_attempt})
    if whole:
        lines.append(
            f"An attempt of {a_few(whole)} counts as one call: cost and time limits cut it short,"
            " limits on steps don't apply, and a provider's error rate counts once an attempt."
        )
    return lines


def _sources(scenario: Scenario) -> list[str]:
    spec = scenario.spec
    routed = {route.model.name for route in routes_used(scenario)}
    has_agent = any(policy.agent for policy in spec.policies.values())
    models = {name: model for name, model in spec.models.items() if name in routed or has_agent}
    costed = {route.model.name for route in routes_used(scenario) if route.most_flat_cost}
    described = [(name, model.basis) for name, model in models.items()]
    described += [(name, tool.basis) for name, tool in spec.tools.items()]
    described.append(("verifier", spec.verifier.basis))
    described += [(f"{name} prices", model.price.source) for name, model in models.items()]
    described += [
        (name, "no price is given, so its calls are free")
        for name, model in models.items()
        if not model.price.model_fields_set and name not in costed
    ]
    by_text: dict[str, list[str]] = {}
    for name, text in described:
        if text:
            by_text.setdefault(text.rstrip("."), []).append(name)
    return [f"{', '.join(names)}: {text}." for text, names in by_text.items()]
