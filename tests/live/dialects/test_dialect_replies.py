"""Real SDK clients hold conversations with each dialect."""

import json

import genai_prices
import jsonschema
import pytest
from scripted_provider import USAGE, ScriptedProvider, calls, says
from sdk_conversations import (
    APIS,
    CITY,
    OPENAI_SHAPED,
    SYSTEM,
    BetaMessages,
    Chat,
    Forecast,
    GenerateContent,
    GrokChat,
    GrokResponses,
    Interactions,
    Messages,
    gemini_client,
    openai_client,
)

from simlab.live.chat import Message, ToolCall, ToolOutput, Usage
from simlab.live.instances.values import example_of

every_api = pytest.mark.parametrize("api", APIS)
streaming_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
OSLO, TROMSO = '{"city":"Oslo"}', '{"city":"Tromsø"}'


@every_api
@streaming_or_not
def test_a_tool_loop_comes_back_as_the_items_that_went_out(api, stream):
    provider = ScriptedProvider(
        calls("a1", OSLO), calls("b2", TROMSO, text="One more."), says("Cold ❄"), says("Bye")
    )
    conversation = api(provider, stream)
    assert conversation.ask("Weather?").arguments == {"city": "Oslo"}
    second = conversation.answer("3 degrees")
    assert (second.text, second.arguments) == ("One more.", {"city": "Tromsø"})
    assert conversation.answer("-5 degrees").text == "Cold ❄"
    conversation.ask("Thanks")

    request = provider.requests[-1]
    assert request.items == [
        Message("system", SYSTEM),
        Message("user", "Weather?"),
        ToolCall("a1", "weather", OSLO),
        ToolOutput("a1", "3 degrees"),
        Message("assistant", "One more."),
        ToolCall("b2", "weather", TROMSO),
        ToolOutput("b2", "-5 degrees"),
        Message("assistant", "Cold ❄"),
        Message("user", "Thanks"),
    ]
    assert (request.model, request.effort, request.stream) == (api.model, "low", stream)
    assert (request.tools, request.tool_choice) == ({"weather": CITY}, "auto")
    assert request.max_output_tokens == 2000
    assert request.cap_counts_reasoning == (api not in (GrokChat, GrokResponses))


@every_api
@pytest.mark.parametrize("reply", [says("x"), calls("a1", "{}")], ids=["text", "call"])
def test_the_shortest_output_can_be_cut_halfway(api, reply):
    provider = ScriptedProvider(reply)
    api(provider, stream=True).ask("Weather?")
    assert 2 <= len(provider.streams[0].output) <= 7


@every_api
def test_structured_output_is_parsed_by_the_sdk(api):
    forecast = Forecast(summary="Snow", degrees=-2)
    provider = ScriptedProvider(says(forecast.model_dump_json()))
    assert api(provider).forecast() == forecast
    schema = provider.requests[0].output_schema
    jsonschema.validate({"summary": "Snow", "degrees": None}, schema)
    assert Forecast.model_validate(example_of(schema, 0), strict=True).degrees is not None


@every_api
@streaming_or_not
@pytest.mark.parametrize("text", ["", "It is co"])
def test_the_cap_is_signalled_with_or_without_text(api, stream, text):
    turn = api(ScriptedProvider(says(text, hit_cap=True)), stream).ask("Weather?")
    assert (turn.text, turn.arguments, turn.ending) == (text, None, api.capped)


@every_api
@streaming_or_not
def test_the_cap_can_cut_a_call_short(api, stream):
    turn = api(ScriptedProvider(calls("a1", '{"ci', hit_cap=True)), stream).ask("Weather?")
    assert turn.ending == api.capped
    assert turn.arguments in ('{"ci', {}, None)


@every_api
@streaming_or_not
def test_an_empty_turn_ends_normally(api, stream):
    turn = api(ScriptedProvider(says("", usage=Usage(9, 0, 0, 0, 0))), stream).ask("Weather?")
    assert (turn.text, turn.arguments) == ("", None)
    assert turn.ending in ("completed", "stop", "end_turn", "STOP")


