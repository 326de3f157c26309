"""The history of a Gemini Interactions request."""

from simlab.live.chat import Recall
from simlab.live.dialects import fields
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.history import History, Role
from simlab.live.dialects.stored import stored_history
from simlab.live.dialects.tools import arguments_text
from simlab.live.dialects.wire import as_text

SPEAKERS: dict[str, Role] = {
    "user_input": "user",
    "model_output": "assistant",
    "system_input": "system",
}


def read_steps(body: Json, recall: Recall) -> History:
    history = History()
    history.say("system", optional(body, "system_instruction", str) or "")
    previous_id = optional(body, "previous_interaction_id", str)
    if previous_id:
        stored = stored_history(previous_id, recall)
        if stored is None:
            message = f"Interaction '{previous_id}' was not found."
            raise BadRequestError(message, status=404)
        history.restore(stored)
    given = body.get("input")
    if not given:
        raise fields.missing("input")
    if type(given) is str:
        given = {"type": "text", "text": given}
    for step in [given] if type(given) is dict else objects(given, "input"):
        _read_step(history, step)
    _check_answered(history)
    return history


def _read_step(history: History, step: Json) -> None:
    kind = required(step, "type", str)
    if kind == "function_call":
        arguments = arguments_text(section(step, "arguments"))
        history.call(required(step, "id", str), required(step, "name", str), arguments)
    elif kind == "function_result":
        call_id = required(step, "call_id", str)
        is_error = bool(optional(step, "is_error", bool))
        if not history.answer(call_id, _result_text(step), is_error):
            raise BadRequestError(f"No function call awaits a result with call_id {call_id}.")
    elif kind != "thought":
        role = SPEAKERS.get(kind, "assistant" if kind.endswith(("_call", "_result")) else "user")
        if role == "user":
            _check_answered(history)
        is_turn = kind in SPEAKERS
        history.say(role, fields.text_of(step.get("content") if is_turn else [step], "content"))


def _result_text(step: Json) -> str:
    result = step.get("result")
    if result is None:
        raise fields.missing("result")
    return as_text(result) if type(result) is dict else fields.text_of(result, "result")


def _check_answered(history: History) -> None:
    if history.unanswered:
        raise BadRequestError(f"No function result found for: {history.unanswered_ids()}.")
