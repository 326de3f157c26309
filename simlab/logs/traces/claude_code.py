"""Runs from Claude Code transcripts: one for each prompt that the user gave."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from simlab.logs.traces.documents import Json, Placed, objects_in, reading, seconds_at
from simlab.logs.traces.failures import model_fault, reply_flaw, tool_fault
from simlab.logs.traces.record import (
    ModelCall,
    RecordedRun,
    Recording,
    Tokens,
    ToolCall,
    digest,
    size_in_tokens,
)

KIND = "a Claude Code transcript"
_NOT_A_PROMPT = ("[Request interrupted", "<task-notification", "<local-command", "<system-reminder")


def is_line(document: Json) -> bool:
    return {"type", "sessionId", "parentUuid"} <= document.keys()


@dataclass
class _Thread:
    """The main conversation from one prompt to the next, or a sub-agent's."""

    run: RecordedRun = field(default_factory=RecordedRun)
    now: float | None = None
    waiting: dict[str, ToolCall] = field(default_factory=dict)


class _Session:
    def __init__(self) -> None:
        self.prompts: list[_Thread] = []
        self.agents: dict[str, _Thread] = defaultdict(_Thread)
        self.spawners: dict[str, tuple[_Thread, str | None]] = {}  # By agent, with its role.
        self.unfinished: set[str] = set()  # Replies with no line written after their end.
        self._tool_uses: set[str] = set()
        self._roles: dict[str, str] = {}
        self._chains: dict[str, str] = {}  # For each line read, the first of its chain.
        self._replies: dict[str, ModelCall] = {}

    def read(self, lines: Iterable[Placed]) -> None:
        for place, line in lines:
            with reading(place, KIND):
                if is_line(line) and line["uuid"] not in self._chains:
                    self._take(line)

    def _take(self, line: Json) -> None:
        chain = self._chains.get(line["parentUuid"]) or str(line["uuid"])
        self._chains[line["uuid"]] = chain
        is_error = line.get("subtype") == "api_error" or line.get("isApiErrorMessage")
        if line["type"] not in ("user", "assistant") and not is_error:
            return
        if line.get("isSidechain"):
            thread = self.agents[str(line.get("agentId") or chain)]
        else:
            if not self.prompts or _is_prompt(line):
                self.prompts.append(_Thread(RecordedRun(task=str(line["sessionId"]))))
            thread = self.prompts[-1]
        now = seconds_at(line["timestamp"])
        # A line is written when its call ends, so the call began at the line before.
        since = now if thread.now is None else min(thread.now, now)
        thread.now = now
        if is_error:
            thread.run.calls.append(ModelCall("", since, now, error=_api_fault(line)))
            thread.now += float(line.get("retryInMs") or 0) / 1000
        elif line["type"] == "user":
            self._take_results(line, thread, now)
        elif line["message"]["model"] != "<synthetic>":
            self._take_reply(line, thread, since, now)

    def _take_reply(self, line: Json, thread: _Thread, since: float, now: float) -> None:
        message = line["message"]
        # Each block of a reply has a line, which repeats the usage so far.
        key = message.get("id") or line["uuid"]
        if key not in self._replies:
            self._replies[key] = ModelCall(str(message["model"]), since, now)
            thread.run.calls.append(self._replies[key])
            self.unfinished.add(key)
        if message.get("stop_reason"):
            self.unfinished.discard(key)
        call = self._replies[key]
        call.end = max(call.end, now)
        call.flaw = reply_flaw(message.get("stop_reason"))
        tokens = _tokens(message.get("usage") or {})
        if tokens and (call.tokens is None or tokens.output >= call.tokens.output):
            call.tokens = tokens
        for block in _blocks(line, "tool_use"):
            if block["id"] in self._tool_uses:
                continue
            self._tool_uses.add(block["id"])
            arguments = block.get("input") or {}
            tool = ToolCall(str(block["name"]), now, now, "hang", digest(arguments), block["id"])
            thread.waiting[block["id"]] = tool
            thread.run.calls.append(tool)
            if "subagent_type" in arguments:
                self._roles[block["id"]] = str(arguments["subagent_type"])

    def _take_results(self, line: Json, thread: _Thread, now: float) -> None:
        for block in _blocks(line, "tool_result"):
            if tool := thread.waiting.pop(block["tool_use_id"], None):
                tool.end = max(tool.start, now)
                tool.error = tool_fault(block.get("content")) if block.get("is_error") else None
                tool.result_tokens = size_in_tokens(_text(block))
            result = line.get("toolUseResult")
            if isinstance(result, dict) and "agentId" in result:
                role = self._roles.get(block["tool_use_id"])
                self.spawners.setdefault(str(result["agentId"]), (thread, role))


