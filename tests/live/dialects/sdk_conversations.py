"""One conversation per API, each kept the way that its SDK's users keep one."""

import json
from dataclasses import dataclass

import anthropic
import openai
from google import genai
from google.genai import types
from pydantic import BaseModel

SYSTEM = "Be brief."
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"name": "weather", "description": "Look it up.", "parameters": CITY}


class Forecast(BaseModel):
    summary: str
    degrees: int | None


@dataclass
class Turn:
    text: str
    arguments: dict | str | None  # A string if they aren't JSON.
    ending: str


def _decoded(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def openai_client(provider, base_url="https://api.openai.com/v1"):
    client = provider.client()
    return openai.OpenAI(api_key="fake", base_url=base_url, http_client=client, max_retries=0)


def anthropic_client(provider):
    return anthropic.Anthropic(api_key="fake", http_client=provider.client(), max_retries=0)


def gemini_client(provider):
    options = types.HttpOptions(
        httpx_client=provider.client(),
        httpx_async_client=provider.async_client(),
        retry_options=types.HttpRetryOptions(attempts=1, initial_delay=0.001, max_delay=0.001),
    )
    return genai.Client(api_key="fake", vertexai=False, http_options=options)


class Conversation:
    def __init__(self, provider, stream=False):
        self.client = self.connect(provider)
        self.stream = stream
        self.history = []
        self.call_id = None

    def ask(self, text):
        self.history.append({"role": "user", "content": text})
        return self.send()


class Responses(Conversation):
    model, prices, capped = "gpt-6-astra", ("openai", "responses"), "incomplete"
    connect = staticmethod(openai_client)

    def send(self):
        options = {
            "model": self.model,
            "instructions": SYSTEM,
            "input": self.history,
            "tools": [{"type": "function", **FUNCTION}],
            "reasoning": {"effort": "low"},
            "max_output_tokens": 2000,
        }
        if self.stream:
            with self.client.responses.stream(**options) as stream:
                events = list(stream)
            assert [event.sequence_number for event in events] == list(range(len(events)))
            response = events[-1].response
            deltas = [event.delta for event in events if event.type.endswith("text.delta")]
            assert "".join(deltas) == response.output_text
        else:
            response = self.client.responses.create(**options)
        self.history += response.output
        call = next((item for item in response.output if item.type == "function_call"), None)
        self.call_id = call and call.call_id
        return Turn(response.output_text, call and _decoded(call.arguments), response.status)

    def answer(self, text):
        self.history.append(
            {"type": "function_call_output", "call_id": self.call_id, "output": text}
        )
        return self.send()

    def forecast(self):
        options = {"model": self.model, "input": "Oslo?", "text_format": Forecast}
        return self.client.responses.parse(**options).output_parsed


class Chat(Conversation):
    model, prices, capped = "gpt-6-astra", ("openai", "chat"), "length"
    connect = staticmethod(openai_client)

    def send(self):
        options = {
            "model": self.model,
            "messages": [{"role": "developer", "content": SYSTEM}, *self.history],
            "tools": [{"type": "function", "function": FUNCTION}],
            "reasoning_effort": "low",
            "max_completion_tokens": 2000,
        }
        completions = self.client.chat.completions
        if self.stream:
            with completions.stream(**options, stream_options={"include_usage": True}) as stream:
                choice = stream.until_done().current_completion_snapshot.choices[0]
        else:
            choice = completions.create(**options).choices[0]
        self.history.append(choice.message)
        call = choice.message.tool_calls and choice.message.tool_calls[0]
        self.call_id = call and call.id
        arguments = call and _decoded(call.function.arguments)
        return Turn(choice.message.content or "", arguments, choice.finish_reason)

    def answer(self, text):
        self.history.append({"role": "tool", "tool_call_id": self.call_id, "content": text})
        return self.send()

    def forecast(self):
        messages = [{"role": "user", "content": "Oslo?"}]
        options = {"model": self.model, "messages": messages, "response_format": Forecast}
        return self.client.chat.completions.parse(**options).choices[0].message.parsed


class GrokResponses(Responses):
    model, prices = "grok-4.7", ("x-ai", "responses")


class GrokChat(Chat):
    model, prices = "grok-4.7", ("x-ai", "chat")


class Messages(Conversation):
    model, prices, capped = "claude-opus-5-5", ("anthropic", "default"), "max_tokens"

    def connect(self, provider):
        return anthropic_client(provider).messages

    def send(self):
        options = {
            "model": self.model,
            "system": SYSTEM,
            "messages": self.history,
            "tools": [{"name": "weather", "input_schema": CITY}],
            "output_config": {"effort": "low"},
            "max_tokens": 2000,
        }
        if self.stream:
            with self.client.stream(**options) as stream:
                message = stream.get_final_message()
        else:
            message = self.client.create(**options)
        self.last_message = message
        self.history.append({"role": "assistant", "content": message.content})
        call = next((block for block in message.content if block.type == "tool_use"), None)
        self.call_id = call and call.id
        text = "".join(block.text for block in message.content if block.type == "text")
        return Turn(text, call and call.input, message.stop_reason)

    def answer(self, text):
        return self.ask([{"type": "tool_result", "tool_use_id": self.call_id, "content": text}])

    def forecast(self):
        messages = [{"role": "user", "content": "Oslo?"}]
        options = {"model": self.model, "messages": messages, "max_tokens": 2000}
        return self.client.parse(**options, output_format=Forecast).parsed_output


class BetaMessages(Messages):
    def connect(self, provider):
        return anthropic_client(provider).beta.messages


class GenerateContent(Conversation):
    model, prices, capped = "gemini-3.8-flash", ("google", "default"), "MAX_TOKENS"
    connect = staticmethod(gemini_client)

    def __init__(self, provider, stream=False):
        super().__init__(provider, stream)
        config = {
            "system_instruction": SYSTEM,
            "tools": [{"function_declarations": [FUNCTION]}],
            "thinking_config": {"thinking_level": "LOW"},
            "max_output_tokens": 2000,
        }
        self.chat = self.client.chats.create(model=self.model, config=config)

    def ask(self, text):
        if self.stream:
            chunks = list(self.chat.send_message_stream(text))
        else:
            chunks = [self.chat.send_message(text)]
        parts = [part for chunk in chunks for part in chunk.parts or []]
        arguments = next((part.function_call.args for part in parts if part.function_call), None)
        ending = chunks[-1].candidates[0].finish_reason.value
        return Turn("".join(part.text or "" for part in parts), arguments, ending)

    def answer(self, text):
        return self.ask(
            types.Part.from_function_response(name="weather", response={"output": text})
        )

    def forecast(self):
        config = {"response_mime_type": "application/json", "response_schema": Forecast}
        models = self.client.models
        return models.generate_content(model=self.model, contents="Oslo?", config=config).parsed


class Interactions(Conversation):
    model, capped = "gemini-3.8-flash", "incomplete"
    connect = staticmethod(gemini_client)

    def ask(self, text):
        self.history.append({"type": "user_input", "content": [{"type": "text", "text": text}]})
        return self.send()

    def send(self):
        result = self.client.interactions.create(
            model=self.model,
            system_instruction=SYSTEM,
            input=self.history,
            tools=[{"type": "function", **FUNCTION}],
            generation_config={"thinking_level": "low", "max_output_tokens": 2000},
            stream=self.stream,
        )
        if self.stream:
            events = list(result)
            steps, status = _accumulate(events), events[-1].interaction.status
        else:
            steps, status = [step.model_dump() for step in result.steps], result.status
        self.history += steps
        call = next((step for step in steps if step["type"] == "function_call"), None)
        self.call_id = call and call["id"]
        text = "".join(part["text"] for step in steps for part in step.get("content", []))
        return Turn(text, call and call["arguments"], status)

    def answer(self, text):
        self.history.append({"type": "function_result", "call_id": self.call_id, "result": text})
        return self.send()

    def forecast(self):
        schema = Forecast.model_json_schema()
        output = {"type": "text", "mime_type": "application/json", "schema": schema}
        create = self.client.interactions.create
        interaction = create(model=self.model, input="Oslo?", response_format=output)
        return Forecast.model_validate_json(interaction.output_text)


def _accumulate(events):
    steps = [event.step.model_dump() for event in events if event.event_type == "step.start"]
    for index, step in enumerate(steps):
        deltas = [e.delta for e in events if e.event_type == "step.delta" and e.index == index]
        if step["type"] == "thought":
            step["signature"] = deltas[0].signature
        elif step["type"] == "function_call":
            step["arguments"] = json.loads("".join(delta.arguments for delta in deltas))
        else:
            step["content"] = [{"type": "text", "text": "".join(delta.text for delta in deltas)}]
    return steps


OPENAI_SHAPED = [Responses, Chat, GrokResponses, GrokChat]
APIS = [*OPENAI_SHAPED, Messages, BetaMessages, GenerateContent, Interactions]
