"""Whether a tool's result is really in a request, and how much of it."""

import math
import re
from dataclasses import dataclass, field

from simlab.live import texts
from simlab.live.chat import ToolOutput
from simlab.live.lines import Line, Turn
from simlab.live.purpose import Purpose
from simlab.live.session import Session
from simlab.world.conversation import SHORT_RESULT_TOKENS, Conversation
from simlab.world.operations import Says, Status, ToolTry

_FAILURE = r"\W*(an )?(\w{0,60}e(rror|xception)|fail|denied|refused|timeout|timed out)"
_REPORTS_FAILURE = re.compile(_FAILURE, re.IGNORECASE)
_NO_RESULT = re.compile(rf"(None|null)$|<coroutine |{_FAILURE}(?!.*\[result )", re.IGNORECASE)


@dataclass
class Reading:
    line: Line
    purpose: Purpose
    conversation: Conversation
    results: list[Turn] = field(default_factory=list)  # Those whose evidence is in the request.


def take_quotes(session: Session, text: str, reading: Reading) -> None:
    """Results and findings also count where a summary or a prompt quotes them."""
    if "[findings " in text:
        reading.conversation.add_findings(0, 0)
    for turn in session.results_quoted(text):
        if tried := _best_try(turn):
            reading.conversation.add_result(tried, math.inf, False)
            reading.results.append(turn)


def take_output(session: Session, output: ToolOutput, turn: Turn, reading: Reading) -> int:
    """Returns its size in tokens."""
    text, conversation = output.text, reading.conversation
    size = texts.tokens_in(text)
    if turn.call.says is not Says.TOOL_CALL:
        return max(size, SHORT_RESULT_TOKENS)
    if turn.first_report is None:
        turn.first_report = text
        turn.evidence = _best_try(turn) or _untried(session, output, turn)
    tried = turn.evidence
    if tried is None:
        conversation.add_refusal(turn.call)
        return max(size, SHORT_RESULT_TOKENS)
    if tried.status is not Status.OK:
        conversation.add_result(tried, math.inf, False)
        return max(size, tried.tokens)

    if not turn.result_text.startswith(text) and _NO_RESULT.match(text):
        return size  # The tool answered, but the agent passed on something else.
    # An agent may reword a result, but one that it later blanks out is gone.
    is_kept = text == turn.first_report or texts.tag("result", turn.handle) in text
    if not text or text.isspace() or not (is_kept or len(text) * 2 >= len(turn.first_report)):
        return size
    kept = min(1.0, len(text) / len(turn.result_text)) if turn.result_text else 1.0
    conversation.add_result(tried, math.inf if kept > 0.9 else -1.0, False)
    reading.results.append(turn)
    return round(float(tried.tokens) * kept) if tried.tokens else size


def _untried(session: Session, output: ToolOutput, turn: Turn) -> ToolTry | None:
    """The agent reports on a call that no fake has finished. None if it refused the call."""
    spec = session.catalog.tools[str(turn.tool)]
    earlier = [other for other in session.turns.values() if other.tool == turn.tool and other.tries]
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
