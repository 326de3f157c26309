"""The lines of work in one run of the user's agent, and what the model has said on them."""

from dataclasses import dataclass, field
from typing import Any

from simlab.world.operations import ModelCall, Says, ToolTry
from simlab.world.world import World


@dataclass(eq=False)
class Line:
    """Conversations that overlap in time each get one, so that their luck is their own."""

    world: World
    is_aside: bool = False
    in_flight: int = 0
    last: Turn | None = None
    real_results: dict[int, Any] = field(default_factory=dict)  # Kept for polls, by signature.

    def is_busy(self, now: float) -> bool:
        last = self.last
        just_asked = last is not None and last.call.says is Says.TOOL_CALL and not last.tries
        return self.in_flight > 0 or (just_asked and last is not None and last.call.wake_at == now)


@dataclass(eq=False)
class Turn:
    """One reply of the model, and what became of it."""

    handle: str
    call: ModelCall
    line: Line
    attempt: int
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    tries: list[ToolTry] = field(default_factory=list)
    result_text: str = ""  # As the tool gave it.
    first_report: str | None = None  # As the agent first passed it on.
    evidence: ToolTry | None = None  # The try that the report rests on.
    facts_to_redo: int | None = None
    restates: Turn | None = None

    @property
    def answer_turn(self) -> Turn | None:
        """The turn that first gave the answer in this one, if it has an answer."""
        return self.restates or (self if self.call.says is Says.ANSWER else None)

    @property
    def has_failed_a_check(self) -> bool:
        answer = self.call.answer
        return answer is not None and answer.checks_asked != answer.checks_passed
