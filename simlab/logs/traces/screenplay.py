"""A recorded run as scripts: the model's turns in order, and each tool's tries in order."""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import Any

from simlab.logs.traces.failures import REPLY_FLAWS
from simlab.logs.traces.record import ModelCall, RecordedRun, Tokens, ToolCall, Turn

Line = dict[str, Any]

_ANSWER_TOOLS = ("submit", "final_result", "final_answer")
_LASTING = ("quota_exhausted", "auth_error", "bad_request")
_UNTIMED = ("hang", "timeout")  # These take as long as the caller will wait.


def duration(seconds: float) -> str:
    return f"{round(seconds, 3):.10g}s"


class Screenplay:
    def __init__(self, run: RecordedRun) -> None:
        self.turns: list[Line] = []
        self.tools: dict[str, list[Line]] = defaultdict(list)
        self.liberties: dict[str, None] = {}  # Where it departs from the trace, once each.
        self._run = run
        self._recorded = run.turns()
        self._labels: dict[tuple[str, object], str] = {}
        self._last_of: dict[str, str] = {}  # Each tool's latest label.
        self._failed: set[str] = set()
        self._unplayed: list[ModelCall] = []
        replies = [call.start for call in run.model_calls if not call.error]
        self._last_reply_at = max(replies, default=0.0)
        last = self._recorded[-1].tool_calls
        if len(last) == 1 and last[0][0].name in _ANSWER_TOOLS and not last[0][-1].error:
            last.clear()
        for turn, following in pairwise([*self._recorded, None]):
            assert turn is not None
            self._add(turn, following)

    @property
    def is_hopeless(self) -> bool:
        """No change to an agent would get a right answer out of this script."""
        last = self.turns[-1]
        return last.get("error") in _LASTING or last.get("answer") == "wrong"

    def reference_settings(self) -> Line:
        """What makes the reference loop wait and retry as the recorded agent did, and end there."""
        calls = sorted(self._run.model_calls, key=lambda call: call.start)
        provider: Line = {}
        errors = [turn.get("error") for turn in self.turns[:-1]]
        refusals = groupby(errors, lambda error: error is not None and error not in REPLY_FLAWS)
        if streaks := [len(list(same)) for is_refusal, same in refusals if is_refusal]:
            waits = (then.start - call.end for call, then in pairwise(calls) if call.error)
            provider = {"retries": max(streaks), "backoff": duration(max(0.0, next(waits, 0.0)))}
        if set(errors) & set(_LASTING):
            provider["classify"] = False
        if timeout := _timeout_among(calls, "hang"):
            provider["timeout"] = timeout
        tries = self._run.tool_tries
        timeouts = {
            name: {"timeout": timeout}
            for name in self.tools
            if (timeout := _timeout_among([t for t in tries if t.name == name], "timeout"))
        }
        ends_early = "answer" not in self.turns[-1]
        settings: Line = {
            "provider": provider,
            "tools": {"per_tool": timeouts} if timeouts else None,
            "on_empty": "resend" if "empty_turn" in errors else None,
            "limits": {"steps": len(self.turns)} if ends_early else {"attempts": 1},
        }
        return {key: value for key, value in settings.items() if value}

    def _add(self, turn: Turn, following: Turn | None) -> None:
        call = turn.call
        if call is not None and call.error:
            self.turns.append(self._failure(call, call.error))
        elif call is not None:
            self._unplayed.append(call)
        if call and following and following.call and following.call.start < call.end - 0.1:
            self._took("Model calls that overlapped are played one after another.")
        if len(turn.tool_calls) > 1:
            self._took("Tool calls that shared a turn are played one a turn.")
        for tries in turn.tool_calls:
            self._add_tool_call(tries, _result_size(turn, following), following is None)
        if call is None or call.error or turn.tool_calls:
            return
        if call.flaw:
            self.turns.append({"error": call.flaw} | self._effort_so_far())
        elif following is None:
            answer = "wrong" if self._run.success is False else "right"
            self.turns.append({"answer": answer} | self._effort_so_far())

    def _failure(self, call: ModelCall, kind: str) -> Line:
        if kind in _LASTING and call.start < self._last_reply_at:
            self._took(f"The run got past a {kind}, so that is played as a server_error.")
            kind = "server_error"
        line: Line = {"error": kind}
        if kind not in _UNTIMED:
            line["delay"] = duration(call.end - call.start)
        if call.retry_after and kind in ("rate_limit", "server_error", "overloaded"):
            line["retry_after"] = duration(call.retry_after)
        return line

    def _add_tool_call(self, tries: list[ToolCall], size: int | None, is_last: bool) -> None:
        name, label = tries[0].name, self._label(tries[0])
        if len(tries) > 1:
            self._took("A retry by the agent's own code is played as a turn, with `if_missing`.")
        for tried in tries:
            again = {"if_missing": True} if label in self._failed else {}
            self.turns.append({"tool": name, "args": label} | again | self._effort_so_far())
            # A call with no result that the run went on from was given up on.
            fault = "error" if tried.error == "hang" and not is_last else tried.error
            line: Line = {"result": fault or "ok"}
            if fault in _UNTIMED:
                line["committed"] = True
            else:
                line["delay"] = duration(tried.end - tried.start)
            if fault is None and (size or tried.result_tokens):
                line["tokens"] = size or tried.result_tokens
            self.tools[name].append(line)
            (self._failed.add if fault else self._failed.discard)(label)

    def _label(self, call: ToolCall) -> str:
        """Counted, not hashed: a hash of a short argument can be guessed."""
        earlier = self._last_of.get(call.name)
        if call.arguments is None and earlier in self._failed:
            self._took("No arguments were logged: a call after a failure is taken to repeat it.")
            return earlier
        identity = (call.name, call.arguments or len(self.turns))
        label = self._labels.setdefault(identity, f"call-{len(self._labels) + 1}")
        self._last_of[call.name] = label
        return label

    def _effort_so_far(self) -> Line:
        """The time and tokens of the replies since the last scripted one."""
        calls, self._unplayed = self._unplayed, []
        if len(calls) > 1:
            self._took("A reply that called no tool and ended nothing is added to the next turn.")
        used = [call.tokens or Tokens() for call in calls]
        thought = sum(tokens.reasoning or 0 for tokens in used)
        sizes = {"tokens": sum(each.output for each in used) - thought, "reasoning_tokens": thought}
        delay = duration(sum(call.end - call.start for call in calls))
        return {"delay": delay} | {key: size for key, size in sizes.items() if size}

    def _took(self, liberty: str) -> None:
        self.liberties[liberty] = None


def _timeout_among(calls: list[ModelCall] | list[ToolCall], fault: str) -> str | None:
    """As long as the agent waited, and long enough for the calls that came back."""
    waited = [call.end - call.start for call in calls if call.error == fault]
    others = [call.end - call.start + 0.002 for call in calls if call.error != fault]
    return duration(max(0.001, *waited, *others)) if waited else None


def _result_size(turn: Turn, following: Turn | None) -> int | None:
    """How much the input grew by each result, which counts better than its characters do."""
    before = turn.call and turn.call.tokens
    after = following and following.call and following.call.tokens
    if not before or not after:
        return None
    grown = after.input - before.input - (before.output - (before.reasoning or 0))
    sound = sum(tries[-1].error is None for tries in turn.tool_calls)
    return round(grown / sound) if grown > 0 and sound else None
