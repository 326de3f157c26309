"""Anthropic's error statuses and bodies."""

from simlab.live.chat import ChatRequest, Refusal
from simlab.live.dialects.fields import Json
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.wire import explain, json_response, retry_headers
from simlab.live.exchange import HttpResponse
from simlab.world.operations import Failure

REQUEST_ID = wrap("req", "error")
TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
ERRORS = {
    Failure.RATE_LIMIT: (429, "This request would exceed your rate limit for {model}."),
    Failure.QUOTA_EXHAUSTED: (429, "Your organization has reached its monthly spend limit."),
    Failure.SERVER_ERROR: (500, "Internal server error"),
    Failure.OVERLOADED: (529, "Overloaded"),
    Failure.AUTH_ERROR: (401, "invalid x-api-key"),
    Failure.BAD_REQUEST: (400, "The request was rejected as invalid."),
    Failure.CONTEXT_OVERFLOW: (400, "prompt is too long: {tokens} tokens > {window} maximum"),
    Failure.UNSUPPORTED_EFFORT: (
        400,
        "This model does not support effort level '{effort}'. Supported levels: {efforts}.",
    ),
}


def error_response(
    status: int, message: str, details: Json | None = None, headers: dict[str, str] | None = None
) -> HttpResponse:
    error: Json = {"type": TYPES[status], "message": message}
    if details:
        error["details"] = details
    body = {"type": "error", "error": error, "request_id": REQUEST_ID}
    return json_response(status, body, {"request-id": REQUEST_ID, **(headers or {})})


def refusal_response(request: ChatRequest, refusal: Refusal) -> HttpResponse:
    status, template = ERRORS[refusal.failure]
    is_quota = refusal.failure is Failure.QUOTA_EXHAUSTED
    details = {"error_code": "enforced_spend_limit_reached"} if is_quota else None
    message = explain(template, request, refusal)
    return error_response(status, message, details, retry_headers(refusal))