@every_api
@streaming_or_not
def test_a_malformed_call_is_unusable_and_is_recognised_in_the_history(api, stream):
    provider = ScriptedProvider(calls("a1", '{"city": Oslo'), says("Sorry"))
    conversation = api(provider, stream)
    turn = conversation.ask("Weather?")
    if api is GenerateContent:
        assert (turn.arguments, turn.ending) == (None, "MALFORMED_FUNCTION_CALL")
        return
    if api in OPENAI_SHAPED:
        assert turn.arguments == '{"city": Oslo'
    else:
        assert not jsonschema.Draft202012Validator({**CITY, "required": []}).is_valid(
            turn.arguments
        )
    conversation.answer("bad arguments")
    assert provider.requests[1].items[2] == ToolCall("a1", "weather", '{"city": Oslo')


@pytest.mark.parametrize("api", [api for api in APIS if api is not Interactions])
@streaming_or_not
def test_genai_prices_reads_back_the_usage(api, stream):
    provider = ScriptedProvider(says("Cold"))
    conversation = api(provider, stream)
    conversation.ask("Weather?")
    body = provider.sent[-1].get("response", provider.sent[-1])
    if api in (Messages, BetaMessages):
        body = conversation.last_message.model_dump()
    provider_id, flavor = api.prices
    usage = genai_prices.extract_usage(body, provider_id=provider_id, api_flavor=flavor).usage
    assert (usage.input_tokens, usage.cache_read_tokens) == (1000, 600)
    assert (usage.output_tokens, usage.output_reasoning_tokens) == (100, 70)
    if provider_id in ("openai", "anthropic"):
        assert usage.cache_write_tokens == USAGE.cache_write_tokens


def test_interactions_count_thoughts_outside_the_output():
    client = gemini_client(ScriptedProvider(says("Cold")))
    usage = client.interactions.create(model=Interactions.model, input="Weather?").usage
    assert (usage.total_input_tokens, usage.total_cached_tokens) == (1000, 600)
    assert (usage.total_output_tokens, usage.total_thought_tokens) == (30, 70)
    assert usage.total_tokens == 1100


def test_a_chat_stream_has_no_usage_unless_asked():
    chunks = openai_client(ScriptedProvider(says("Cold"))).chat.completions.create(
        model=Chat.model, messages=[{"role": "user", "content": "Weather?"}], stream=True
    )
    assert {(chunk.usage, len(chunk.choices)) for chunk in chunks} == {(None, 1)}


def test_xai_is_known_by_its_host_too():
    client = openai_client(ScriptedProvider(says("Cold")), "https://eu-west-1.api.x.ai/v1")
    messages = [{"role": "user", "content": "Weather?"}]
    usage = client.chat.completions.create(model="alias", messages=messages).usage
    assert (usage.completion_tokens, usage.total_tokens) == (30, 1100)


@pytest.mark.parametrize("api", [api for api in APIS if api not in (Chat, GrokChat)])
def test_a_reasoning_block_comes_only_with_reasoning_tokens(api):
    provider = ScriptedProvider(says("Cold"), says("Cold", usage=Usage(9, 0, 0, 0, 1)))
    api(provider).ask("Weather?")
    api(provider).ask("Weather?")
    marks = ("encrypted_content", "ignature")
    has_block = [any(mark in json.dumps(body) for mark in marks) for body in provider.sent]
    assert has_block == [True, False]


def test_geminis_automatic_function_calling_completes():
    def weather(city: str, days: int | None = None) -> str:
        return f"Snow in {city}"

    provider = ScriptedProvider(calls("a1", OSLO), says("Cold"))
    client = gemini_client(provider)
    chat = client.chats.create(model=GenerateContent.model, config={"tools": [weather]})
    assert chat.send_message("Weather?").text == "Cold"
    assert provider.requests[1].items[-1] == ToolOutput("a1", "Snow in Oslo")
    assert example_of(provider.requests[0].tools["weather"], 0) == {"city": "example0", "days": 1}
