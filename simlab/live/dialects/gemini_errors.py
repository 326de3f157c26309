"""Gemini's errors. generateContent and Interactions differ in the envelope, not the message."""

from simlab.live.chat import ChatRequest, Refusal
from simlab.live.dialects.fields import Json
from simlab.live.dialects.wire import explain, json_response, retry_headers, wait_ms
from simlab.live.exchange import HttpResponse
from simlab.world.operations import Failure

RPC = "type.googleapis.com/google.rpc."
RPC_STATUSES = {
    400: "INVALID_ARGUMENT",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
# Status, the code in Interactions, message.
ERRORS = {
    Failure.RATE_LIMIT: (429, "rate_limit_exceeded", OVER_QUOTA),
    Failure.QUOTA_EXHAUSTED: (429, "quota_exceeded", OVER_QUOTA),
    Failure.SERVER_ERROR: (500, "api_error", "An internal error has occurred."),
    Failure.OVERLOADED: (503, "service_unavailable", "The model is overloaded."),
    Failure.AUTH_ERROR: (400, "authentication", "API key not valid. Please pass a valid API key."),
    Failure.BAD_REQUEST: (400, "invalid_request", "Request contains an invalid argument."),
    Failure.CONTEXT_OVERFLOW: (
        400,
        "invalid_request",
        "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).",
    ),
    Failure.UNSUPPORTED_EFFORT: (
        400,
        "invalid_request",
        "Thinking level {effort} is not supported for this model.",
    ),
}
QUOTA_PERIODS = {Failure.RATE_LIMIT: "PerMinute", Failure.QUOTA_EXHAUSTED: "PerDay"}


def rpc_error(status: int, message: str, details: list[Json] | None = None) -> HttpResponse:
    error: Json = {"code": status, "message": message, "status": RPC_STATUSES[status]}
    if details:
        error["details"] = details
    return json_response(status, {"error": error})


def rpc_refusal(request: ChatRequest, refusal: Refusal) -> HttpResponse:
    status, _, template = ERRORS[refusal.failure]
    details: list[Json] = []
    if period := QUOTA_PERIODS.get(refusal.failure):
        violation = {
            "quotaMetric": "generativelanguage.googleapis.com/generate_requests_per_model",
            "quotaId": f"GenerateRequests{period}PerProjectPerModel",
            "quotaDimensions": {"location": "global", "model": request.model},
        }
        details.append({"@type": f"{RPC}QuotaFailure", "violations": [violation]})
    if wait := wait_ms(refusal):
        delay = f"{wait / 1000:.3f}".removesuffix(".000")
        details.append({"@type": f"{RPC}RetryInfo", "retryDelay": f"{delay}s"})
    if refusal.failure is Failure.AUTH_ERROR:
        details.append(
            {"@type": f"{RPC}ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}
        )
    return rpc_error(status, explain(template, request, refusal), details)


def interaction_error(
    status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> HttpResponse:
    return json_response(status, {"error": {"code": code, "message": message}}, headers)


def interaction_refusal(request: ChatRequest, refusal: Refusal) -> HttpResponse:
    status, code, template = ERRORS[refusal.failure]
    if refusal.failure is Failure.AUTH_ERROR:
        status = 401
    message = explain(template, request, refusal)
    return interaction_error(status, code, message, retry_headers(refusal))


def no_such_model(request: ChatRequest, hint: str) -> str:
    return f"models/{request.model} is not found. {hint}"
