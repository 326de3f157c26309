"""A sweep's conclusions in plain words."""

from itertools import pairwise

from simlab.report.formats import listed, usd
from simlab.study.break_evens import Lead, Line
from simlab.study.gaps import cheapest
from simlab.study.grid import label_of


def conclusions(lines: list[Line]) -> list[str]:
    """The main finding first."""
    if len(lines) == 1:
        return _about(lines[0])
    return [_overall(lines), *(f"With {where(line)}: {' '.join(_about(line))}" for line in lines)]


def where(line: Line) -> str:
    return ", ".join(f"{key}={label_of(value)}" for key, value in line.fixed.items())


def assumptions(lines: list[Line]) -> list[str]:
    """Those that hold in every cell, and what the sweep itself rests on."""
    first, *others = (cell for line in lines for cell in line.grid.values())
    shared = [
        text for text in first["assumptions"] if all(text in c["assumptions"] for c in others)
    ]
    if len(first["policies"]) == 1:
        return shared
    return [
        "A policy counts as clearly cheaper only after allowing for every pair in every cell.",
        *shared,
    ]


def _overall(lines: list[Line]) -> str:
    key, leads = lines[0].axis.key, [line.leads() for line in lines]
    if len(lines[0].policies) == 1:
        return f"With one policy there is no break-even; here is what {key} does to it."
    leaders = dict.fromkeys(lead.policy for of_line in leads for lead in of_line)
    clear = dict.fromkeys(
        policy for line in lines for policy in leaders for at in line.grid
        if not line.level_with(policy, at)
    )  # fmt: skip
    if crossed := sum(any(lead.crossing for lead in of_line) for of_line in leads):
        return (
            f"The cheapest policy per success changes with {key} for {crossed} of the"
            f" {len(lines)} choices of {listed(lines[0].fixed)}."
        )
    if len(clear) > 1:
        return (
            f"Which policy is cheapest per success depends on the settings: {listed(clear, 'or')}."
        )
    if not clear:
        return "No policy is clearly the cheapest per success in any cell."
    (policy,) = clear
    won = sum(not line.level_with(policy, at) for line in lines for at in line.grid)
    return f"{policy} is clearly cheapest per success in {won} of {lines[0].cells_in_sweep} cells."


def _about(line: Line) -> list[str]:
    leads = line.leads()
    if not leads:
        return ["No policy ever succeeded."]
    if len(line.policies) == 1:
        sentences = [_alone(line)]
    elif line.axis.scale is None or len(line.grid) == 1:
        sentences = _by_value(line)
    else:
        turns = [_turn(line, before, after) for before, after in pairwise(leads)]
        sentences = turns or [_unbroken(line, leads[0].policy)]
        sentences += [text for pair in pairwise(leads) for text in _third_parties(line, *pair)]
        for lead in leads:
            sentences += _ties(line, lead) if turns else []
            sentences += _success(line, lead.policy, lead.positions)
    first, *others = (cell["policies"] for cell in line.grid.values())
    if others and all(policies == first for policies in others):
        sentences.insert(
            0, f"{line.axis.key} changed no run: it is unused, never reached or overridden."
        )
    if dead := [line.label(at) for at, cell in line.grid.items() if cheapest(cell) is None]:
        sentences.append(f"No policy succeeded at {listed(dead)}.")
    return sentences


def _turn(line: Line, before: Lead, after: Lead) -> str:
    key = line.axis.key
    if after.crossing is None:
        return (
            f"{after.policy} is cheapest per success with {key} at"
            f" {line.label(after.positions[0])}. At the lower values tried, {before.policy} is"
            " never clearly cheaper than it, so no break-even is shown."
        )
    at = after.crossing.estimate()
    assert at.value is not None and at.low is not None and at.high is not None  # noqa: PT018
    if after.crossing.scale.is_whole and at.high - at.low == 1:
        return (
            f"{before.policy} is cheapest per success while {key} is at most"
            f" {line.label(at.low)}; from {line.label(at.high)}, {after.policy} is."
        )
    return (
        f"{before.policy} is cheapest per success until {key} reaches {line.label(at.value)}"
        f" (95% interval {line.label(at.low)} to {line.label(at.high)}); then {after.policy} is."
    )


