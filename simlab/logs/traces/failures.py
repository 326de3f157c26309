"""From an error's type, status or text to the nearest thing that a script can do."""

import re

_TIMEOUT = r"time[d_ -]*out|deadline|\b(408|504)\b"
_MODEL_FAULTS = {
    "quota_exhausted": r"insufficient_quota|quota_exhausted|credit balance|billing|usage limit",
    "rate_limit": r"rate.?limit|too.?many.?requests|resource.?exhausted|throttl|\b429\b",
    "overloaded": r"overload|unavailable|\b(503|529)\b",
    "auth_error": r"authenticat|auth_error|unauthori|permission.?denied|\b(401|403)\b",
    "server_error": r"internal.?server|server_error|\b(500|502|504)\b",
    "hang": _TIMEOUT,
    "stream_cut": r"connection|socket",
    "bad_request": r"bad.?request|invalid.?request|context_|too long|unsupport|\b4(00|04|13|22)\b",
}
REPLY_FLAWS = {
    "malformed_call": r"malformed",
    "unknown_tool": r"unknown_tool",
    "empty_turn": r"length|max_(output_)?tokens|\bempty\b",
}


def model_fault(*clues: object) -> str:
    """The clues come most reliable first."""
    kinds = (
        kind
        for clue in clues
        for kind, pattern in _MODEL_FAULTS.items()
        if re.search(pattern, str(clue)[:500], re.IGNORECASE)
    )
    return next(kinds, "server_error")


def reply_flaw(*finish_reasons: object) -> str | None:
    said = str(finish_reasons).lower()
    return next((kind for kind, pattern in REPLY_FLAWS.items() if re.search(pattern, said)), None)


def tool_fault(*clues: object) -> str:
    timed_out = any(re.search(_TIMEOUT, str(clue)[:200], re.IGNORECASE) for clue in clues)
    return "timeout" if timed_out else "error"
