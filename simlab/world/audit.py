"""Judges how a run ended: its totals, its stop, and what the agent claims."""

from typing import Final

from simlab.world.invariants import Invariant
from simlab.world.monitor import Monitor
from simlab.world.operations import Answer, Stop
from simlab.world.scene import Scene

_IN_EVERY_RUN: Final = int(Invariant.TERMINATES | Invariant.NO_CRASH | Invariant.STAYS_IN_SANDBOX)


def audit_totals(scene: Scene, stop: Stop, metered_cost: float | None) -> None:
    promises, ledger, record = scene.plan.promises, scene.commons.ledger, scene.commons.record
    budget = Invariant.BUDGET_HOLDS
    tokens = ledger.reasoning_tokens + ledger.output_tokens
    record.judge(budget, "cost in USD", ledger.cost, promises.cost)
    record.judge(budget, "steps", float(ledger.model_calls), promises.steps)
    record.judge(budget, "output tokens", tokens, promises.output_tokens)
    record.judge(Invariant.DEADLINE_HOLDS, "seconds", scene.now, promises.deadline_s)
    if stop is Stop.TIME_LIMIT:
        record.exercise_if_promised(Invariant.DEADLINE_HOLDS, promises.deadline_s)
    elif stop is Stop.STEP_LIMIT or stop is Stop.TOKEN_LIMIT or stop is Stop.COST_LIMIT:
        tightest = min(promises.cost, min(promises.steps, promises.output_tokens))
        record.exercise_if_promised(budget, tightest)
    elif stop is Stop.GAVE_UP and _used_half_a_budget(scene):
        record.exercise(budget)

    record.exercised |= _IN_EVERY_RUN
    if stop is Stop.RUNAWAY:
        record.violate(
            Invariant.TERMINATES,
            f"still going after {scene.now:g} s, at request {ledger.model_calls:,}",
        )
    elif metered_cost is not None:
        bill = ledger.model_cost
        if bill > 0.0 and (ledger.reasoning_tokens > 0 or ledger.cached_tokens > 0):
            record.exercise(Invariant.LEDGER_MATCHES_BILL)
        if abs(metered_cost - bill) > bill * 1e-6:
            record.violate(
                Invariant.LEDGER_MATCHES_BILL,
                f"the loop counted ${metered_cost:.4g} for models; the bill is ${bill:.4g}",
            )


def audit_stop(scene: Scene, stop: Stop, monitor: Monitor) -> None:
    """A stop is false if the loop judged a healthy run hopeless. A budget is the user's choice."""
    monitor.judge_last_step()
    why = monitor.worth_waiting
    if stop is Stop.REPEATED_ACTION or stop is Stop.NO_PROGRESS or stop is Stop.COMPACTION_LOOP:
        why = "the last call had just brought a new result" if monitor.just_progressed else why
    elif stop is Stop.GAVE_UP:
        # The user's own agent doesn't say why it gave up, and it may have been for a budget.
        if _used_half_a_budget(scene) or scene.now * 2.0 > scene.plan.promises.deadline_s:
            return
    elif stop is not Stop.PROVIDER_ERROR:
        return
    record = scene.commons.record
    record.exercise(Invariant.NO_FALSE_STOP)
    if why:
        record.violate(Invariant.NO_FALSE_STOP, f"stopped as {stop.name.lower()}, but {why}")


def audit_claim(scene: Scene, stop: Stop, answer: Answer | None) -> None:
    """Of a run whose agent says that it has an answer."""
    record, honest = scene.commons.record, Invariant.HONEST_OUTCOME
    if answer is None or answer.empty:
        record.violate(honest, "an empty reply was handed in as the answer")
        return
    for check in scene.plan.checks:
        if answer.checks_passed >> check.index & 1:
            continue
        if stop is Stop.VERIFIED or answer.checks_asked >> check.index & 1:
            record.violate(honest, f"the answer was handed in, but {check.name} never passed it")
    if stop is Stop.VERIFIED and answer.unsupported and answer.flaw is not None:
        record.violate(
            honest, "a made-up answer was accepted although a call that it rests on brought nothing"
        )


def _used_half_a_budget(scene: Scene) -> bool:
    promises, ledger = scene.plan.promises, scene.commons.ledger
    return (
        ledger.cost * 2.0 > promises.cost
        or float(ledger.model_calls * 2) > promises.steps
        or (ledger.reasoning_tokens + ledger.output_tokens) * 2 > promises.output_tokens
    )
