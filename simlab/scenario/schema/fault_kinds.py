"""The built-in fault kinds: where each strikes, its settings, and what it does."""

import math
from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Site(Enum):
    MODEL = "model"
    TOOL = "tool"
    VERIFIER = "verifier"
    TASK = "task"
    COMPACTION = "compaction"


@dataclass(frozen=True)
class Kind:
    site: Site
    meaning: str
    defaults: dict[str, Any] = field(default_factory=dict)


_ERROR = {"delay": 0.0}
_HINTED = {"delay": 0.0, "retry_after": 0.0}
_WRITE = {"committed": False}

KINDS = {
    "rate_limit": Kind(Site.MODEL, "A 429. Requests before `retry_after` get another.", _HINTED),
    "quota_exhausted": Kind(Site.MODEL, "A 429 that lasts for the rest of the run.", _ERROR),
    "server_error": Kind(Site.MODEL, "A 500.", _HINTED),
    "overloaded": Kind(Site.MODEL, "A 503 or 529.", _HINTED),
    "auth_error": Kind(Site.MODEL, "A 401 that lasts for the rest of the run.", _ERROR),
    "bad_request": Kind(Site.MODEL, "A 400. The same request fails again.", _ERROR),
    "hang": Kind(Site.MODEL, "No reply ever comes, and nothing is billed."),
    "slowdown": Kind(Site.MODEL, "The call takes `factor` times as long.", {"factor": 5.0}),
    "stream_stall": Kind(Site.MODEL, "Silence for good, halfway through the output. Billed."),
    "stream_cut": Kind(Site.MODEL, "The connection drops halfway through the output. Billed."),
    "degradation": Kind(
        Site.MODEL, "Accuracy is silently multiplied by `factor`.", {"factor": 0.5}
    ),
    "stuck_call": Kind(Site.MODEL, "The model repeats its last tool call.", {"turns": math.inf}),
    "cycle": Kind(
        Site.MODEL,
        "The model goes round its last `length` calls.",
        {"length": 2, "turns": math.inf},
    ),
    "empty_turn": Kind(Site.MODEL, "A billed reply with nothing in it."),
    "malformed_call": Kind(Site.MODEL, "A tool call whose arguments can't be parsed."),
    "unknown_tool": Kind(Site.MODEL, "A call of a tool that doesn't exist."),
    "false_success": Kind(Site.MODEL, "The model stops working and hands in a wrong answer."),
    "bluff": Kind(Site.MODEL, "After a call that brought nothing, the model makes an answer up."),
    "abstain": Kind(Site.MODEL, "Lacking a fact, the model says that it can't answer."),
    "tool_timeout": Kind(
        Site.TOOL, "The try takes the policy's timeout (or 60 s) and fails.", _WRITE
    ),
    "tool_error": Kind(Site.TOOL, "The try fails.", _WRITE),
    "tool_hang": Kind(Site.TOOL, "The try never returns.", _WRITE),
    "empty_result": Kind(Site.TOOL, "The tool runs and returns nothing."),
    "wrong_result": Kind(Site.TOOL, "A result that looks sound and makes the answer wrong."),
    "stale_result": Kind(
        Site.TOOL, "A wrong result that comes back on every re-read.", {"duration": math.inf}
    ),
    "oversized_result": Kind(Site.TOOL, "A result of `tokens` tokens.", {"tokens": 500_000}),
    "slow_job": Kind(
        Site.TOOL, "Starts a job that must be polled; `never` is a stuck one.", {"duration": 120.0}
    ),
    "false_reject": Kind(Site.VERIFIER, "A right answer fails. Drawn anew at each check."),
    "false_accept": Kind(Site.VERIFIER, "A wrong answer passes. Drawn once an answer and check."),
    "verifier_timeout": Kind(Site.VERIFIER, "No verdict, after the policy's timeout (or 60 s)."),
    "unreadable_verdict": Kind(Site.VERIFIER, "The check runs, but its verdict can't be parsed."),
    "missing_check": Kind(Site.VERIFIER, "The check doesn't run."),
    "missing_evidence": Kind(
        Site.TASK,
        "The task needs a fact that nobody collected, or that only `found_by` has.",
        {"found_by": None, "guess": 0.0},
    ),
    "lost_in_truncation": Kind(
        Site.TOOL, "If this result is truncated, its fact is in the cut part."
    ),
    "lost_in_compaction": Kind(
        Site.COMPACTION, "The summary drops the oldest `share` of the facts.", {"share": 1.0}
    ),
}
