"""The fake checks."""

from typing import Final

from simlab.plan.fakes import Action, Check, Cue
from simlab.plan.faults import Cause, Effect
from simlab.world import chance
from simlab.world.injector import strike, with_cue
from simlab.world.operations import Answer, CheckRun, Verdict
from simlab.world.scene import Scene
from simlab.world.toolbox import timed_out_after

_FALSE_REJECT: Final = Effect(Cause.FALSE_REJECT)
_FALSE_ACCEPT: Final = Effect(Cause.FALSE_ACCEPT)
_TOO_SLOW: Final = Effect(Cause.VERIFIER_TIMEOUT)


def start_check(
    scene: Scene, check: Check, answer: Answer, timeout_s: float, verdict: Cue | None
) -> CheckRun:
    key = chance.derive(answer.key, chance.NAMED, check.key)
    identity = chance.derive(answer.identity, chance.IDENTITY, check.key)
    counter = answer.checks_run
    answer.checks_run += 1

    run = CheckRun(scene.now, check, answer)
    run.wake_at += chance.draw(check.latency, key, chance.CHECK_LATENCY, counter)
    run.pool = check.pool
    run.cost = chance.draw(check.cost, key, chance.CHECK_COST, counter)
    if check.faults:
        run.struck = strike(scene, check.faults, check.name, key, counter, identity)
    right = answer.flaw is None
    if right and chance.uniform(key, chance.CHECK_ERROR, counter) < check.false_reject:
        run.trouble = _FALSE_REJECT
    if not right and chance.uniform(identity, chance.CHECK_ERROR, 0) < check.false_accept:
        run.trouble = _FALSE_ACCEPT
    cue = verdict or scene.next_cue(check.script)
    if cue is not None:
        _follow(cue, run, right)
    run.verdict = Verdict.PASS if right == (run.trouble is None) else Verdict.FAIL
    if run.struck is not None:
        _disturb(run, run.struck, timeout_s)
    if run.wake_at > scene.now + timeout_s:
        run.wake_at = scene.now + timeout_s
        run.verdict = Verdict.TIMEOUT
        run.trouble = _TOO_SLOW
    return run


def settle_check(run: CheckRun) -> None:
    check, answer = run.check, run.answer
    if run.cut_short and run.verdict is not Verdict.TIMEOUT:
        run.verdict = Verdict.TIMEOUT
        run.trouble = None
    if run.verdict is Verdict.PASS:
        answer.checks_passed |= 1 << check.index
        run.tests_run = check.tests
        run.tests_passed = check.tests
    elif run.verdict is Verdict.FAIL:
        credit = 1.0 if answer.flaw is None else check.partial_credit
        run.tests_run = check.tests
        run.tests_passed = chance.round_fairly(
            (check.tests - 1) * credit, answer.identity, chance.PARTIAL_CREDIT
        )


def _follow(cue: Cue, run: CheckRun, right: bool) -> None:
    run.struck = with_cue(run.struck, cue.effect)
    if cue.delay >= 0.0:
        run.wake_at = run.started + cue.delay
    if cue.action is Action.PASS:
        run.trouble = None if right else _FALSE_ACCEPT
    elif cue.action is Action.FAIL:
        run.trouble = _FALSE_REJECT if right else None


def _disturb(run: CheckRun, struck: list[Effect], timeout_s: float) -> None:
    right = run.answer.flaw is None
    for effect in struck:
        cause = effect.cause
        if cause is Cause.VERIFIER_TIMEOUT:
            run.verdict = Verdict.TIMEOUT
            run.wake_at = run.started + timed_out_after(timeout_s)
        elif cause is Cause.UNREADABLE_VERDICT:
            run.verdict = Verdict.UNREADABLE
        elif cause is Cause.MISSING_CHECK:
            run.verdict = Verdict.MISSING
            run.wake_at = run.started
            run.cost = 0.0
        elif cause is (Cause.FALSE_REJECT if right else Cause.FALSE_ACCEPT):
            run.verdict = Verdict.FAIL if right else Verdict.PASS
        else:
            continue
        run.trouble = effect
        return
