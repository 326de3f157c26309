"""Refusals and broken histories reach the user as their SDK's exceptions."""

import time

import anthropic
import openai
import pytest
from google.genai import _interactions as interactions
from google.genai import errors as gemini_errors
from scripted_provider import ScriptedProvider, calls, says
from sdk_conversations import (
    APIS,
    Chat,
    GenerateContent,
    GrokChat,
    Interactions,
    Messages,
    Responses,
    anthropic_client,
    gemini_client,
    openai_client,
)

from simlab.live.chat import Message, Refusal, ToolCall, ToolOutput
from simlab.world.operations import Failure

STATUS_ERRORS = (
    openai.APIStatusError,
    anthropic.APIStatusError,
    gemini_errors.APIError,
    interactions.APIStatusError,
)
PROVIDERS = [Responses, Chat, GrokChat, Messages, GenerateContent, Interactions]
# The status and what clients match on, in the order of PROVIDERS.
EXPECTED = {
    Failure.RATE_LIMIT: "429 rate_limit_exceeded, 429 rate_limit_exceeded, 429 exhausted,"
    " 429 rate_limit_error, 429 PerMinute, 429 rate_limit_exceeded",
    Failure.QUOTA_EXHAUSTED: "429 insufficient_quota, 429 insufficient_quota, 429 credits,"
    " 429 enforced_spend_limit_reached, 429 PerDay, 429 quota_exceeded",
    Failure.SERVER_ERROR: "500 server_error, 500 server_error, 500 Internal, 500 api_error,"
    " 500 INTERNAL, 500 api_error",
    Failure.OVERLOADED: "503 server_is_overloaded, 503 server_is_overloaded, 503 unavailable,"
    " 529 overloaded_error, 503 UNAVAILABLE, 503 service_unavailable",
    Failure.AUTH_ERROR: "401 invalid_api_key, 401 invalid_api_key, 400 Incorrect API key,"
    " 401 authentication_error, 400 API_KEY_INVALID, 401 authentication",
    Failure.BAD_REQUEST: "400 invalid_request_error, 400 invalid_request_error,"
    " 400 invalid argument, 400 invalid_request_error, 400 INVALID_ARGUMENT, 400 invalid_request",
    Failure.CONTEXT_OVERFLOW: "400 context_length_exceeded, 400 context_length_exceeded,"
    " 400 maximum prompt length is 800, 400 prompt is too long: 900 tokens > 800,"
    " 400 input token count (900), 400 input token count (900)",
    Failure.UNSUPPORTED_EFFORT: "400 reasoning.effort, 400 reasoning_effort, 400 'low',"
    " 400 'high', 400 INVALID_ARGUMENT, 400 level low",
}


def failed_response(action, *arguments, **options):
    with pytest.raises(STATUS_ERRORS) as caught:
        action(*arguments, **options)
    return caught.value.response


def refused(api, refusal, stream=False):
    return failed_response(api(ScriptedProvider(*[refusal] * 5), stream).ask, "Weather?")


def test_every_failure_that_can_be_a_refusal_is_covered():
    silent = {Failure.NONE, Failure.TIMEOUT, Failure.CONNECTION_LOST}
    assert EXPECTED.keys() == set(Failure) - silent


@pytest.mark.parametrize("api", PROVIDERS)
@pytest.mark.parametrize("failure", EXPECTED)
def test_a_refusal_has_its_providers_status_and_wording(api, failure):
    status, _, wording = EXPECTED[failure].split(", ")[PROVIDERS.index(api)].partition(" ")
    response = refused(api, Refusal(failure, 0.001, ["medium", "high"], 900, 800))
    assert response.status_code == int(status)
    assert wording in response.text
    assert isinstance(response.json()["error"], str) == (api is GrokChat)
    if failure is Failure.QUOTA_EXHAUSTED:
        assert "retry-after" not in response.headers
        assert "RetryInfo" not in response.text


@pytest.mark.parametrize(
    ("api", "failure", "exception"),
    [
        (Responses, Failure.QUOTA_EXHAUSTED, openai.RateLimitError),
        (Chat, Failure.AUTH_ERROR, openai.AuthenticationError),
        (Messages, Failure.OVERLOADED, anthropic.OverloadedError),
        (GenerateContent, Failure.OVERLOADED, gemini_errors.ServerError),
        (Interactions, Failure.CONTEXT_OVERFLOW, interactions.BadRequestError),
    ],
)
def test_a_refused_stream_raises_the_specific_exception(api, failure, exception):
    with pytest.raises(exception):
        api(ScriptedProvider(Refusal(failure)), stream=True).ask("Weather?")


