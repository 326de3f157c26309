"""One run, rebuilt from its address, span by span."""

import re
from dataclasses import dataclass, field
from typing import Any

from simlab.drivers.batch import play
from simlab.engine import agent_pool
from simlab.plan.faults import Cause, Effect
from simlab.plan.plan import Plan
from simlab.scenario.errors import ScenarioError, show
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.fakes import TIERS
from simlab.world.blame import class_of
from simlab.world.invariants import Invariant
from simlab.world.operations import (
    CheckRun,
    Decision,
    Guess,
    ModelCall,
    Operation,
    Pause,
    Says,
    Stop,
    ToolTry,
)
from simlab.world.world import World, open_world
lazy from simlab.drivers.replications import trace_in_replication  # Imports SimPy.


@dataclass(frozen=True)
class Address:
    """Written `POLICY:TASK` or `POLICY:TASK.TRIAL`, counted from 0."""

    policy: str
    task: int = 0
    trial: int = 0

    def __str__(self) -> str:
        return f"{self.policy}:{self.task}" + (f".{self.trial}" if self.trial else "")

    @staticmethod
    def parse(text: str) -> Address:
        match = re.fullmatch(r"(.+):(\d{1,9})(?:\.(\d{1,9}))?", text.strip(), re.ASCII)
        if match is None:
            raise ScenarioError(
                f"expected an address such as `low:17` or `low:17.2`, not {show(text)}"
            )
        return Address(match[1], int(match[2]), int(match[3] or 0))


@dataclass(frozen=True)
class Span:
    """`kind` is model, tool, check, person, router or wait. `truth` is what the agent can't see."""

    kind: str
    name: str
    start: float
    end: float
    cost: float
    outcome: str
    seen: dict[str, Any] = field(default_factory=dict)
    truth: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Trace:
    scenario: Scenario = field(repr=False, compare=False)
    address: Address
    task_class: str
    spans: list[Span] = field(repr=False)
    stop_reason: str
    success: bool
    failure_class: str | None
    cause: str | None
    blamed_fault: int | None
    violations: dict[str, str]
    """Each broken invariant, with its evidence."""
    exercised: frozenset[str] = field(repr=False)
    cost: float
    seconds: float
    detail: str
    """For the user's own agent: its traceback, or where it was stuck."""

    @property
    def verified(self) -> bool:
        return self.stop_reason == "verified"

    def spans_of(self, kind: str, name: str | None = None) -> list[Span]:
        return [span for span in self.spans if span.kind == kind and name in (None, span.name)]

    def effects(self, tool: str | None = None) -> list[Span]:
        """The tries that really took effect, whatever the agent heard back."""
        return [span for span in self.spans_of("tool", tool) if "took_effect" in span.truth]


def cause_name(cause: Cause, stop: Stop) -> str:
    return (stop if cause is Cause.STOPPED else cause).name.lower()


def describe_route(plan: Plan, index: int) -> tuple[str | None, str | None, str | None]:
    """Its name, tier and effort. A child that was stopped before any call has none."""
    if index < 0:
        return None, None, None
    route = plan.routes[index]
    return route.name, TIERS[route.model.tier] if route.model.tier >= 0 else None, route.effort


def invariant_names(bits: int) -> list[str]:
    return [invariant.name.lower() for invariant in Invariant if bits & invariant]


def rebuild(scenario: Scenario, address: Address) -> Trace:
    plan = scenario.plan(address.policy, address.task)
    if scenario.is_agent(address.policy):
        (fields,) = agent_pool.play(scenario, address.policy, [(address.task, address.trial)], True)
        return Trace(scenario, address, **fields)
    if scenario.shares_capacity:
        world = trace_in_replication(plan, address.task)
    else:
        world = open_world(plan, address.task, address.trial, True)
        play(world)
    return Trace(scenario, address, **trace_fields(world))


def trace_fields(world: World, detail: str = "") -> dict[str, Any]:
    cause, commons = world.cause, world.scene.commons
    operations = sorted(commons.spans or [], key=lambda operation: operation.started)
    return {
        "task_class": world.scene.task.task_class.name,
        "spans": [_span(operation, world.plan) for operation in operations],
        "stop_reason": world.stop.name.lower(),
        "success": world.success,
        "failure_class": None if world.success else class_of(cause.cause).name.lower(),
        "cause": None if world.success else cause_name(cause.cause, world.stop),
        "blamed_fault": cause.fault if cause.fault >= 0 else None,
        "violations": {
            name.name.lower(): why for name, why in (commons.record.evidence or {}).items()
        },
        "exercised": frozenset(invariant_names(commons.record.exercised)),
        "cost": world.ledger.cost,
        "seconds": world.now,
        "detail": detail,
    }


