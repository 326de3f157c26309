"""The provider's prompt cache."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.world.conversation import Conversation, Request
from simlab.world.operations import ModelCall
from simlab.world.task import Task


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class _Entry:
    def __init__(self, conversation: Conversation, tokens: i64, used_at: float) -> None:
        self.conversation = conversation
        self.compactions = conversation.compactions
        self.tokens = tokens
        self.used_at = used_at

    def prefix_of(self, request: Request) -> i64:
        earlier, now = self.conversation, request.conversation
        if earlier.messages is not None and now.messages is not None:
            shared = 0
            for was, message in zip(earlier.messages, now.messages, strict=False):
                if was[0] != message[0]:
                    break
                shared = message[1]
            return shared
        is_whole = self.compactions == now.compactions and request.input_tokens == now.tokens
        return self.tokens if earlier is now and is_whole else now.prompt_tokens


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class PromptCache:
    """One entry a route: changing the model or the effort misses."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._entries: dict[int, _Entry] = {}

    def serve(self, request: Request, call: ModelCall) -> None:
        model = request.route.model
        conversation = request.conversation
        if request.input_tokens < model.cache_min_tokens:
            return
        prefix = min(self._task.task_class.shared_prefix_tokens, conversation.prompt_tokens)
        sent_at = (self._task.prompt_sent_at or {}).get(request.route.index, -1.0)
        if conversation.messages is None and sent_at >= max(0.0, call.started - model.cache_ttl_s):
            prefix = conversation.prompt_tokens
        entry = self._entries.get(request.route.index)
        if entry is not None and call.started - entry.used_at <= model.cache_ttl_s:
            prefix = max(prefix, entry.prefix_of(request))
        if prefix >= model.cache_min_tokens:
            call.cached_tokens = min(prefix, request.input_tokens)
        call.written_tokens = request.input_tokens - call.cached_tokens
        self._entries[request.route.index] = _Entry(
            conversation, request.input_tokens, call.started
        )

    def share(self, call: ModelCall) -> None:
        """Other branches can read the prompt once a call is over; simultaneous ones all miss."""
        if self._task.prompt_sent_at is None:
            self._task.prompt_sent_at = {}
        self._task.prompt_sent_at[call.route.index] = call.started
