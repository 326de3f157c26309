"""Read a request's messages as the world's view of it: its size, and the evidence in it."""

from simlab.live import texts
from simlab.live.chat import ChatRequest, Item, Message, ToolCall, ToolOutput
from simlab.live.evidence import Reading, take_output, take_quotes
from simlab.live.lines import Line, Turn
from simlab.live.purpose import is_models, purpose_of, text_of
from simlab.live.recognition import quoted_answer
from simlab.live.session import Session
from simlab.world.conversation import Conversation


class Reader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._prompt_padding: int | None = None
        self._opened: set[Line] = set()
        self._tool_tokens: dict[tuple[str, ...], int] = {}

    def read(self, request: ChatRequest) -> Reading:
        session = self._session
        indexes = session.catalog.tool_indexes
        offered = 0
        if request.tool_choice != "none":
            offered = sum(1 << indexes[name] for name in request.tools if name in indexes)
        session.unknown_tools |= request.tools.keys() - indexes.keys()
        turns = self._turns_of(request.items)
        purpose = purpose_of(session, request, turns, offered != 0)
        if purpose.is_aside:
            line = session.free_line(aside=True)
        else:
            line = self._line_of(turns) or session.free_line()
        if line in self._opened or line.is_aside:
            conversation = Conversation(0, offered)
        else:
            conversation = line.world.open_conversation(offered)
            self._opened.add(line)
        reading = Reading(line, purpose, conversation)
        if purpose.candidates:
            conversation.add_candidates([turn.call for turn in purpose.candidates], 0, 1.0)
        self._walk(request, turns, reading)
        last = line.last
        if last and last.call.answer and not (last.has_failed_a_check or conversation.has_findings):
            line.world.sample_again()
        return reading

    def _turns_of(self, items: list[Item]) -> list[Turn | None]:
        """The model's turn behind each item. Equal texts are matched from the newest back."""
        known = self._session.turns
        by_text: dict[str, list[Turn]] = {}
        for turn in known.values():
            if turn.text:
                by_text.setdefault(turn.text, []).append(turn)
        turns: list[Turn | None] = []
        for item in reversed(items):
            if not isinstance(item, Message):
                turns.append(known.get(item.id if isinstance(item, ToolCall) else item.call_id))
            elif item.role != "assistant" or not item.text:
                turns.append(None)
            elif same := by_text.get(item.text):
                turns.append(same.pop() if len(same) > 1 else same[0])
            else:
                turns.append(quoted_answer(item.text, known.values()))
        return turns[::-1]

    def _line_of(self, turns: list[Turn | None]) -> Line | None:
        """Tool calls have handles of their own; an answer's text may be that of another line."""
        latest = None
        for turn in filter(None, reversed(turns)):
            said = turn.answer_turn or turn
            if not said.line.is_aside:
                if said.tool:
                    return said.line
                latest = latest or said.line
        return None if latest is None or latest.in_flight else latest

    def _walk(self, request: ChatRequest, turns: list[Turn | None], reading: Reading) -> None:
        session, conversation = self._session, reading.conversation
        tokens = self._unsent_and_tool_tokens(request, reading.line)
        messages = [(hash(tuple(request.tools)), 0)]
        unanswered: Turn | None = None  # An answer that the agent has yet to respond to.
        for item, turn in zip(request.items, turns, strict=True):
            text = text_of(item)
            size = texts.tokens_in(text)
            if isinstance(item, Message) and (turn is None or turn.line.is_aside):
                take_quotes(session, text, reading)
            if is_models(item):
                size = size if turn is None else turn.call.output_tokens
                unanswered = None if turn is None or reading.line.is_aside else turn.answer_turn
            elif unanswered is not None:
                size = max(size, session.plan.findings_tokens)
                if unanswered.facts_to_redo is None:
                    # With no tool on offer, the model can only think again about what it has.
                    redo = unanswered.line.world.facts_to_redo()
                    unanswered.facts_to_redo = redo if conversation.offered_tools else 0
                conversation.add_findings(0, unanswered.facts_to_redo)
                unanswered = None
            elif isinstance(item, ToolOutput) and turn is not None:
                size = take_output(session, item, turn, reading)
            tokens += size
            messages.append((hash((text, turn)), tokens))
        conversation.tokens = conversation.prompt_tokens = tokens
        conversation.messages = messages

    def _unsent_and_tool_tokens(self, request: ChatRequest, line: Line) -> int:
        """The class's `prompt_tokens` stand for more than the short text that is really sent."""
        session, names = self._session, tuple(request.tools)
        if names not in self._tool_tokens:
            self._tool_tokens[names] = texts.tokens_in(
                texts.as_text(request.raw.get("tools") or "")
            )
        tools, padding = self._tool_tokens[names], self._prompt_padding
        if padding is not None and session.has_seen_prompt and not line.is_aside:
            return tools + padding
        has_prompt = any(session.fixtures.task.prompt in text_of(item) for item in request.items)
        if line.is_aside and not has_prompt:
            return tools
        session.has_seen_prompt |= has_prompt
        if padding is None:
            written = [text_of(item) for item in request.items]
            quoted = session.results_quoted("".join(written))
            sent = tools + sum(map(texts.tokens_in, written))
            sent -= min(sent, sum(texts.tokens_in(turn.result_text) for turn in quoted))
            padding = max(0, session.root.scene.task.prompt_tokens - sent)
            self._prompt_padding = None if line.is_aside else padding
        return tools + padding