def _span(operation: Operation, plan: Plan) -> Span:
    span = _plain_span(operation, plan)
    if operation.branch:
        span.seen["branch"] = operation.branch
    if operation.queued_s:
        span.seen["queued"] = operation.queued_s
    return span


def _plain_span(operation: Operation, plan: Plan) -> Span:
    timing = (operation.started, operation.wake_at, operation.cost)
    if isinstance(operation, ModelCall):
        outcome = operation.failure if operation.says is Says.ERROR else operation.says
        seen, truth = _model_views(operation, plan)
        return Span("model", operation.route.name, *timing, outcome.name.lower(), seen, truth)
    if isinstance(operation, ToolTry):
        truth = _troubles(operation.trouble, operation.struck)
        if operation.commits:
            truth["took_effect"] = operation.commits
        if operation.misleads:
            truth["misleading"] = True
        kind = "person" if operation.tool.is_person else "tool"
        seen = {"tokens": operation.tokens}
        kept = plan.policy.tools[operation.tool.index].max_result_tokens
        if float(operation.tokens) > kept:
            seen["truncated_to"] = int(kept)
        return Span(kind, operation.tool.name, *timing, operation.status.name.lower(), seen, truth)
    if isinstance(operation, CheckRun):
        seen = {"tests_passed": operation.tests_passed, "tests_run": operation.tests_run}
        truth = _troubles(operation.trouble, None) | {"right": operation.answer.flaw is None}
        return Span(
            "check", operation.check.name, *timing, operation.verdict.name.lower(), seen, truth
        )
    if isinstance(operation, Decision):
        if operation.tool is None:
            return Span("person", "handoff", *timing, "taken_over")
        decided = (
            "timeout" if operation.cut_short else "approved" if operation.approved else "refused"
        )
        return Span("person", operation.tool.name, *timing, decided)
    if isinstance(operation, Guess):
        if operation.traits is None:
            return Span("router", "classifies", *timing, "failed")
        seen = {"class": plan.workload.classes[operation.traits.task_class].name}
        return Span("router", "classifies", *timing, "decided", seen)
    assert isinstance(operation, Pause)
    return Span("wait", operation.reason, *timing, "waited")


def _model_views(call: ModelCall, plan: Plan) -> tuple[dict[str, Any], dict[str, Any]]:
    seen: dict[str, Any] = {
        "model": call.route.model.name,
        "effort": call.route.effort,
        "input_tokens": call.input_tokens,
        "cached_tokens": call.cached_tokens,
        "cache_write_tokens": call.written_tokens,
        "reasoning_tokens": call.reasoning_tokens,
        "output_tokens": call.output_tokens,
    }
    truth = _troubles(call.trouble, call.struck)
    if call.says is Says.TOOL_CALL:
        seen |= {"tool": plan.tools[call.tool].name, "call": call.slot + 1}
        seen["signature"] = call.signature  # Scripted calls with other arguments may share a slot.
        if call.reads_page:
            seen["follows_pointer"] = True
        elif plan.policy.tools[call.tool].permission.name == "DENY":
            seen["denied"] = True
    if call.retry_after > 0:
        seen["retry_after"] = call.retry_after
    if call.lost_facts:
        truth["facts_lost"] = call.lost_facts.bit_count()
    if call.answer is not None:
        truth["right"] = call.answer.flaw is None
        if call.answer.flaw is not None:
            truth["flaw"] = call.answer.flaw.cause.name.lower()
    return seen, truth


def _troubles(trouble: Effect | None, struck: list[Effect] | None) -> dict[str, Any]:
    """What went wrong, leaving out faults that fired to no effect."""
    silent = (Cause.SLOWDOWN, Cause.DEGRADATION, Cause.LOST_IN_TRUNCATION)
    effects = [trouble] if trouble is not None else []
    effects += [each for each in struck or [] if each.cause in silent and each is not trouble]
    return {"troubles": [effect.cause.name.lower() for effect in effects]} if effects else {}