def _third_parties(line: Line, before: Lead, after: Lead) -> list[str]:
    """Too faint to lead, but they would make the break-even between those two beside the point."""
    if (crossing := after.crossing) is None:
        return []
    near = (
        cheapest(cell) for at, cell in line.cells.items() if crossing.start <= at <= crossing.end
    )
    others = dict.fromkeys(
        name for name in near if name and name not in (before.policy, after.policy)
    )
    if not others:
        return []
    return [
        f"Where {before.policy} gives way to {after.policy}, {listed(others, 'or')} may be cheaper"
        " than both; more --tasks would tell."
    ]


def _unbroken(line: Line, policy: str) -> str:
    span = f"{line.axis.key} from {line.label(min(line.grid))} to {line.label(max(line.grid))}"
    level = {
        at: line.level_with(policy, at) for at, cell in sorted(line.grid.items()) if cheapest(cell)
    }
    rivals = listed(dict.fromkeys(other for others in level.values() for other in others), "or")
    if not rivals:
        return f"{policy} is cheapest per success for every value tried of {span}."
    if all(level.values()):
        return (
            f"No break-even is shown for {span}: {policy} is nowhere clearly cheaper per success"
            f" than {rivals}, and nowhere clearly dearer."
        )
    hinted = dict.fromkeys(best for at in level if (best := cheapest(line.grid[at])) != policy)
    hint = f" There {listed(map(str, hinted), 'or')} looks cheaper; more --tasks would tell."
    return (
        f"No break-even is shown for {span}: {policy} is cheapest per success, except that at"
        f" {listed(line.label(at) for at in level if level[at])} it can't be told from {rivals}."
    ) + hint * bool(hinted)


def _ties(line: Line, lead: Lead) -> list[str]:
    level = [set(line.level_with(lead.policy, at)) for at in lead.positions]
    always = [other for other in line.policies if all(other in others for others in level)]
    if not always:
        return []
    return [f"Where {lead.policy} leads, it is not clearly cheaper than {listed(always, 'or')}."]


def _by_value(line: Line) -> list[str]:
    by_leader: dict[str | None, list[float]] = {}
    for at, cell in line.grid.items():
        if (best := cheapest(cell)) is not None:
            by_leader.setdefault(None if line.level_with(best, at) else best, []).append(at)
    clauses = [
        f"{'no policy is clearly' if policy is None else f'{policy} is'} cheapest per success"
        f" with {line.axis.key} at {listed(map(line.label, positions), 'or')}"
        for policy, positions in by_leader.items()
    ]
    summary = "; ".join(clauses) + "."
    return [
        summary if next(iter(by_leader)) else f"N{summary[1:]}",
        *(text for name, at in by_leader.items() if name for text in _success(line, name, at)),
    ]


def _success(line: Line, policy: str, positions: list[float]) -> list[str]:
    losses = line.success_given_up(policy, positions)
    if not losses:
        return []
    ahead = sorted(losses, key=losses.__getitem__, reverse=True)
    return [
        f"A trade-off: where {policy} is cheapest, it succeeds less often than {listed(ahead)},"
        f" by up to {losses[ahead[0]] * 100:.1f} points."
    ]


def _alone(line: Line) -> str:
    (policy,) = line.policies
    costs = [
        f"{usd(cost)} at {line.label(at)}"
        for at, cell in line.grid.items()
        if (cost := cell["policies"][policy]["cost_per_success"]["value"]) is not None
    ]
    shown = costs if line.axis.scale is None else dict.fromkeys([costs[0], costs[-1]])
    return f"Over {line.axis.key}, a success of {policy} costs {listed(shown)}."