@pytest.mark.parametrize("connect", [openai_client, anthropic_client])
def test_the_sdk_waits_for_the_fraction_of_a_second_that_was_asked(connect, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    provider = ScriptedProvider(Refusal(Failure.RATE_LIMIT, retry_after=2.2501), says("Cold"))
    client = connect(provider).with_options(max_retries=1)
    endpoint = client.messages if connect is anthropic_client else client.chat.completions
    endpoint.create(model="m", max_tokens=99, messages=[{"role": "user", "content": "Weather?"}])
    assert waits == [pytest.approx(2.251)]


@pytest.mark.parametrize(("seconds", "delay"), [(20, "20s"), (0.25, "0.250s")])
def test_gemini_gives_the_wait_in_the_body(seconds, delay):
    response = refused(GenerateContent, Refusal(Failure.RATE_LIMIT, retry_after=seconds))
    assert response.json()["error"]["details"][1]["retryDelay"] == delay
    assert "retry-after" not in response.headers


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_model_is_a_404_with_the_hint(api):
    response = refused(api, "Add it to {models}.")
    assert response.status_code == 404
    assert api.model in response.text
    assert "Add it to {models}." in response.text


@pytest.mark.parametrize("api", APIS)
def test_a_call_without_a_result_is_refused(api):
    conversation = api(ScriptedProvider(calls("a1", "{}")))
    conversation.ask("Weather?")
    response = failed_response(conversation.ask, "Never mind.")
    assert response.status_code == 400
    assert (conversation.call_id or "number of function response parts") in response.text


@pytest.mark.parametrize("api", APIS)
def test_a_result_without_a_call_is_refused(api):
    conversation = api(ScriptedProvider(says("Cold")))
    conversation.ask("Weather?")
    conversation.call_id = "call_1"
    assert failed_response(conversation.answer, "3 degrees").status_code == 400


class StoredResponses:
    unknown_status = 400

    def __init__(self, provider):
        self.client = openai_client(provider)

    def send(self, given, previous=None, system=None, **options):
        if isinstance(given, ToolOutput):
            given = [{"type": "function_call_output", "call_id": given.call_id, "output": "3"}]
        options.update(input=given, previous_response_id=previous, instructions=system)
        return self.client.responses.create(model="m", **options)


class StoredInteractions:
    unknown_status = 404

    def __init__(self, provider):
        self.client = gemini_client(provider)

    def send(self, given, previous=None, system=None, **options):
        if isinstance(given, ToolOutput):
            given = [{"type": "function_result", "call_id": given.call_id, "result": "3"}]
        options.update(input=given, previous_interaction_id=previous, system_instruction=system)
        return self.client.interactions.create(model=Interactions.model, **options)


stateful_apis = pytest.mark.parametrize("api", [StoredResponses, StoredInteractions])


@stateful_apis
def test_a_stored_history_is_continued_without_its_instructions(api):
    provider = ScriptedProvider(calls("a1", "{}"), says("Cold"), says("Bye"))
    client = api(provider)
    first = client.send("Weather?", system="Old")
    second = client.send(ToolOutput("call_sima1", "3"), first.id, system="New")
    client.send("Thanks", second.id)
    history = [Message("user", "Weather?"), ToolCall("a1", "weather", "{}"), ToolOutput("a1", "3")]
    assert provider.requests[1].items == [Message("system", "New"), *history]
    ending = [Message("assistant", "Cold"), Message("user", "Thanks")]
    assert provider.requests[2].items == [*history, *ending]


@stateful_apis
def test_pairing_is_checked_across_a_stored_history(api):
    client = api(ScriptedProvider(calls("a1", "{}")))
    response = failed_response(client.send, "Never mind.", client.send("Weather?").id)
    assert response.status_code == 400
    assert "call_sima1" in response.text


@stateful_apis
def test_an_unknown_or_unstored_reply_cannot_be_continued(api):
    client = api(ScriptedProvider(says("Cold")))
    for previous in ("resp_123", "resp_simWr9", client.send("Weather?", store=False).id):
        response = failed_response(client.send, "Thanks", previous)
        assert response.status_code == api.unknown_status
        assert previous in response.text


def test_item_references_stand_for_stored_output():
    provider = ScriptedProvider(calls("a1", "{}", text="Looking."), says("Cold"))
    client = StoredResponses(provider)
    output = client.send("Weather?").output
    result = {"type": "function_call_output", "call_id": output[-1].call_id, "output": "3"}
    client.send([*({"type": "item_reference", "id": item.id} for item in output), result])
    assert provider.requests[1].items == [
        Message("assistant", "Looking."),
        ToolCall("a1", "weather", "{}"),
        ToolOutput("a1", "3"),
    ]
    assert failed_response(client.send, [{"id": "msg_1"}]).status_code == 404
