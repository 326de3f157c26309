"""One run under chosen faults, judged by the built-in invariants and the user's own."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from simlab.engine.trace import Address
from simlab.replaying import Run, run_at
from simlab.report.formats import bullets
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.schema.expect import INVARIANTS

OwnInvariant = Callable[[Run], object]
"""Broken if it fails an `assert`, or returns False or a message."""


def only_policy(scenario: Scenario, policy: str | None) -> str:
    if policy is None and len(scenario.policies) > 1:
        raise ScenarioError(f"name a policy: {', '.join(scenario.policies)}")
    name = policy or scenario.policies[0]
    scenario.plan(name)
    return name


def known_names(what: str, given: str | Iterable[str], known: Collection[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            raise ScenarioError(unknown(what, name, known))
    return names


def simulate(
    scenario: Source,
    policy: str | None = None,
    *,
    faults: Sequence[Mapping[str, Any]] | None = None,
    settings: Mapping[str, Any] | None = None,
    task: int = 0,
    trial: int = 0,
    seed: int | None = None,
) -> Run:
    """One run. `faults`, if given, replace the scenario's own."""
    changes = dict(settings or {}) | ({} if faults is None else {"faults": faults})
    loaded = load(scenario, changes, seed=seed)
    return run_at(loaded, Address(only_policy(loaded, policy), int(task), int(trial)))


def violations(run: Run, own: Iterable[OwnInvariant], allowed: Collection[str]) -> dict[str, str]:
    """Each broken invariant, with its evidence."""
    found = {name: why for name, why in run.violations.items() if name not in allowed}
    for invariant in own:
        try:
            outcome = invariant(run)
        except AssertionError as error:
            outcome = str(error).partition("\n")[0] or False
        if isinstance(outcome, str) or not (outcome is None or outcome):
            name = getattr(invariant, "__name__", repr(invariant))
            found[name] = str(outcome or "it doesn't hold")
    return found


def assert_invariants(run: Run, *own: OwnInvariant, allow: str | Iterable[str] = ()) -> None:
    """Fails with the timeline, the evidence, the usual fix and the replay command.

    `allow` names built-in invariants that may break.
    """
    __tracebackhide__ = True
    found = violations(run, own, known_names("invariant", allow, INVARIANTS))
    if found:
        yours = [f"{name}: {why}" for name, why in found.items() if name not in run.violations]
        parts = [
            f"broke {', '.join(found)}",
            run.timeline(),
            bullets("Broken invariants of your own", yours),
            f"Replay: {run.replay_command}",
        ]
        raise AssertionError("\n\n".join(part for part in parts if part))
