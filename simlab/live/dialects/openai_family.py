"""What Responses and Chat Completions share, at OpenAI and at xAI: mostly their errors."""

from simlab.live.chat import ChatReply, ChatRequest, Refusal
from simlab.live.dialects.base import JsonDialect
from simlab.live.dialects.fields import BadRequestError, Json, invalid_value, required
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.history import Role
from simlab.live.dialects.tools import ANY_OBJECT, Choice
from simlab.live.dialects.wire import explain, json_response, retry_headers
from simlab.live.exchange import HttpResponse
from simlab.world.operations import Failure

MODES: dict[str, Choice] = {"auto": "auto", "none": "none", "required": "required"}
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}

INVALID = "invalid_request_error"
# Status, type, code, message.
OPENAI_ERRORS: dict[Failure, tuple[int, str, str | None, str]] = {
    Failure.RATE_LIMIT: (429, "requests", "rate_limit_exceeded", "Rate limit reached for {model}."),
    Failure.QUOTA_EXHAUSTED: (
        429,
        "insufficient_quota",
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
    ),
    Failure.SERVER_ERROR: (
        500,
        "server_error",
        "server_error",
        "The server had an error while processing your request.",
    ),
    Failure.OVERLOADED: (503, "server_error", "server_is_overloaded", "The server is overloaded."),
    Failure.AUTH_ERROR: (401, INVALID, "invalid_api_key", "Incorrect API key provided."),
    Failure.BAD_REQUEST: (400, INVALID, None, "The request was rejected as invalid."),
    Failure.CONTEXT_OVERFLOW: (
        400,
        INVALID,
        "context_length_exceeded",
        "Your input exceeds the context window of this model. This model's maximum context length"
        " is {window} tokens. However, your messages resulted in {tokens} tokens.",
    ),
    Failure.UNSUPPORTED_EFFORT: (
        400,
        INVALID,
        "unsupported_value",
        "Unsupported value: '{effort}' is not supported with the '{model}' model."
        " Supported values are: {efforts}.",
    ),
}

XAI_INVALID = "Client specified an invalid argument"
XAI_EXHAUSTED = "Some resource has been exhausted"
XAI_NOT_FOUND = "Some requested entity was not found"
# Status, code, message.
XAI_ERRORS: dict[Failure, tuple[int, str, str]] = {
    Failure.RATE_LIMIT: (429, XAI_EXHAUSTED, "Too many requests for {model}."),
    Failure.QUOTA_EXHAUSTED: (
        429,
        XAI_EXHAUSTED,
        "Your team has either used all available credits or reached its monthly spending limit.",
    ),
    Failure.SERVER_ERROR: (500, "Internal error", "The request failed on the server."),
    Failure.OVERLOADED: (503, "The service is currently unavailable", "The model is at capacity."),
    Failure.AUTH_ERROR: (400, XAI_INVALID, "Incorrect API key provided."),
    Failure.BAD_REQUEST: (400, XAI_INVALID, "The request was rejected as invalid."),
    Failure.CONTEXT_OVERFLOW: (
        400,
        XAI_INVALID,
        "This model's maximum prompt length is {window} but the request contains {tokens} tokens.",
    ),
    Failure.UNSUPPORTED_EFFORT: (
        400,
        XAI_INVALID,
        "Model {model} does not support reasoning effort '{effort}'.",
    ),
}


class OpenAiFamily(JsonDialect):
    effort_param: str
    history_param: str

    def __init__(self, at_xai: bool) -> None:
        self.at_xai = at_xai

    def is_xai(self, model: object) -> bool:
        return self.at_xai or (isinstance(model, str) and model.startswith("grok"))

    def reject(self, body: Json, error: BadRequestError) -> HttpResponse:
        if self.is_xai(body.get("model")):
            code = XAI_NOT_FOUND if error.status == 404 else XAI_INVALID
            return json_response(error.status, {"code": code, "error": error.message})
        return json_response(error.status, _error(error.message, INVALID, error.param, error.code))

    def refuse(self, request: ChatRequest, refusal: Refusal) -> HttpResponse:
        if self.is_xai(request.model):
            status, xai_code, template = XAI_ERRORS[refusal.failure]
            body: Json = {"code": xai_code, "error": explain(template, request, refusal)}
        else:
            status, kind, code, template = OPENAI_ERRORS[refusal.failure]
            param = {
                Failure.UNSUPPORTED_EFFORT: self.effort_param,
                Failure.CONTEXT_OVERFLOW: self.history_param,
            }.get(refusal.failure)
            body = _error(explain(template, request, refusal), kind, param, code)
        return json_response(status, body, retry_headers(refusal))

    def unknown_model(self, request: ChatRequest, hint: str) -> HttpResponse:
        message = f"The model `{request.model}` does not exist. {hint}"
        error = BadRequestError(message, code="model_not_found", status=404)
        return self.reject({"model": request.model}, error)


def _error(message: str, kind: str, param: str | None, code: str | None) -> Json:
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def request_id(reply: ChatReply) -> dict[str, str]:
    return {"x-request-id": wrap("req", reply.id)}


def role_of(message: Json) -> Role:
    role = required(message, "role", str)
    if role not in ROLES:
        raise invalid_value("role", role)
    return ROLES[role]


def output_schema(output_format: Json, schema_holder: Json) -> Json | None:
    kind = required(output_format, "type", str) if output_format else "text"
    if kind == "json_schema":
        return required(schema_holder, "schema", dict)
    if kind == "json_object":
        return ANY_OBJECT
    if kind != "text":
        raise invalid_value("format", kind)
    return None
