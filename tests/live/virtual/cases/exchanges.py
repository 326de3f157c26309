import asyncio
import math
import os
import socket
import subprocess
import sys

import httpx
import httpx2
from harness import ADDRESS, URL, Provider, run, server, streamed, value_of, whole

from simlab.live.virtual.runtime import abort, now

try:
    socket.create_connection(ADDRESS)
except OSError as error:
    REFUSED_AT_IMPORT = str(error)


def read_four_ways(reply, timeout=None, stop_after=None):
    """What a client sees and what the provider sees, which no library or style may change."""

    def read(library, seen):
        with library.Client(timeout=timeout).stream("POST", URL) as response:
            for data in response.iter_raw():
                seen.append((now(), data))
                if len(seen) == stop_after:
                    break

    async def read_async(library, seen):
        async with library.AsyncClient(timeout=timeout).stream("POST", URL) as response:
            async for data in response.aiter_raw():
                seen.append((now(), data))
                if len(seen) == stop_after:
                    break

    def observe(library, reader):
        provider, seen = Provider(reply), []
        ending = run(lambda: reader(library, seen), provider)
        name = ending.error and type(ending.error).__name__
        assert not name or type(ending.error) is getattr(library, name), ending.detail
        return seen, name or ending.kind, provider.closes

    results = [observe(lib, reader) for lib in (httpx, httpx2) for reader in (read, read_async)]
    assert results == results[:1] * 4, results
    return results[0]


def case_the_handler_sees_the_request():
    provider = Provider(whole({}))
    value_of(lambda: httpx2.post(f"{URL}/a?b=c", content=b"d", headers={"X-E": "f"}), provider)
    [request] = provider.requests
    assert (request.method, request.host, request.path) == ("POST", "127.0.0.1", "/a")
    assert (request.query, request.body, request.headers["x-e"]) == ("b=c", b"d", "f")


def case_a_whole_response_arrives_at_its_time():
    assert read_four_ways(whole(7, after_s=3), timeout=3) == ([(3, b"7")], "returned", [(3, True)])


def case_a_slow_response_times_out():
    assert read_four_ways(whole(7, after_s=9), timeout=4) == ([], "ReadTimeout", [(4, False)])


def case_a_hang_without_a_timeout_reaches_the_horizon():
    assert read_four_ways(whole(7, after_s=math.inf)) == ([], "horizon", [(10_000, False)])


def case_the_timeout_applies_to_each_chunk():
    seen = [(4, b"a"), (7, b"b")]
    assert read_four_ways(streamed([b"a", b"b"], 3), timeout=3) == (seen, "returned", [(7, True)])
    assert read_four_ways(streamed([b"a"], 3), timeout=2) == ([], "ReadTimeout", [(3, False)])


def case_a_drop_is_a_protocol_error():
    dropped = "RemoteProtocolError"
    reply = streamed([b"a"], linger_s=2, drops=True)
    assert read_four_ways(reply) == ([(2, b"a")], dropped, [(4, True)])
    assert read_four_ways(whole(7, drops=True)) == ([], dropped, [(1, True)])


def case_stopping_is_early_only_before_the_last_chunk():
    assert read_four_ways(streamed([b"a", b"b"]), stop_after=1)[2] == [(2, False)]
    assert read_four_ways(streamed([b"a", b"b"]), stop_after=2)[2] == [(3, True)]


def case_cancelling_closes_the_exchange():
    provider = Provider(whole(7, after_s=4))
    ending = run(lambda: asyncio.wait_for(httpx2.AsyncClient().get(URL), 2), provider)
    assert (type(ending.error), provider.closes) == (TimeoutError, [(2, False)])


def case_a_forgotten_stream_is_closed_with_the_run():
    client, provider = httpx2.Client(), Provider(streamed([b"a"]))
    response = value_of(
        lambda: client.send(client.build_request("GET", URL), stream=True), provider
    )
    response.close()
    assert provider.closes == [(1, False)]


def case_the_handler_can_abort():
    assert run(lambda: httpx2.get(URL), lambda request: abort("no")).kind == "aborted"


def case_clients_share_a_tls_context():
    first, second = (httpx2.HTTPTransport()._pool._ssl_context for _ in range(2))
    assert first is second


def case_the_network_is_refused():
    def connect():
        with socket.socket() as sock:
            sock.connect(ADDRESS)

    for agent in (
        connect,
        lambda: socket.getaddrinfo(*ADDRESS),
        lambda: httpx2.get(URL),
        lambda: httpx.AsyncClient().get(URL),
        lambda: asyncio.open_connection(*ADDRESS),
    ):
        ending = run(agent)
        assert (ending.kind, len(ending.blocked)) == ("raised", 2), ending
        assert ending.blocked[0] == REFUSED_AT_IMPORT
        assert 'sandbox: {allow_hosts: ["127.0.0.1"]}' in ending.blocked[1]
    assert server.visits == 0


def case_subprocesses_are_refused():
    command = [sys.executable, "-c", ""]
    for agent in (
        lambda: subprocess.run(command),
        lambda: asyncio.create_subprocess_exec(*command),
        lambda: os.system("true"),
        lambda: os.posix_spawn(command[0], command, {}),
        lambda: os.execv(command[0], command),
        lambda: os.fork() or os._exit(0),
    ):
        ending = run(agent)
        assert ending.blocked[1:] == [str(ending.error)], ending
        assert "sandbox: {allow_subprocess: true}" in ending.blocked[1]


def case_no_inherited_key_or_redirection_is_left():
    assert "inherited" not in os.environ.values()
    assert os.environ["OPENAI_API_KEY"] == os.environ["XAI_API_KEY"] == os.environ["GROQ_API_KEY"]
    assert os.environ["OPENAI_MAX_TOKENS"] == "100"


def case_libraries_that_the_agent_does_not_use_stay_unimported():
    assert not {"openai", "anthropic", "google.genai", "numpy", "pytest"} & set(sys.modules)