def read_transcript(path: Path, lines: Iterable[Placed]) -> Recording:
    session, recording = _Session(), Recording(KIND)
    session.read(lines)
    if not session.prompts:
        recording.left_out["sub-agent's transcript, which is read with its session's"] += 1
        return recording
    for file in sorted((path.parent / path.stem / "subagents").rglob("agent-*.jsonl")):
        session.read(objects_in(file))
    for agent in [name for name in session.spawners if name not in session.agents]:
        beside = path.parent / f"agent-{agent}.jsonl"  # Where older versions keep it.
        if re.fullmatch(r"[\w-]{1,99}", agent) and beside.is_file():
            session.read(objects_in(beside))
        else:
            recording.note("Some sub-agents' transcripts are missing, and so is their spend.")

    prompts = [thread.run for thread in session.prompts if _is_answered(thread.run)]
    if unanswered := sum(bool(thread.run.calls) for thread in session.prompts) - len(prompts):
        recording.left_out["prompt that no model replied to"] += unanswered
    counts: Counter[str] = Counter()
    for run in prompts:
        counts[run.task] += 1
        run.id = run.task = run.task + (f"#{counts[run.task]}" if counts[run.task] > 1 else "")
        recording.add(run, "prompt")
    for agent, thread in session.agents.items():
        if prompts and _is_answered(thread.run):
            earlier = [run for run in prompts if run.start <= thread.run.start] or prompts[:1]
            spawner, thread.run.role = session.spawners.get(agent, (_Thread(earlier[-1]), None))
            spawner.run.children.append(thread.run)
    if session.unfinished:
        recording.note(
            "Some replies were logged before they ended, so output tokens and costs may be too low."
        )
    recording.note(
        "Each prompt is one run. Its task is the session id, with `#2`, `#3` and so on for later"
        " prompts. Transcripts hold no outcomes."
    )
    return recording


def _is_answered(run: RecordedRun) -> bool:
    """Also names the model of its failed requests, which their lines don't."""
    model = next((call.model for call in run.model_calls if call.model), "")
    for call in run.model_calls:
        model = call.model = call.model or model
    return bool(model)


def _is_prompt(line: Json) -> bool:
    if line["type"] != "user" or line.get("isMeta") or line.get("isCompactSummary"):
        return False
    return not _blocks(line, "tool_result") and not _text(line["message"]).startswith(_NOT_A_PROMPT)


def _blocks(line: Json, kind: str) -> list[Json]:
    content = line["message"]["content"]
    return [] if isinstance(content, str) else [each for each in content if each["type"] == kind]


def _text(holder: Json) -> str:
    content = holder.get("content") or ""
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


def _api_fault(line: Json) -> str:
    error = line.get("error")
    status = error.get("status") if isinstance(error, dict) else line.get("apiErrorStatus")
    return model_fault(status, error, _text(line.get("message") or {}))


def _tokens(usage: Json) -> Tokens | None:
    counts = {
        "input": usage.get("input_tokens"),
        "output": usage.get("output_tokens"),
        "cached": usage.get("cache_read_input_tokens"),
        "written": usage.get("cache_creation_input_tokens"),
        "written_for_an_hour": (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
    }
    return Tokens.reconciled(counts, cache_apart=True)
