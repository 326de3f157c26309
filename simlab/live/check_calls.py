"""A run of a fake check by the user's agent. The caller does the waiting."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from simlab.live import texts
from simlab.live.lines import Turn
from simlab.live.session import Session, Steps
from simlab.plan.fakes import Action, Check, Cue


@dataclass(frozen=True)
class CheckReport:
    """True only for a pass."""

    verdict: str
    """`pass`, `fail`, `timeout`, `unreadable` or `missing`."""
    check: str
    findings: str
    """For the model to read after a failure; otherwise empty."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed


def answer_among(session: Session, values: Iterable[object]) -> Turn:
    """A real check often takes a folder or a diff, so with no answer given it means the latest."""
    found = (session.recognise(value) for value in values if value is not None)
    latest = session.answers[-1] if session.answers else None
    return next(filter(None, found), None) or latest or session.own_turn()


def run_check(
    session: Session, check: Check, turn: Turn, timeout_s: float | None, passes: bool | None = None
) -> Steps[CheckReport]:
    """`passes` is the verdict of a real check, if one has run."""
    action = Action.PASS if passes else Action.FAIL
    cue = None if passes is None else Cue(action, None, -1, 0, None, -1.0, -1, -1)
    longest_s = math.inf if timeout_s is None else float(timeout_s)
    result = session.start(turn.line, lambda world: world.check(check, turn.call, longest_s, cue))
    try:
        yield result.wake_at
    finally:
        session.settle(result, completed=False)
    verdict = result.verdict.name.lower()
    findings = f"{texts.tag('findings', turn.handle)} {check.name} failed."
    return CheckReport(verdict, check.name, findings if verdict == "fail" else "")


def verify(session: Session, answer: object, timeout_s: float | None) -> Steps[CheckReport]:
    turn = session.turn_behind(answer)
    for check in session.plan.checks:
        report = yield from run_check(session, check, turn, timeout_s)
        if not report:
            break
    return report
