"""Put what the world decided into words and tool calls that fit the request."""

import json
from typing import Any

from simlab.live import texts
from simlab.live.chat import ChatRequest, ToolCall
from simlab.live.evidence import Reading
from simlab.live.instances.placing import with_text
from simlab.live.instances.values import example_of
from simlab.live.lines import Turn
from simlab.live.session import Session
from simlab.scenario.errors import ScenarioError
from simlab.scenario.unsure import stable_key
from simlab.world.operations import Answer, Says

_UNKNOWN_TOOL = "simlab_no_such_tool"
_BROKEN_OFF = "Let me go through this step by"


class Writer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._variants: dict[object, int] = {}

    def write(self, request: ChatRequest, reading: Reading, turn: Turn) -> ToolCall | None:
        """Fills in the turn's text, or returns its tool call."""
        call = turn.call
        match call.says:
            case Says.TOOL_CALL:
                return self._tool_call(request, turn)
            case Says.MALFORMED_CALL | Says.UNKNOWN_TOOL:
                named = [name for name in request.tools if name in self._session.catalog.tools]
                if call.says is Says.MALFORMED_CALL and named:
                    return ToolCall(turn.handle, named[0], '{"unfinished": ')
                return ToolCall(turn.handle, _UNKNOWN_TOOL, "{}")
            case Says.ANSWER:
                assert call.answer is not None
                return self._final(request, turn, *self._answer(call.answer, call.fingerprint))
            case Says.CANNOT_ANSWER:
                return self._final(
                    request, turn, "I can't answer: a fact that I need is missing.", 0
                )
            case Says.SUMMARY:
                return self._aside(request, reading, turn)
            case Says.EMPTY:
                turn.text = ""
            case _:
                turn.text = _BROKEN_OFF if call.output_tokens else ""
        return None

    def _variant(self, *identity: object) -> int:
        """A small number that is equal only for equal calls, or for equal answers."""
        return self._variants.setdefault(identity, len(self._variants))

    def _tool_call(self, request: ChatRequest, turn: Turn) -> ToolCall:
        session, call = self._session, turn.call
        name = session.plan.tools[call.tool].name
        if name not in session.catalog.tools:
            raise ScenarioError(
                f"a script calls `{name}`, which is not among the scenario's `tools`"
            )
        variant = self._variant(turn.line, turn.attempt, call.signature)
        arguments = call.arguments if isinstance(call.arguments, dict) else None
        arguments = arguments or session.fixtures.arguments(session.catalog.tools[name], variant)
        if arguments is None:
            arguments = example_of(request.tools.get(name, {}), variant)
        turn.tool = name
        turn.arguments = arguments if isinstance(arguments, dict) else {}
        return ToolCall(turn.handle, name, texts.as_text(arguments or {}))

    def _answer(self, answer: Answer, fingerprint: int) -> tuple[Any, int]:
        """Equal answers have equal text, and nothing in it says whether it is right."""
        fixtures = self._session.fixtures
        identity = stable_key(fingerprint)
        supplied = (
            fixtures.right_answer() if answer.flaw is None else fixtures.wrong_answer(identity)
        )
        invented = f"{texts.tag('answer', f'{identity % 16**8:08x}')} The task is done."
        return invented if supplied is None else supplied, self._variant(identity)

    def _aside(self, request: ChatRequest, reading: Reading, turn: Turn) -> ToolCall | None:
        purpose = reading.purpose
        if purpose.hands_to is not None:
            prompt = self._session.fixtures.task.prompt
            return ToolCall(
                turn.handle, purpose.hands_to, _filled(prompt, request.tools[purpose.hands_to], 0)
            )
        content, variant = purpose.reply, 0
        if purpose.restates is not None and purpose.restates.call.answer is not None:
            turn.restates = purpose.restates
            content, variant = self._answer(
                purpose.restates.call.answer, purpose.restates.call.fingerprint
            )
            if purpose.summarises and isinstance(content, str):
                content = f"{content} {self._summary(reading, turn)}"
        return self._final(
            request, turn, self._summary(reading, turn) if content is None else content, variant
        )

    def _summary(self, reading: Reading, turn: Turn) -> str:
        call = turn.call
        dropped = call.lost_facts | ~reading.conversation.facts
        kept = [each for each in reading.results if not dropped >> each.call.slot & 1]
        return " ".join(
            ["Noted.", *dict.fromkeys(texts.tag("result", each.handle) for each in kept)]
        )

    def _final(
        self, request: ChatRequest, turn: Turn, content: Any, variant: int
    ) -> ToolCall | None:
        catalog = self._session.catalog
        answer_tool = catalog.settings.answer_tool
        if answer_tool in request.tools and request.tool_choice != "none":
            turn.text = _fitted(content, request.tools[answer_tool], variant)
            return ToolCall(turn.handle, answer_tool, turn.text)
        others = [name for name in request.tools if name not in catalog.tools]
        if request.tool_choice == "required" and others:
            raise ScenarioError(
                "the agent demands a tool call where the model would answer; if it takes its"
                f" answer through a tool, name that in the policy: `answer_tool: {others[-1]}`"
            )
        if request.output_schema is None:
            turn.text = texts.as_text(content)
        else:
            turn.text = _fitted(content, request.output_schema, variant)
        return None


def _fitted(content: Any, schema: dict[str, Any], variant: int) -> str:
    """The user's own data is sent as it is."""
    if not isinstance(content, str) or content.lstrip().startswith("{"):
        return texts.as_text(content)
    return (
        _filled(content, schema, variant)
        if schema.get("properties")
        else json.dumps({"answer": content})
    )


def _filled(text: str, schema: dict[str, Any], variant: int) -> str:
    """An instance with the text in each field that can hold it, since any may be the one read."""
    instance = example_of(schema, variant)
    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    for name, field in schema.get("properties", {}).items():
        if isinstance(instance, dict) and name in instance and isinstance(field, dict):
            instance[name] = with_text(definitions | field, instance[name], text) or instance[name]
    return json.dumps(instance)
