"""Read a request's messages as the world's view of it: its size, and the evidence in it."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from simlab.live import texts
from simlab.live.chat import ChatRequest, Item, Message, ToolCall, ToolOutput
from simlab.live.lines import Line, Turn
from simlab.live.session import Session
from simlab.world.conversation import SHORT_RESULT_TOKENS, Conversation
from simlab.world.operations import Says, Status, ToolTry

_ASKS_FOR_SUMMARY = re.compile(r"summar|condense|compact|compress", re.IGNORECASE)
_REPORTS_FAILURE = re.compile(
    r"\W*(an )?(\w*error|\w*exception|fail|denied|refused|timeout|timed out)", re.IGNORECASE
)


@dataclass
class Reading:
    line: Line
    conversation: Conversation
    results: list[Turn]  # Those whose evidence is in the request.
    aside_reply: object = None  # The reply that the scenario gives for this aside.


def _text_of(item: Item) -> str:
    return item.arguments if isinstance(item, ToolCall) else item.text


class Reader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._has_seen_prompt = False
        self._prompt_padding: int | None = None
        self._opened: set[Line] = set()

    def read(self, request: ChatRequest) -> Reading:
        session = self._session
        indexes = session.catalog.tool_indexes
        offered = 0
        if request.tool_choice != "none":
            offered = sum(1 << indexes[name] for name in request.tools if name in indexes)
        turns = self._turns_of(request.items)
        phrase = self._aside_phrase(request.items)
        candidates = [] if any(turns) or phrase else self._candidates(request.items)
        if phrase is not None or (
            not (offered or candidates) and self._is_aside(request.items, turns)
        ):
            line = session.free_line(aside=True)
        else:
            line = self._line_of(turns) or session.free_line()
        line.world.scene.now = session.now()
        if line in self._opened or line.is_aside:
            conversation = Conversation(0, offered)
        else:
            conversation = line.world.open_conversation(offered)
            self._opened.add(line)
        reading = Reading(line, conversation, [], session.catalog.settings.asides.get(phrase or ""))
        if candidates:
            conversation.add_candidates([turn.call for turn in candidates], 0, 1.0)
        self._walk(request.items, turns, reading)
        return reading

    def _turns_of(self, items: list[Item]) -> list[Turn | None]:
        """The model's turn behind each item. Equal texts are matched from the newest back."""
        known = self._session.turns
        turns: list[Turn | None] = []
        repeats: Counter[str] = Counter()
        for item in reversed(items):
            if not isinstance(item, Message):
                turns.append(known.get(item.id if isinstance(item, ToolCall) else item.call_id))
            elif item.role != "assistant" or not item.text:
                turns.append(None)
            else:
                same = [turn for turn in known.values() if turn.text == item.text]
                repeats[item.text] += 1
                found = same[max(-len(same), -repeats[item.text])] if same else None
                turns.append(found or self._session.recognise(item.text))
        return turns[::-1]

    def _line_of(self, turns: list[Turn | None]) -> Line | None:
        """Tool calls have handles of their own; an answer's text may be that of another line."""
        own = [turn for turn in turns if turn is not None and not turn.line.is_aside]
        line = next(
            (turn.line for turn in reversed(own) if turn.tool), own[-1].line if own else None
        )
        return None if line is None or (line.in_flight and not any(t.tool for t in own)) else line

    def _candidates(self, items: list[Item]) -> list[Turn]:
        """A request that quotes the answers of several branches asks for a deliberation."""
        answers = self._session.answers
        if len({turn.line for turn in answers}) < 2:
            return []
        written = "\n".join(map(_text_of, items))
        quotes: Counter[str] = Counter()
        quoted = []
        for turn in answers:
            quotes[turn.text] += 1
            if turn.text and quotes[turn.text] <= written.count(turn.text):
                quoted.append(turn)
        if len({turn.line for turn in quoted}) < 2:
            return []
        return sorted(quoted, key=lambda turn: written.index(turn.text))

    def _aside_phrase(self, items: list[Item]) -> str | None:
        phrases = self._session.catalog.settings.asides
        if not phrases:
            return None
        system = [item for item in items if isinstance(item, Message) and item.role == "system"]
        asked = " ".join(_text_of(item) for item in [*system, *items[-1:]]).casefold()
        return next((phrase for phrase in phrases if phrase.casefold() in asked), None)

    def _is_aside(self, items: list[Item], turns: list[Turn | None]) -> bool:
        """For a request that offers none of the scenario's tools."""
        session = self._session
        messages = [item for item in items if isinstance(item, Message)]
        written = [message.text for message in messages if message.role != "assistant"]
        prompt = session.fixtures.task.prompt
        quotes_results = any(
            kind == "result" for text in written for kind, _ in texts.handles_in(text)
        )
        has_results = quotes_results or any(turn is not None and turn.tool for turn in turns)
        if not any(turns):
            if self._has_seen_prompt and not any(prompt in text for text in written):
                return True
            quoted = session.recognise(written[-1]) if written and session.answers else None
            answer = None if quoted is None else quoted.call.answer
            if quoted and answer and not answer.checks_asked and not quoted.is_judged:
                quoted.is_judged = True
                return True
        if not has_results:
            return session.root.scene.task.tool_calls > 0 and bool(session.catalog.tools)
        instructions = [message.text for message in messages if message.role == "system"]
        last = items[-1]
        if isinstance(last, Message) and last.role == "user":
            instructions.append(last.text.replace(prompt, ""))
        return any(_ASKS_FOR_SUMMARY.search(text) for text in instructions)

    def _walk(self, items: list[Item], turns: list[Turn | None], reading: Reading) -> None:
        conversation = reading.conversation
        messages: list[tuple[int, int]] = []
        tokens = self._padding(items, reading.line)
        unanswered: Turn | None = None  # An answer that the agent has yet to respond to.
        for item, turn in zip(items, turns, strict=True):
            text = _text_of(item)
            size = texts.tokens_in(text)
            if isinstance(item, Message) and item.role != "assistant":
                self._take_quotes(text, reading)
            if isinstance(item, ToolCall) or (
                isinstance(item, Message) and item.role == "assistant"
            ):
                if turn is not None:
                    size = turn.call.output_tokens
                    unanswered = turn if turn.call.answer is not None else None
                    if turn.line.is_aside:
                        self._take_quotes(text, reading)
            elif unanswered is not None:
                size = max(size, self._session.plan.findings_tokens)
                if unanswered.facts_to_redo is None:
                    unanswered.facts_to_redo = unanswered.line.world.facts_to_redo()
                conversation.add_findings(0, unanswered.facts_to_redo)
                unanswered = None
            elif isinstance(item, ToolOutput) and turn is not None:
                size = self._take_output(item, turn, reading)
            tokens += size
            messages.append((hash((text, turn)), tokens))
        conversation.tokens = tokens
        conversation.prompt_tokens = tokens
        conversation.messages = messages

    def _padding(self, items: list[Item], line: Line) -> int:
        """The class's `prompt_tokens` stand for more than the short text that is really sent."""
        session = self._session
        has_prompt = any(session.fixtures.task.prompt in _text_of(item) for item in items)
        if line.is_aside and not has_prompt:
            return 0
        self._has_seen_prompt |= has_prompt
        if self._prompt_padding is None:
            sent = sum(texts.tokens_in(_text_of(item)) for item in items)
            self._prompt_padding = max(0, session.root.scene.task.prompt_tokens - sent)
        return self._prompt_padding

    def _take_quotes(self, text: str, reading: Reading) -> None:
        """Results and findings also count where a summary or a prompt quotes them."""
        for kind, handle in texts.handles_in(text):
            turn = self._session.turns.get(handle)
            if kind == "findings":
                reading.conversation.add_findings(0, 0)
            elif kind == "result" and turn is not None and (tried := _best_try(turn)):
                reading.conversation.add_result(tried, math.inf, False)
                reading.results.append(turn)

    def _take_output(self, output: ToolOutput, turn: Turn, reading: Reading) -> int:
        """Returns its size in tokens."""
        text, conversation = output.text, reading.conversation
        size = texts.tokens_in(text)
        if turn.call.says is not Says.TOOL_CALL:
            return max(size, SHORT_RESULT_TOKENS)
        if turn.first_report is None:
            turn.first_report = text
            turn.evidence = _best_try(turn) or self._untried(output, turn)
        tried = turn.evidence
        if tried is None:
            conversation.add_refusal(turn.call)
            return max(size, SHORT_RESULT_TOKENS)
        if tried.status is not Status.OK:
            conversation.add_result(tried, math.inf, False)
            return max(size, tried.tokens)

        # An agent may reword a result, but one that it later blanks out is gone.
        is_kept = text == turn.first_report or texts.tag("result", turn.handle) in text
        if not text.strip() or not (is_kept or len(text) * 2 >= len(turn.first_report)):
            return size
        kept = min(1.0, len(text) / len(turn.result_text)) if turn.result_text else 1.0
        conversation.add_result(tried, math.inf if kept > 0.9 else -1.0, False)
        reading.results.append(turn)
        return round(tried.tokens * kept) if tried.tokens else size

    def _untried(self, output: ToolOutput, turn: Turn) -> ToolTry | None:
        """The agent reports on a call that no fake has finished. None if it refused the call."""
        session = self._session
        spec = session.catalog.tools[str(turn.tool)]
        earlier = [
            other for other in session.turns.values() if other.tool == turn.tool and other.tries
        ]
        for other in earlier:
            is_same = (other.line, other.attempt, other.arguments) == (
                turn.line,
                turn.attempt,
                turn.arguments,
            )
            if is_same and other.evidence is not None and other.evidence.status is Status.OK:
                turn.result_text = other.result_text  # Served from the agent's own cache.
                return other.evidence
        tried = ToolTry(session.now(), session.plan.tools[turn.call.tool], turn.call)
        if turn.line.in_flight:
            tried.status = Status.TIMEOUT  # The agent has left a try running.
            return tried
        if spec.replaces or spec.wraps or earlier:
            return None
        if output.is_error or _REPORTS_FAILURE.match(output.text):
            tried.status = Status.ERROR
        elif not output.text.strip():
            tried.status = Status.EMPTY
        session.root.ledger.real_tool_calls += 1
        session.settle(session.start(turn.line, lambda _: tried))
        return tried


def _best_try(turn: Turn) -> ToolTry | None:
    sound = [tried for tried in turn.tries if tried.status is Status.OK]
    return (sound or turn.tries)[-1] if turn.tries else turn.evidence
