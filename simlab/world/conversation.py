"""What a request carries. The world decides each turn from this alone."""

import math
from typing import Final, cast, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Route
from simlab.plan.faults import Cause, Effect
from simlab.plan.quantity import whole_tokens
from simlab.plan.workload import Needs, Spawn
from simlab.world.operations import ModelCall, Reply, Status, ToolResult, ToolTry

SHORT_RESULT_TOKENS: Final = 20  # An error, a refusal or a job's status.
_REFUSED: Final = Effect(Cause.TOOL_REFUSED)


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Conversation:
    """A message history, reduced to its size and to the results and findings still in it.

    Masks have one bit for each of the task's slots. `flaws` stands for the text of the results,
    which an agent passes on without being able to judge.
    """

    def __init__(self, prompt_tokens: i64, offered_tools: int) -> None:
        self.prompt_tokens = prompt_tokens
        self.tokens = prompt_tokens
        self.offered_tools = offered_tools
        self.compactions: i64 = 0
        # For a history rebuilt from each request: each message's hash, and the tokens so far.
        self.messages: list[tuple[int, int]] | None = None
        self.has_findings = False
        self.facts = 0
        self.unanswered = 0
        self.refused = 0
        self.behind_pointer = 0
        self.flaws: dict[int, Effect] | None = None
        self.children: dict[int, tuple[Spawn, Reply | None]] | None = None  # None for no answer.
        self.candidates: list[Reply] | None = None
        self.reasoning_kept = 1.0

    def add_reply(self, reply: Reply) -> None:
        self.tokens += reply.output_tokens

    def add_result(self, result: ToolResult, max_tokens: float, keep_pointer: bool) -> None:
        tried = cast(ToolTry, result)
        slot = tried.call.slot
        truncated = float(tried.tokens) > max_tokens
        self.tokens += whole_tokens(max_tokens) if truncated else tried.tokens
        if tried.status is not Status.OK:
            self._mark_unanswered(slot, tried.trouble)
            return
        lost = tried.lost_if_truncated if truncated else None
        if lost is not None and keep_pointer:
            self.behind_pointer |= 1 << slot
            return
        self.facts |= 1 << slot
        if self.unanswered or self.behind_pointer:
            self.unanswered &= ~self.facts
            self.behind_pointer &= ~self.facts
        flaw = tried.trouble if tried.misleads else lost
        if flaw is not None:
            self._note_flaw(slot, flaw)
        elif self.flaws:
            self.flaws.pop(slot, None)

    def add_refusal(self, reply: Reply) -> None:
        slot = cast(ModelCall, reply).slot
        self.tokens += SHORT_RESULT_TOKENS
        self.refused |= 1 << slot
        self._mark_unanswered(slot, _REFUSED)

    def add_child(self, number: int, spawn: Spawn, answer: Reply | None) -> None:
        if self.children is None:
            self.children = {}
        self.children[number] = (spawn, answer)
        self.tokens += SHORT_RESULT_TOKENS if answer is None else answer.output_tokens

    def lost_children(self) -> list[int]:
        """Those that brought no answer, where the task can't do without one."""
        reports = self.children or {}
        answered = {spawn.key for spawn, answer in reports.values() if answer is not None}
        return [
            number
            for number, (spawn, answer) in reports.items()
            if answer is None
            and (
                spawn.needs is Needs.ALL or (spawn.needs is Needs.ANY and spawn.key not in answered)
            )
        ]

    def add_candidates(self, answers: list[Reply], tokens: i64, reasoning_kept: float) -> None:
        """Other trajectories' answers, to deliberate on instead of working the task."""
        self.candidates = answers
        self.reasoning_kept = reasoning_kept
        self.tokens += tokens

    def add_complaint(self) -> None:
        """Tell the model that its last turn was of no use."""
        self.tokens += SHORT_RESULT_TOKENS

    def ask_for_evidence(self) -> None:
        """Send the model back to the calls that brought nothing, refused ones included."""
        self.add_complaint()
        self.refused = 0

    def add_findings(self, tokens: i64, outdated_facts: int) -> None:
        self.tokens += tokens
        self.has_findings = True
        self.refused = 0
        self._forget(outdated_facts)

    def replace_with_summary(self, summary: Reply) -> None:
        self.tokens = self.prompt_tokens + summary.output_tokens
        self.compactions += 1
        self._forget(cast(ModelCall, summary).lost_facts)

    def _mark_unanswered(self, slot: int, trouble: Effect | None) -> None:
        if not self.facts >> slot & 1:
            self.unanswered |= 1 << slot
            if trouble is not None:
                self._note_flaw(slot, trouble)

    def _note_flaw(self, slot: int, flaw: Effect) -> None:
        if self.flaws is None:
            self.flaws = {}
        self.flaws[slot] = flaw

    def _forget(self, facts: int) -> None:
        self.facts &= ~facts
        if self.flaws:
            self.flaws = {slot: flaw for slot, flaw in self.flaws.items() if not facts >> slot & 1}


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Request:
    """With `summary_tokens`, a request for a summary, which is billed and advances nothing."""

    def __init__(self, route: Route, conversation: Conversation, summary_tokens: i64 = 0) -> None:
        self.route = route
        self.conversation = conversation
        self.input_tokens = conversation.tokens
        self.summary_tokens = summary_tokens
        self.max_output_tokens = math.inf
        self.cap_counts_reasoning = True
