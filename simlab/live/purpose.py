"""What a request is for: the task itself, a deliberation, or something aside from it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from simlab.live.chat import ChatRequest, Item, Message, ToolCall
from simlab.live.lines import Turn
from simlab.live.recognition import quoted_answer
from simlab.live.session import Session

_ASKS_FOR_SUMMARY = re.compile(r"summar|condense|compact|compress", re.IGNORECASE)
_ASKS_AGAIN = re.compile(
    r"\[findings |try again|retry|(was|is) (wrong|incorrect|rejected|invalid)[.:,;]|failed",
    re.IGNORECASE,
)
_OBJECTS = re.compile(
    r"\[findings |again|retry|wrong|incorrect|reject|invalid|fail|error|expected|mistake|\bfix"
    r"|\bnot? (right|correct|valid|pass)",
    re.IGNORECASE,
)


@dataclass
class Purpose:
    """An aside is billed and advances nothing."""

    is_aside: bool = False
    reply: object = None  # The one that the scenario gives for it.
    restates: Turn | None = None  # The answer that it formats, rewrites or judges.
    summarises: bool = False
    hands_to: str | None = None  # The tool that passes the task to another of the user's agents.
    candidates: list[Turn] = field(default_factory=list)  # The answers to deliberate on.


def text_of(item: Item) -> str:
    return item.arguments if isinstance(item, ToolCall) else item.text


def is_models(item: Item) -> bool:
    return isinstance(item, ToolCall) or (isinstance(item, Message) and item.role == "assistant")


def purpose_of(
    session: Session, request: ChatRequest, turns: list[Turn | None], offers_tools: bool
) -> Purpose:
    items, settings = request.items, session.catalog.settings
    instructions = _instructions(items) if settings.asides or not offers_tools else ""
    for phrase, reply in settings.asides.items():
        if phrase.casefold() in instructions:
            return Purpose(True, reply)
    if not any(turns) and (candidates := _candidates(session, items)):
        return Purpose(candidates=candidates)
    if offers_tools:
        return Purpose()

    written = "\n".join(text_of(item) for item in items if not is_models(item))
    has_results = any(turn and turn.tool for turn in turns) or bool(session.results_quoted(written))
    prompt = session.fixtures.task.prompt.casefold()
    summarises = has_results and bool(_ASKS_FOR_SUMMARY.search(instructions.replace(prompt, "")))
    restates = _restated(session, items, turns, written)
    if restates or (summarises and session.has_seen_prompt):
        return Purpose(True, restates=restates, summarises=summarises)
    called = {item.name for item in items if isinstance(item, ToolCall)}
    for name in sorted(request.tools.keys() - called) if request.tool_choice != "none" else ():
        if any(fnmatchcase(name, pattern) for pattern in settings.handoffs):
            return Purpose(True, hands_to=name)
    if not any(turns) and session.has_seen_prompt and prompt not in written.casefold():
        return Purpose(True)
    needs_tools = session.root.scene.task.tool_calls > 0 and bool(session.catalog.tools)
    return Purpose(needs_tools and not has_results)


def _instructions(items: list[Item]) -> str:
    """The system prompt, and the last message if it is the user's."""
    return " ".join(
        item.text
        for item in items
        if isinstance(item, Message)
        and (item.role == "system" or (item.role == "user" and item is items[-1]))
    ).casefold()


def _restated(
    session: Session, items: list[Item], turns: list[Turn | None], written: str
) -> Turn | None:
    """The answer that the request is about, unless the request finds fault with it."""
    own = [
        at for at, turn in enumerate(turns) if turn and turn.answer_turn and is_models(items[at])
    ]
    if own and (turn := turns[own[-1]]):
        found = turn.answer_turn
        objects = _OBJECTS.search(" ".join(map(text_of, items[own[-1] + 1 :])))
    else:
        unquoted = written.replace(session.fixtures.task.prompt, "")
        found = quoted_answer(unquoted, session.turns.values()) if session.answers else None
        objects = _ASKS_AGAIN.search(unquoted) if found else None
    return None if found is None or objects or found.has_failed_a_check else found


def _candidates(session: Session, items: list[Item]) -> list[Turn]:
    """A request that quotes the answers of several branches asks for a deliberation."""
    if len({turn.line for turn in session.answers}) < 2:
        return []
    written = "\n".join(map(text_of, items))
    quotes: Counter[str] = Counter()
    quoted = []
    for turn in session.answers:
        quotes[turn.text] += 1
        if turn.text and quotes[turn.text] <= written.count(turn.text):
            quoted.append(turn)
    if len({turn.line for turn in quoted}) < 2:
        return []
    return sorted(quoted, key=lambda turn: written.index(turn.text))
