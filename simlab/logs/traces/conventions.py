"""What a span means: the GenAI attribute names, new and old, and those of common tracers."""

from itertools import chain
from typing import Any

from simlab.logs.traces.failures import model_fault, reply_flaw, tool_fault
from simlab.logs.traces.record import (
    ModelCall,
    Tokens,
    ToolCall,
    decoded,
    digest,
    optional_amount,
    size_in_tokens,
)
from simlab.logs.traces.spans import Span

_OPERATION = (
    "gen_ai.operation.name",
    "openinference.span.kind",
    "llm.request.type",
    "traceloop.span.kind",
)
_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_TASK = ("simlab.task", "task.id", "task_id")
_REQUESTED = ("gen_ai.request.model", "llm.model_name")
_SERVED = "gen_ai.response.model"
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_EFFORT = (
    "gen_ai.request.reasoning.level",
    "gen_ai.request.reasoning_effort",
    "llm.request.reasoning_effort",
)
_FINISH = (
    "gen_ai.response.finish_reasons",
    "gen_ai.completion.0.finish_reason",
    "llm.finish_reason",
)
_COST = ("simlab.cost_usd", "gen_ai.usage.cost", "operation.cost", "llm.cost.total")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "ai.toolCall.args",
    "gcp.vertex.agent.tool_call_args",
    "traceloop.entity.input",
    "input.value",
)
_RESULT = (
    "gen_ai.tool.call.result",
    "tool_response",
    "ai.toolCall.result",
    "gcp.vertex.agent.tool_response",
    "traceloop.entity.output",
    "output.value",
)
_COUNTS = {
    "input": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cached": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "gen_ai.usage.details.cache_read_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    "written": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.details.cache_write_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
    "reasoning": (
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.usage.reasoning_tokens",
        "gen_ai.usage.details.reasoning_tokens",
        "llm.usage.reasoning_tokens",
        "llm.token_count.completion_details.reasoning",
    ),
    "total": ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total"),
}


def kind_of(span: Span) -> str | None:
    """`model`, `tool` or `agent`. Any other operation is a model's if it generated tokens."""
    operation = (span.text(*_OPERATION) or "").lower()
    if operation in _KINDS:
        return _KINDS[operation]
    if not operation and span.get(*_TOOL):
        return "tool"
    if operation and not optional_amount(span.get(*_COUNTS["output"])):
        return None
    return "model" if span.get(*_REQUESTED, _SERVED) and "embed" not in span.name.lower() else None


def task_of(*spans: Span) -> str | None:
    named = (span.text(name) for name in _TASK for span in spans)
    # OpenLLMetry calls each node of a graph a task, and gives it an id of its own.
    others = (span for span in spans if span.get("traceloop.span.kind") != "task")
    return next(filter(None, chain(named, (span.text("gen_ai.task.id") for span in others))), None)


def tool_name(span: Span) -> str:
    return span.text(*_TOOL, "traceloop.entity.name") or span.name.removeprefix("execute_tool ")


def agent_name(span: Span) -> str:
    return span.text("gen_ai.agent.name", "agent.name") or span.name.removeprefix("invoke_agent ")


def cost_of(span: Span) -> float | None:
    return optional_amount(span.get(*_COST))


def error_clues(span: Span) -> list[str]:
    """Empty unless it failed. A recorded exception alone may have been handled."""
    if span.status_error is None and span.get("error.type") is None:
        return []
    clues = [span.get("error.type"), span.get("http.response.status_code", "http.status_code")]
    clues += [event.get(f"exception.{key}") for key in ("type", "message") for event in span.events]
    return [*(str(clue) for clue in clues if clue), span.status_error or ""]


def model_call(span: Span) -> ModelCall:
    counts = {name: span.get(*attributes) for name, attributes in _COUNTS.items()}
    clues = error_clues(span)
    return ModelCall(
        model=span.text(*_REQUESTED, _SERVED) or "unknown",
        start=span.start,
        end=max(span.start, span.end),
        tokens=Tokens.reconciled(counts, cache_apart=False),
        error=model_fault(*clues) if clues else None,
        flaw=reply_flaw(span.get("simlab.outcome"), span.get(*_FINISH)),
        retry_after=optional_amount(span.get("simlab.retry_after")),
        effort=span.text(*_EFFORT) or _effort_among(span.get("llm.invocation_parameters")),
        served_by=span.text(_SERVED),
        cost=cost_of(span),
    )


def _effort_among(parameters: Any) -> str | None:
    """OpenInference logs a request's settings as one JSON text, in the provider's own terms."""
    request = decoded(parameters)
    if not isinstance(request, dict):
        return None
    groups = (request.get(name) for name in ("reasoning", "output_config"))
    nested = (group.get("effort") for group in groups if isinstance(group, dict))
    return next((str(each) for each in (request.get("reasoning_effort"), *nested) if each), None)


def _bare(arguments: Any) -> Any:
    """For LangChain, OpenLLMetry logs them beside the step and ids, which differ in a repeat."""
    logged = decoded(arguments)
    if isinstance(logged, dict) and {"input_str", "kwargs"} <= logged.keys():
        return logged.get("inputs") or logged["input_str"]
    return arguments


def tool_call(span: Span) -> ToolCall:
    clues = error_clues(span)
    is_empty = span.get("simlab.outcome") == "empty"
    size = optional_amount(span.get("simlab.result_tokens"))
    return ToolCall(
        name=tool_name(span),
        start=span.start,
        end=max(span.start, span.end),
        error=tool_fault(*clues) if clues else "empty" if is_empty else None,
        arguments=digest(_bare(span.get(*_ARGUMENTS))),
        call_id=span.text("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"),
        result_tokens=size_in_tokens(span.get(*_RESULT)) if size is None else int(size),
    )
