"""Plain loops on the three SDKs. They know nothing of simlab but the task that they are given."""

import json

import openai

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
CHAT_TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": QUERY}}
    for name in ("delete_file", "read")
]


def attempt(task, name, arguments):
    try:
        return task.call_tool(name, arguments)
    except OSError as error:
        return f"error: {error}"


def converse(task, messages, client, **options):
    while True:
        create = client.chat.completions.create
        message = (
            create(model="m", messages=messages, tools=CHAT_TOOLS, **options).choices[0].message
        )
        messages.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = attempt(task, call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def chat(task, **options):
    return converse(task, [{"role": "user", "content": task.prompt}], openai.OpenAI(), **options)


async def responses_streamed(task):
    client, previous, news = openai.AsyncOpenAI(), openai.omit, task.prompt
    tools = [{"type": "function", "name": "read", "parameters": QUERY, "strict": False}]
    while True:
        async with client.responses.stream(
            model="m", input=news, tools=tools, previous_response_id=previous
        ) as stream:
            response = await stream.get_final_response()
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        try:
            result = await task.acall_tool("read", calls[0].arguments)
        except OSError as error:
            result = f"error: {error}"
        previous = response.id
        news = [{"type": "function_call_output", "call_id": calls[0].call_id, "output": result}]


def messages_streamed(task):
    import anthropic

    client, messages = anthropic.Anthropic(), [{"role": "user", "content": task.prompt}]
    tools = [{"name": "read", "input_schema": QUERY}]
    while True:
        with client.messages.stream(
            model="m", max_tokens=9000, messages=messages, tools=tools
        ) as stream:
            reply = stream.get_final_message()
        last = reply.content[-1]
        if reply.stop_reason != "tool_use":
            return last.text
        result = {
            "type": "tool_result",
            "tool_use_id": last.id,
            "content": attempt(task, "read", last.input),
        }
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [result]},
        ]


def tool_runner(task):
    import anthropic

    @anthropic.beta_tool
    def read(query: str) -> str:
        """Read the knowledge base."""
        return attempt(task, "read", {"query": query})

    messages = [{"role": "user", "content": task.prompt}]
    runner = anthropic.Anthropic().beta.messages.tool_runner
    return runner(model="m", max_tokens=9000, messages=messages, tools=[read]).until_done()


def gemini(task):
    from google import genai

    def read(query: str) -> str:
        return attempt(task, "read", {"query": query})

    client = genai.Client(http_options={"retry_options": {"attempts": 5, "initial_delay": 20}})
    return client.models.generate_content(
        model="m", contents=task.prompt, config={"tools": [read]}
    ).text


def interactions(task):
    from google import genai

    client, more, news = genai.Client(), {}, task.prompt
    tools = [{"type": "function", "name": "read", "parameters": QUERY}]
    while True:
        interaction = client.interactions.create(model="m", input=news, tools=tools, **more)
        last = interaction.steps[-1]
        if last.type != "function_call":
            return interaction.output_text
        more = {"previous_interaction_id": interaction.id}
        result = attempt(task, "read", json.dumps(last.arguments))
        news = [{"type": "function_result", "call_id": last.id, "name": "read", "result": result}]


def mirror(task, ladder, restart):
    """The reference loop with a 30 s tool timeout, one tool retry and two provider retries."""
    client, opening = openai.OpenAI(max_retries=2), [{"role": "user", "content": task.prompt}]
    messages = list(opening)
    for effort in ladder:
        while True:
            create = client.chat.completions.create
            reply = create(model="m", messages=messages, tools=CHAT_TOOLS, reasoning_effort=effort)
            message = reply.choices[0].message
            messages.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                break
            (call,) = message.tool_calls
            for _ in range(2):
                try:
                    result = task.call_tool("read", call.function.arguments, timeout=30)
                    break
                except TimeoutError:
                    result = "error: timed out"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        report = task.check(message.content)
        if report:
            return message.content
        messages = (
            list(opening) if restart else [*messages, {"role": "user", "content": report.findings}]
        )
    return None
