"""Agent frameworks send requests that the dialects read, and accept the replies."""

import asyncio

import anthropic
import openai
import pytest
from scripted_provider import ScriptedProvider, calls, says
from sdk_conversations import Forecast, gemini_client

from simlab.live.chat import Message, ToolCall, ToolOutput

OSLO = '{"city":"Oslo"}'
FORECAST = Forecast(summary="Snow", degrees=-2)
streaming_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def weather(city: str) -> str:
    """Look up the weather."""
    return f"Snow in {city}"


def one_call_then(reply):
    return ScriptedProvider(calls("a1", OSLO), reply)


def async_openai(provider):
    return openai.AsyncOpenAI(api_key="fake", http_client=provider.async_client(), max_retries=0)


def assert_saw_the_loop(provider, stream):
    request = provider.requests[-1]
    call = request.items[2]
    call.arguments = call.arguments.replace(" ", "")  # LangChain encodes them afresh.
    assert request.items == [
        Message("system", "Be brief."),
        Message("user", "Weather?"),
        ToolCall("a1", "weather", OSLO),
        ToolOutput("a1", "Snow in Oslo"),
    ]
    assert request.tools["weather"]["properties"]["city"]["type"] == "string"
    assert (request.effort, request.stream) == ("high", stream)


@streaming_or_not
@pytest.mark.parametrize("model_class", ["OpenAIResponsesModel", "OpenAIChatCompletionsModel"])
def test_openai_agents(model_class, stream):
    import agents

    provider = one_call_then(says(FORECAST.model_dump_json()))
    agent = agents.Agent(
        name="forecaster",
        instructions="Be brief.",
        model=getattr(agents, model_class)("gpt-6-astra", async_openai(provider)),
        model_settings=agents.ModelSettings(reasoning={"effort": "high"}),
        tools=[agents.function_tool(weather)],
        output_type=Forecast,
    )
    config = agents.RunConfig(tracing_disabled=True)

    async def run():
        if not stream:
            return await agents.Runner.run(agent, "Weather?", run_config=config)
        result = agents.Runner.run_streamed(agent, "Weather?", run_config=config)
        async for _ in result.stream_events():
            pass
        return result

    result = asyncio.run(run())
    assert result.final_output == FORECAST
    assert result.context_wrapper.usage.output_tokens == 200
    assert provider.requests[0].output_schema["required"] == ["summary", "degrees"]
    assert_saw_the_loop(provider, stream)


def pydantic_ai_model(api, provider):
    if api == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = anthropic.AsyncAnthropic(api_key="fake", http_client=provider.async_client())
        return AnthropicModel(
            "claude-opus-5-5", provider=AnthropicProvider(anthropic_client=client)
        )
    if api == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(client=gemini_client(provider))
        return GoogleModel("gemini-3.8-flash", provider=google)
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai_provider = OpenAIProvider(openai_client=async_openai(provider))
    if api == "chat":
        # For newer models it refuses to combine tools with reasoning on this API.
        return OpenAIChatModel("gpt-5", provider=openai_provider)
    return OpenAIResponsesModel("gpt-6-astra", provider=openai_provider)


@streaming_or_not
@pytest.mark.parametrize("api", ["responses", "chat", "anthropic", "google"])
@pytest.mark.filterwarnings("ignore:Model .* is deprecated by its provider")
def test_pydantic_ai(api, stream):
    from pydantic_ai import Agent, NativeOutput

    provider = one_call_then(says(FORECAST.model_dump_json()))
    agent = Agent(
        pydantic_ai_model(api, provider),
        instructions="Be brief.",
        tools=[weather],
        output_type=NativeOutput(Forecast),
        model_settings={"thinking": "high", "max_tokens": 4000},
    )

    async def drain(context, events):
        async for _ in events:
            pass

    result = asyncio.run(agent.run("Weather?", event_stream_handler=drain if stream else None))
    assert result.output == FORECAST
    assert (result.usage.input_tokens, result.usage.output_tokens) == (2000, 200)
    assert "summary" in provider.requests[0].output_schema["properties"]
    assert_saw_the_loop(provider, stream)


@streaming_or_not
@pytest.mark.parametrize("use_responses_api", [False, True], ids=["chat", "responses"])
def test_langchain(use_responses_api, stream):
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    provider = one_call_then(says("Cold"))
    lookup = tool(weather)
    model = ChatOpenAI(
        model="gpt-6-astra",
        api_key="fake",
        http_client=provider.client(),
        http_async_client=provider.async_client(),
        reasoning_effort="high",
        use_responses_api=use_responses_api,
        streaming=stream,
        stream_usage=True,
    ).bind_tools([lookup])
    history = [("system", "Be brief."), ("user", "Weather?")]
    first = model.invoke(history)
    last = model.invoke([*history, first, lookup.invoke(first.tool_calls[0])])
    assert last.text == "Cold"
    assert last.usage_metadata["output_token_details"]["reasoning"] == 70
    assert_saw_the_loop(provider, stream)
