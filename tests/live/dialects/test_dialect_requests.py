"""Requests as raw JSON: routes, less common fields, and bodies that are broken."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simlab.live.chat import ChatReply, InvalidRequestError, Message, ToolCall, ToolOutput, Usage
from simlab.live.dialects.gemini_signatures import sign
from simlab.live.dialects.registry import dialect_for
from simlab.live.exchange import HttpRequest
from simlab.live.instances.placing import with_text
from simlab.live.instances.values import example_of

RESPONSES, CHAT, MESSAGES = "/v1/responses", "/v1/chat/completions", "/v1/messages"
GENERATE, INTERACTIONS = "/v1beta/models/gemini-3.8-flash:generateContent", "/v1beta/interactions"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}}
REPLY = ChatReply("r1", 0, None, "Hi", ToolCall("a1", "f", "{"), False, Usage(9, 2, 1, 3, 4))
USER = {"role": "user", "content": "Look"}
TOOL_USE = {"type": "tool_use", "id": "call_1", "name": "f", "input": {}}
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "call_1", "content": "Seen"}
TEXT = {"type": "text", "text": "Look"}

# Each says the same thing, with as many of its API's features as will fit.
BODIES = {
    RESPONSES: {
        "model": "m",
        "instructions": "Rules",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Look"}]},
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {"type": "function_call", "call_id": "call_1", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": "Seen"},
            {"type": "configuration_update", "reasoning": {"effort": "high"}},
        ],
        "reasoning": {"effort": "low"},
        "tools": [
            {"type": "web_search"},
            {"type": "function", "name": "g"},
            {
                "type": "namespace",
                "name": "crm",
                "tools": [{"type": "function", "name": "f", "parameters": SCHEMA}],
            },
        ],
        "tool_choice": {"type": "function", "name": "f"},
        "text": {"format": {"type": "json_schema", "name": "out", "schema": SCHEMA}},
        "max_output_tokens": 5000,
    },
    CHAT: {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Rules"},
            {"role": "user", "content": [TEXT]},
            {
                "role": "assistant",
                "tool_calls": [
                    {
                        "id": "call_1",
                        "type": "function",
                        "function": {"name": "f", "arguments": "{}"},
                    }
                ],
            },
            {"role": "tool", "tool_call_id": "call_1", "content": "Seen"},
        ],
        "reasoning_effort": "high",
        "tools": [
            {"type": "function", "function": {"name": "g"}},
            {"type": "function", "function": {"name": "f", "parameters": SCHEMA}},
        ],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
        "max_tokens": 5000,
        "stream": True,
        "stream_options": {"include_usage": True},
    },
    MESSAGES: {
        "model": "m",
        "system": [{"type": "text", "text": "Rules"}],
        "messages": [
            {
                "role": "user",
                "content": [{"type": "document", "source": {"type": "text", "data": "Look"}}],
            },
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "Hm", "signature": "s"}, TOOL_USE],
            },
            {"role": "user", "content": [TOOL_RESULT]},
            {"role": "system", "content": [], "output_config": {"effort": "high"}},
        ],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
        "tools": [{"name": "g", "input_schema": {}}, {"name": "f", "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": "f"},
        "max_tokens": 5000,
    },
    GENERATE: {
        "system_instruction": {"parts": {"text": "Rules"}},
        "contents": [
            {"parts": [{"text": "Look"}]},
            {
                "role": "model",
                "parts": [
                    {"text": "Hm", "thought": True},
                    {"function_call": {"id": "call_1", "name": "f"}, "thought_signature": "c2ln"},
                ],
            },
            {"parts": [{"functionResponse": {"name": "f", "response": {"result": "Seen"}}}]},
        ],
        "tools": [{"functionDeclarations": [{"name": "g"}, {"name": "f", "parameters": SCHEMA}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["f"]}},
        "generationConfig": {
            "thinkingConfig": {"thinkingLevel": "HIGH"},
            "responseJsonSchema": SCHEMA,
            "maxOutputTokens": 5000,
        },
    },
    INTERACTIONS: {
        "model": "m",
        "system_instruction": "Rules",
        "input": [
            {"type": "user_input", "content": [TEXT]},
            {"type": "thought", "signature": "s"},
            {"type": "function_call", "id": "call_1", "name": "f", "arguments": {}},
            {"type": "function_result", "call_id": "call_1", "result": "Seen"},
        ],
        "tools": [
            {"type": "function", "name": "g"},
            {"type": "function", "name": "f", "parameters": SCHEMA},
        ],
        "response_format": {"type": "text", "mime_type": "application/json", "schema": SCHEMA},
        "generation_config": {
            "thinking_level": "high",
            "tool_choice": {"allowed_tools": {"mode": "any", "tools": ["f"]}},
            "max_output_tokens": 5000,
        },
    },
}
every_path = pytest.mark.parametrize("path", BODIES)


def post(path, body=b""):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return HttpRequest("POST", "localhost:8000", path, "", {}, content)


def parse(path, body):
    return dialect_for(post(path)).parse(post(path, body), lambda _: None)


def parse_with(path, **changes):
    return parse(path, {**BODIES[path], **changes})


def rejection(path, body):
    with pytest.raises(InvalidRequestError) as caught:
        parse(path, body)
    assert caught.value.response.status == 400
    return json.loads(caught.value.response.body)["error"]["message"]


@every_path
def test_the_same_request_reads_the_same_in_every_dialect(path):
    request = parse_with(path)
    assert request.items == [
        Message("system", "Rules"),
        Message("user", "Look"),
        ToolCall("call_1", "f", "{}"),
        ToolOutput("call_1", "Seen"),
    ]
    assert (request.tools, request.tool_choice) == ({"f": SCHEMA}, "required")
    assert (request.effort, request.max_output_tokens) == ("high", 5000)
    assert request.output_schema == SCHEMA


@pytest.mark.parametrize(
    ("path", "like"),
    [
        ("/openai/deployments/mine/chat/completions", CHAT),
        ("/v1/projects/p/locations/l/publishers/google/models/mine:generateContent", GENERATE),
        ("/v1/projects/p/locations/l/publishers/anthropic/models/mine:rawPredict", MESSAGES),
    ],
)
def test_cloud_paths_name_the_model(path, like):
    assert parse(path, {**BODIES[like], "model": None}).model == "mine"


@pytest.mark.parametrize(
    "path", ["/v1/embeddings", "/v1/messages/count_tokens", "/v3/mail/messages", "/v1/responses/r"]
)
def test_other_endpoints_have_no_dialect(path):
    assert dialect_for(post(path)) is None


def test_only_a_post_has_a_dialect():
    assert dialect_for(HttpRequest("GET", "api.openai.com", CHAT, "", {}, b"")) is None


@pytest.mark.parametrize(
    ("thinking", "effort"),
    [
        ({}, None),
        ({"thinking_level": "MINIMAL"}, "minimal"),
        ({"thinkingBudget": 2048}, "2048"),
        ({"thinking_budget": 0}, "none"),
        ({"thinkingBudget": -1}, None),
    ],
)
def test_gemini_effort(thinking, effort):
    assert parse_with(GENERATE, generationConfig={"thinkingConfig": thinking}).effort == effort


@pytest.mark.parametrize(
    ("thinking", "effort"),
    [
        (None, None),
        ({"type": "disabled"}, "none"),
        ({"type": "enabled", "budget_tokens": 2048}, "2048"),
    ],
)
def test_anthropic_effort(thinking, effort):
    body = {"model": "m", "max_tokens": 5000, "messages": [USER], "thinking": thinking}
    assert parse(MESSAGES, body).effort == effort


def test_images_become_placeholders():
    content = [TEXT, {"type": "image_url", "image_url": {"url": "data:" + "A" * 999}}]
    request = parse_with(CHAT, messages=[{"role": "user", "content": content}])
    assert request.items == [Message("user", "Look\n[image_url]")]
    request = parse_with(GENERATE, contents={"parts": [{"inline_data": {"data": "AAAA"}}]})
    assert request.items[1:] == [Message("user", "[inlineData]")]


def test_a_handle_survives_a_move_to_another_provider():
    body = json.dumps(BODIES[CHAT]).replace("call_1", "toolu_simX7")
    assert parse(CHAT, body.encode()).items[2:] == [
        ToolCall("X7", "f", "{}"),
        ToolOutput("X7", "Seen"),
    ]


def test_a_call_names_the_namespace_of_its_tool():
    response = dialect_for(post(RESPONSES)).respond(parse_with(RESPONSES), REPLY)
    assert json.loads(response.body)["output"][-1]["namespace"] == "crm"


def gemini_exchange(calls, responses):
    parts = [{"functionResponse": {"response": {"error": "No"}, **each}} for each in responses]
    return [{"parts": [{"text": "Look"}]}, {"role": "model", "parts": calls}, {"parts": parts}]


def test_gemini_pairs_by_signature_and_name_when_ids_are_dropped():
    calls = [
        {"functionCall": {"name": "f"}, "thoughtSignature": sign("X7")},
        {"functionCall": {"name": "g"}},
    ]
    contents = gemini_exchange(calls, [{"name": "g"}, {"name": "f"}])
    outputs = parse_with(GENERATE, contents=contents).items[-2:]
    assert outputs == [ToolOutput("", "No", is_error=True), ToolOutput("X7", "No", is_error=True)]


def test_gemini_3_wants_signatures_back_within_the_current_turn():
    contents = gemini_exchange([{"functionCall": {"name": "f"}}], [{"name": "f"}])
    assert "thought_signature" in rejection(GENERATE, {"contents": contents})
    assert parse(GENERATE.replace("3.8", "2.5"), {"contents": contents}).items[1].id == ""
    later = [*contents, {"parts": [{"text": "Next"}]}]
    assert parse(GENERATE, {"contents": later}).items[-1] == Message("user", "Next")


def test_openapi_schemas_become_json_schema():
    openapi = {
        "type": "OBJECT",
        "property_ordering": ["type", "max_items"],
        "properties": {
            "type": {"type": "INTEGER", "format": "enum", "enum": ["1", "2"], "nullable": True},
            "max_items": {"type": "ARRAY", "min_items": "2", "items": {"ref": "#/defs/Tag"}},
        },
        "defs": {"Tag": {"any_of": [{"type": "STRING"}]}},
    }
    assert parse_with(GENERATE, generationConfig={"responseSchema": openapi}).output_schema == {
        "type": "object",
        "properties": {
            "type": {"anyOf": [{"type": "integer", "enum": [1, 2]}, {"type": "null"}]},
            "max_items": {"type": "array", "minItems": 2, "items": {"$ref": "#/$defs/Tag"}},
        },
        "$defs": {"Tag": {"anyOf": [{"type": "string"}]}},
    }


def test_a_gemini_stream_without_sse_is_a_json_array():
    path = GENERATE.replace(":generate", ":streamGenerate")
    stream = dialect_for(post(path)).stream(parse(path, BODIES[GENERATE]), REPLY)
    chunks = json.loads(b"".join([*stream.opening, *stream.output, *stream.closing]))
    assert (
        "".join(chunk["candidates"][0]["content"]["parts"][0]["text"] for chunk in chunks) == "Hi"
    )


def anthropic_turns(*contents):
    turns = zip(["assistant", "user"] * 2, contents, strict=False)
    return {"messages": [USER, *({"role": role, "content": content} for role, content in turns)]}


@pytest.mark.parametrize(
    ("path", "changes", "wording"),
    [
        (CHAT, {"n": 2}, "more than one choice"),
        (CHAT, {"stream": False}, "stream_options"),
        (CHAT, {"reasoning_effort": "2048"}, "reasoning_effort"),
        (CHAT, {"tools": []}, "'f' not found"),
        (CHAT, {"max_tokens": True}, "an integer"),
        (RESPONSES, {"max_output_tokens": 15}, "from 16"),
        (RESPONSES, {"background": True}, "does not simulate"),
        (RESPONSES, {"tool_choice": {"type": "web_search"}}, "at least one function"),
        (MESSAGES, {"max_tokens": None}, "max_tokens"),
        (MESSAGES, {"thinking": {"type": "enabled", "budget_tokens": 1000}}, "from 1024"),
        (MESSAGES, {"thinking": {"type": "enabled", "budget_tokens": 5000}}, "greater than"),
        (MESSAGES, {"thinking": {"type": "enabled", "budget_tokens": 2000}}, "forces tool use"),
        (MESSAGES, anthropic_turns([], "Go on"), "non-empty content"),
        (MESSAGES, anthropic_turns([TOOL_USE], [TEXT, TOOL_RESULT]), "immediately after"),
        (MESSAGES, anthropic_turns([TOOL_USE], [TOOL_RESULT] * 2), "unexpected"),
        (MESSAGES, anthropic_turns(*[[TOOL_USE], [TOOL_RESULT]] * 2), "unique"),
        (GENERATE, {"generationConfig": {"candidateCount": 2}}, "more than one candidate"),
        (GENERATE, {"contents": [{"role": "assistant", "parts": [TEXT]}]}, "valid role"),
        (INTERACTIONS, {"agent": "researcher"}, "does not simulate"),
    ],
)
def test_a_request_that_cannot_be_honoured_says_why(path, changes, wording):
    assert wording in rejection(path, {**BODIES[path], **changes})


@every_path
@pytest.mark.parametrize(
    ("extra", "wording"),
    [
        (b"{", "not valid JSON"),
        (b"NaN", "not valid JSON"),
        (b'"\xff"', "not valid JSON"),
        (b'"\\ud83d"', "not valid JSON"),
        (b"9" * 5000, "not valid JSON"),
        (b"[" * 300 + b"]" * 300, "recursion limit"),
        (b"[" * 100_000 + b"]" * 100_000, "request body"),
    ],
    ids=["cut", "nan", "not-utf8", "surrogate", "long-integer", "deep", "deeper"],
)
def test_a_body_that_cannot_be_read_is_a_400(path, extra, wording):
    body = json.dumps(BODIES[path]).encode()[:-1] + b', "metadata": ' + extra + b"}"
    assert wording in rejection(path, body)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def replaced(body, place, value):
    if not place:
        return value
    changed = copy.copy(body)
    changed[place[0]] = replaced(body[place[0]], place[1:], value)
    return changed


def assert_answered_or_rejected(path, body):
    dialect = dialect_for(post(path))
    try:
        request = parse(path, body)
    except InvalidRequestError as error:
        status = error.response.status
    else:
        status = dialect.respond(request, REPLY).status
        assert dialect.stream(request, REPLY).closing
        assert all(
            isinstance(value, str | bool) for i in request.items for value in vars(i).values()
        )
        for schema in [*request.tools.values(), request.output_schema or {}]:
            with_text(schema, example_of(schema, 1), "text")
    assert status in (200, 400, 404)


@every_path
def test_a_wrong_type_anywhere_is_answered_or_rejected(path):
    for place in places(BODIES[path]):
        for value in (None, True, -1, 1.5, "", "x", [], [[]], [{}], {}, {"type": []}):
            assert_answered_or_rejected(path, replaced(BODIES[path], place, value))


def vocabulary():
    words = json.dumps(BODIES).split('"')[1::2]
    return sorted({*words, "id", "item_reference", "previous_response_id", "allowed_tools"})


words = st.sampled_from(vocabulary()) | st.text(max_size=4)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)


@every_path
@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_any_mangled_body_is_answered_or_rejected(path, data):
    body = BODIES[path]
    for _ in range(data.draw(st.integers(1, 3))):
        body = replaced(body, data.draw(st.sampled_from(list(places(body)))), data.draw(any_json))
    assert_answered_or_rejected(path, body)
