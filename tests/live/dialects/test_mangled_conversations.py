"""Mangled requests through the whole endpoint, within one run, and the verdict on that run."""

import json
import random

import pytest
from test_dialect_requests import BODIES, places, replaced, vocabulary
from worlds import agent_world

import simlab
from simlab.live.catalog import Catalog
from simlab.live.chat import NOT_SIMULATED
from simlab.live.exchange import HttpRequest
from simlab.live.remote_runs import RemoteRuns

MODEL = {"efforts": ["low", "medium", "high"], "aliases": "gemini-*", "context_window": "50k"}
SCHEMAS = [
    {"$ref": "#"},
    {"$ref": "#/nowhere"},
    {"type": "array", "minItems": 10**9, "items": {"$ref": "#"}},
    {"type": "string", "pattern": "(", "minLength": 10**9},
    {"type": "number", "minimum": 1e308, "multipleOf": 1e-308},
    {"type": "object", "required": ["a", 1], "properties": {"a": {"enum": []}}},
    {"anyOf": [], "allOf": [True, None]},
]
VALUES = [None, True, 0, 1, -1, 2**31 - 1, 10**30, 1.5, "", "\0", "é" * 9, [], [{}], {}, *SCHEMAS]


def statuses_of(path, seed, requests):
    chance, statuses = random.Random(seed), set()
    scenario = simlab.load(agent_world("remote", MODEL, {"tool_calls": 1}) | {"tools": {"f": {}}})
    runs = RemoteRuns(Catalog(scenario, "p"), "p", 1.0)
    handles = [f"{kind}t0r0n{turn}" for kind in ("", "call_", "resp_") for turn in (1, 2, 3)]
    choices = [VALUES, vocabulary(), handles]
    for number in range(1, requests + 1):
        body = BODIES[path]
        for _ in range(chance.randint(0, 3)):
            place = chance.choice(list(places(body)))
            body = replaced(body, place, chance.choice(chance.choice(choices)))
        request = HttpRequest("POST", "localhost", path, "", {}, json.dumps(body).encode())
        try:
            with runs.visit("0") as run:
                exchange = run.endpoint.handle(request)
        except simlab.ScenarioError as error:
            if not str(error).startswith(NOT_SIMULATED):
                raise
            continue
        exchange.close(True)
        statuses.add(exchange.response.status)
        if exchange.response.status != 200:
            assert json.loads(exchange.response.body)["error"]["message"]
        if number % 10 == 0:
            runs.finish_as_it_stands(run)
    return statuses


@pytest.mark.parametrize("path", BODIES)
def test_each_request_gets_a_reply_or_the_providers_error(path):
    assert {200, 400} <= statuses_of(path, seed=1, requests=200) <= {200, 400, 404}
