"""When to replace the history with a summary, and when that has stopped helping."""

from typing import final

from mypy_extensions import mypyc_attr

from simlab.plan.policy import CompactionRules
from simlab.world.conversation import Conversation


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Compactor:
    """One for each attempt."""

    def __init__(self, rules: CompactionRules, context_window: float) -> None:
        self.summary_tokens = rules.summary_tokens
        self._breaker = rules.breaker
        self._at_tokens = min(rules.at_tokens, rules.at_window_share * context_window)
        self._since_progress = 0

    def is_due(self, conversation: Conversation) -> bool:
        shrinks = conversation.tokens > conversation.prompt_tokens + self.summary_tokens
        return shrinks and float(conversation.tokens) > self._at_tokens

    def is_thrashing(self) -> bool:
        return self._since_progress >= self._breaker

    def after_compaction(self) -> None:
        self._since_progress += 1

    def after_progress(self) -> None:
        self._since_progress = 0
