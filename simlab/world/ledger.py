"""What a run used and was billed."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.world.operations import (
    Answer,
    CheckRun,
    Decision,
    ModelCall,
    Says,
    ToolTry,
    Verdict,
)


@final
class Tallies:
    """Counts that only runs with a router, branches or shared capacity have."""

    def __init__(self) -> None:
        self.routed = 0
        self.misrouted = 0
        self.router_failures = 0
        self.router_cost = 0.0
        self.children = 0
        self.ensembles = 0
        self.thinkers_right = 0.0  # The sum of each ensemble's share.
        self.ensembles_with_right = 0
        self.votes_right = 0
        self.heavy_ensembles = 0
        self.heavy_right = 0.0
        self.heavy_with_right = 0
        self.queued_s = 0.0
        self.throttled = 0


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Ledger:
    def __init__(self) -> None:
        self.model_calls: i64 = 0
        self.tool_calls: i64 = 0
        self.real_tool_calls = 0  # Run by the user's agent with no fake involved.
        self.attempts: i64 = 0
        self.retries: i64 = 0
        self.input_tokens = 0.0
        self.cached_tokens = 0.0
        self.reasoning_tokens = 0.0
        self.output_tokens = 0.0
        self.input_cost = 0.0
        self.reasoning_cost = 0.0
        self.output_cost = 0.0
        self.flat_cost = 0.0
        self.tool_cost = 0.0
        self.check_cost = 0.0
        self.people_cost = 0.0
        self.escape_cost = 0.0
        self.extra: Tallies | None = None
        self.tests_run = 0
        self.tests_passed = 0
        self.handed_off = False
        self._checked: Answer | None = None
        self._tests_in_passed_checks = 0

    @property
    def model_cost(self) -> float:
        return self.input_cost + self.reasoning_cost + self.output_cost + self.flat_cost

    @property
    def cost(self) -> float:
        spent = self.model_cost + self.tool_cost + self.check_cost + self.people_cost
        return spent + self.escape_cost + (0.0 if self.extra is None else self.extra.router_cost)

    def tallies(self) -> Tallies:
        if self.extra is None:
            self.extra = Tallies()
        return self.extra

    def on_work(self, attempt: i64, is_retry: bool) -> None:
        self.attempts = max(self.attempts, attempt + 1)
        if is_retry:
            self.retries += 1

    def on_call(self, call: ModelCall) -> None:
        rates = call.route.model.rates_for(call.input_tokens)
        input_cost = rates.input_cost(call.input_tokens, call.cached_tokens, call.written_tokens)
        reasoning, output = float(call.reasoning_tokens), float(call.output_tokens)
        reasoning_cost, output_cost = reasoning * rates.output, output * rates.output
        call.cost = input_cost + reasoning_cost + output_cost + call.flat_cost
        self.model_calls += 1
        self.input_tokens += float(call.input_tokens)
        self.cached_tokens += float(call.cached_tokens)
        self.reasoning_tokens += reasoning
        self.output_tokens += output
        self.input_cost += input_cost
        self.reasoning_cost += reasoning_cost
        self.output_cost += output_cost
        self.flat_cost += call.flat_cost
        if call.says is Says.TOOL_CALL:
            self.tool_calls += 1

    def on_try(self, tried: ToolTry) -> None:
        if tried.tool.is_person:
            self.people_cost += tried.cost
        else:
            self.tool_cost += tried.cost

    def on_check(self, run: CheckRun) -> None:
        self.check_cost += run.cost
        if run.answer is not self._checked:
            self._checked = run.answer
            self._tests_in_passed_checks = 0
        self.tests_run = self._tests_in_passed_checks + run.tests_run
        self.tests_passed = self._tests_in_passed_checks + run.tests_passed
        if run.verdict is Verdict.PASS:
            self._tests_in_passed_checks += run.tests_run

    def on_decision(self, decision: Decision) -> None:
        self.people_cost += decision.cost
        if decision.tool is None:
            self.handed_off = True
