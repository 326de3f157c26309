import asyncio
import json
import math
import time

import agents
import anthropic
import openai
import pydantic_ai
from google import genai
from harness import URL, Provider, run, streamed, whole
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

ASK = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
HANG = whole({}, after_s=math.inf)
OPENAI, ASYNC_OPENAI = openai.OpenAI(base_url=URL), openai.AsyncOpenAI(base_url=URL)


def events(*bodies):
    return [
        ((f"event: {b['type']}\n" if "type" in b else "") + f"data: {json.dumps(b)}\n\n").encode()
        for b in bodies
    ]


def completion(message, finish="stop", stream=False):
    head = {"id": "c", "created": 1, "model": "m"}
    choice = {"index": 0, "finish_reason": finish}
    message = {"role": "assistant", **message}
    if stream:
        chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return streamed([*events(chunk), b"data: [DONE]\n\n"], gap_s=0)
    return whole(head | {"object": "chat.completion", "choices": [choice | {"message": message}]})


def twice(agent, *replies, kind="returned"):
    """The ending and the provider's log, which one seed must repeat after another seed's run."""
    providers = [Provider(*replies) for _ in range(3)]
    first, _, again = (run(agent, p, seed) for p, seed in zip(providers, (1, 2, 1), strict=True))
    assert (first.kind, first.blocked, again.reusable) == (kind, [], True), first
    assert (first.value, first.seconds, first.detail) == (again.value, again.seconds, again.detail)
    assert (providers[0].sent_at, providers[0].closes) == (
        providers[2].sent_at,
        providers[2].closes,
    )
    return first, providers[0]


def case_openai_obeys_retry_after_then_times_out():
    limited = whole({}, status=429, headers={"retry-after": "20"})
    for client in (OPENAI, ASYNC_OPENAI):
        ending, provider = twice(
            lambda client=client: client.chat.completions.create(**ASK, timeout=60),
            *(limited, HANG, completion({"content": "ok"})),
        )
        assert ending.value.choices[0].message.content == "ok"
        assert provider.closes[:2] == [(1, True), (81, False)]
        assert 81.75 <= provider.sent_at[2] <= 82  # The second back-off is 1 s, less up to 25%.


def case_openai_gives_up_on_a_hang_after_three_timeouts():
    ending, _ = twice(lambda: OPENAI.chat.completions.create(**ASK), HANG, kind="raised")
    assert isinstance(ending.error, openai.APITimeoutError)
    assert 1801.125 <= ending.seconds <= 1801.5


def case_openai_streams_to_completion():
    async def read_async():
        return len(
            [c async for c in await ASYNC_OPENAI.chat.completions.create(**ASK, stream=True)]
        )

    def read():
        return len(list(OPENAI.chat.completions.create(**ASK, stream=True)))

    for agent in (read, read_async):
        ending, provider = twice(agent, completion({"content": "ok"}, stream=True))
        assert (ending.value, provider.closes) == (1, [(1, True)])


def case_anthropic_retries_an_overload():
    message = whole({"type": "message", "content": [{"type": "text", "text": "ok"}]})
    for client in (anthropic.Anthropic, anthropic.AsyncAnthropic):
        ending, provider = twice(
            lambda client=client: client(base_url=URL).messages.create(**ASK, max_tokens=9),
            *(whole({}, status=529), message),
        )
        assert ending.value.content[0].text == "ok"
        assert 1.375 <= provider.sent_at[1] <= 1.5


def case_anthropic_lowers_its_timeout_once_a_stream_starts():
    def read():
        client = anthropic.Anthropic(base_url=URL)
        return list(client.messages.create(**ASK, max_tokens=9, stream=True))

    async def read_async():
        client = anthropic.AsyncAnthropic(base_url=URL)
        return [e async for e in await client.messages.create(**ASK, max_tokens=9, stream=True)]

    stalls = streamed(events({"type": "message_start", "message": {}}), linger_s=math.inf)
    for agent in (read, read_async):
        ending, provider = twice(agent, stalls, kind="raised")
        assert isinstance(ending.error, anthropic.APITimeoutError), ending.detail
        assert provider.closes == [(302, False)]


def case_genai_answers_streams_and_hangs():
    client, ask = genai.Client(http_options={"base_url": URL}), {"model": "m", "contents": "hi"}
    body = {"candidates": [{"content": {"role": "model", "parts": [{"text": "ok"}]}}]}

    async def read_async():
        return [part.text async for part in await client.aio.models.generate_content_stream(**ask)]

    def read():
        return [part.text for part in client.models.generate_content_stream(**ask)]

    for agent in (read, read_async):
        ending, provider = twice(agent, streamed(events(body, body)))
        assert (ending.value, provider.closes) == (["ok", "ok"], [(3, True)])
    for models in (client.models, client.aio.models):
        assert twice(lambda m=models: m.generate_content(**ask), whole(body))[0].value.text == "ok"
        twice(lambda m=models: m.generate_content(**ask), HANG, kind="horizon")


def look_up() -> str:
    """Look the order up."""
    time.sleep(5)
    return "found"


def call_tools_then_answer(request, close):
    body = json.loads(request.body)
    stream = body.get("stream", False)
    if body["messages"][-1]["role"] == "tool":
        return completion({"content": "ok"}, stream=stream)(request, close)
    call = {"type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    calls = [call | {"id": f"call_{index}", "index": index} for index in range(2)]
    return completion({"tool_calls": calls}, "tool_calls", stream)(request, close)


def check_framework(ask, ask_async, ask_streaming):
    async def crowd():
        return set(await asyncio.gather(*(ask_async() for _ in range(5)))).pop()

    for agent in (ask, ask_async, ask_streaming, crowd):
        # A run cut off in a tool, and one cut off in a request, must leave nothing behind.
        for ending in (run(agent, Provider(call_tools_then_answer), horizon_s=h) for h in (3, 6.5)):
            assert (ending.kind, ending.reusable) == ("horizon", True), ending
        ending, _ = twice(agent, call_tools_then_answer)
        assert (ending.value, ending.seconds) == ("ok", 1 + 5 + 1), ending


def case_openai_agents_runs_sync_tools_side_by_side():
    model = agents.OpenAIChatCompletionsModel("m", ASYNC_OPENAI)
    agent = agents.Agent("a", model=model, tools=[agents.function_tool(look_up)])

    async def ask_async():
        return (await agents.Runner.run(agent, "hi")).final_output

    async def ask_streaming():
        result = agents.Runner.run_streamed(agent, "hi")
        assert [event async for event in result.stream_events()]
        return result.final_output

    check_framework(
        lambda: agents.Runner.run_sync(agent, "hi").final_output, ask_async, ask_streaming
    )


def case_pydantic_ai_runs_sync_tools_side_by_side():
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=URL))
    agent = pydantic_ai.Agent(model, tools=[look_up])

    async def ask_async():
        return (await agent.run("hi")).output

    async def ask_streaming():
        async with agent.run_stream("hi") as result:
            return await result.get_output()

    check_framework(lambda: agent.run_sync("hi").output, ask_async, ask_streaming)


def case_langgraph_runs_sync_tools_side_by_side():
    model = ChatOpenAI(model="m", base_url=URL).bind_tools([look_up])
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([look_up]))
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile()
    question = {"messages": ["hi"]}

    async def ask_async():
        return (await graph.ainvoke(question))["messages"][-1].content

    def ask_streaming():
        parts = graph.stream(question, stream_mode="messages")
        return "".join(part.content for part, _ in parts if part.type != "tool")

    check_framework(
        lambda: graph.invoke(question)["messages"][-1].content, ask_async, ask_streaming
    )
