import http.client
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import anthropic
import httpx2
import openai
import pytest
from google import genai
from worlds import world

import simlab
from simlab.live import remote_runs
from simlab.live.asgi import MAX_BODY_BYTES

NODE = Path(__file__).parent / "node"
HI = [{"role": "user", "content": "Find it out."}]


def client(server, run="1", **options):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=run, **options)


def test_the_printed_variables_point_all_three_sdks_here(monkeypatch):
    with simlab.serve(world(), speed=1000) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
        assert openai.OpenAI(api_key="run-a").responses.create(model="m", input="Hi").output_text
        create = anthropic.Anthropic(api_key="run-b").messages.create
        assert create(model="m", max_tokens=2000, messages=HI).usage.output_tokens == 1000
        with genai.Client() as gemini:
            assert list(gemini.models.generate_content_stream(model="m", contents="Hi"))
        assert httpx2.get(f"{server.url}/simlab/results").json()["open_runs"] == 3
        served = httpx2.post(f"{server.url}/simlab/results").json()["policies"]["served"]
    assert (served["runs"], served["success_rate"]["value"]) == (3, 1)
    assert served["cost_per_run"]["value"] == pytest.approx(0.012)


def test_a_numbered_run_is_that_task_of_the_reference_loop():
    data = world({"accuracy": 0.5}, policy={"limits": {"attempts": 1}})
    with simlab.serve(data, speed=10_000) as server:
        for task in range(20):
            client(server, str(task)).chat.completions.create(model="m", messages=HI)
    assert server.result().table()["success"].equals(simlab.run(data, tasks=20).table()["success"])


def test_waits_and_wait_hints_follow_the_speed():
    faults = [{"kind": "rate_limit", "calls": 1, "retry_after": "100s"}]
    with simlab.serve(world({"first_token": "99s"}, faults=faults), speed=500) as server:
        started = time.monotonic()
        client(server).chat.completions.create(model="m", messages=HI)
        assert time.monotonic() - started >= 0.4
        results = server.results()
    assert (results["findings"], results["policies"]["served"]["model_calls"]) == ([], 2)


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("stream_cut", openai.APIConnectionError),
        ("stream_stall", openai.APITimeoutError),
        ("hang", openai.APITimeoutError),
    ],
)
def test_broken_streams(kind, error):
    with simlab.serve(world(faults=[{"kind": kind}]), speed=1000) as server, pytest.raises(error):
        list(
            client(server, timeout=0.5, max_retries=0).responses.create(
                model="m", input="Hi", stream=True
            )
        )
    assert server.result()["served"].causes == {"orchestration": {kind: 1}}


def test_findings_name_the_run_but_never_show_a_real_key():
    with simlab.serve(world(faults=[{"kind": "quota_exhausted"}]), speed=1000) as server:
        with pytest.raises(openai.RateLimitError):
            client(server, "sk-secret", max_retries=1).responses.create(model="m", input="Hi")
        results = server.results(finish=False)
    assert [finding["invariant"] for finding in results["findings"]] == ["no_futile_retry"]
    assert "secret" not in json.dumps(results)


def test_the_fakes_are_served_too():
    data = world({"accuracy": 0}, tools={"read": {"script": ["timeout", "error"]}})
    with (
        simlab.serve(data, speed=10_000) as server,
        httpx2.Client(base_url=f"{server.url}/simlab") as web,
    ):
        prompt = web.get("task").json()["prompt"]
        answer = client(server, "simlab").responses.create(model="m", input=prompt).output_text
        assert [web.post("tools/read").status_code for _ in range(3)] == [504, 502, 200]
        assert web.post("check", json={"answer": answer}).json()["verdict"] == "fail"
        assert web.post("finish", json={"answer": None}).json()["failure_class"] == "reasoning"
        for path, body, status in [
            ("tools/wipe", "{}", 404),
            ("tools/read", '{"timeout": "soon"}', 400),
            ("tools/read", '{"arguments": "{"}', 400),
            ("tools/read", '{"arguments": "[1]"}', 400),
            ("finish", "[", 400),
            ("finish", '{"anser": 1}', 400),
            ("nothing", "", 404),
        ]:
            assert web.post(path, content=body).status_code == status
        assert web.get("task", headers={"origin": "https://example.com"}).status_code == 403


def test_an_oversized_request_is_refused_before_it_is_read():
    with simlab.serve(world()) as server:
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        connection.request(
            "POST", "/v1/responses", headers={"content-length": str(MAX_BODY_BYTES + 1)}
        )
        assert connection.getresponse().status == 413
        connection.close()


def test_old_runs_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(remote_runs, "MOST_OPEN", 5)
    monkeypatch.setattr(remote_runs, "ROWS_KEPT", 10)
    with simlab.serve(world(), speed=10_000) as server:
        sdk = client(server)
        for number in range(30):
            sdk.responses.create(
                model="m", input="Hi", extra_headers={"x-simlab-run": f"job {number}"}
            )
        results = server.results(finish=False)
    assert (results["open_runs"], results["policies"]["served"]["runs"]) == (5, 10)


def test_the_command_prints_its_urls_and_at_exit_the_results(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "models: {m: {accuracy: 1, price: {output: 10}, output_tokens: 1k}}"
    )
    command = [sys.executable, "-m", "simlab", "serve", "s.yaml", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().removeprefix("export OPENAI_BASE_URL=").strip()
            assert url.startswith("http://127.0.0.1:")
            openai.OpenAI(base_url=url, api_key="1").responses.create(model="m", input="Hi")
        finally:
            process.send_signal(signal.SIGINT)
        assert "served costs $0.0100 per success" in process.stdout.read()
    assert process.returncode == 0


@pytest.mark.skipif(
    not (NODE / "node_modules").exists(), reason="run `npm install` in tests/live/node"
)
def test_the_node_sdk_completes_a_tool_loop():
    faults = [{"kind": "tool_timeout", "calls": 1}, {"kind": "server_error", "calls": 2}]
    with simlab.serve(world(job={"tool_calls": 2}, faults=faults), speed=1000) as server:
        printed = subprocess.check_output(
            ["node", NODE / "tool_loop.js"], env=os.environ | server.environment
        )
    assert json.loads(printed)["success"] is True
    assert server.result()["served"].model_calls == 5


def test_served_intervals_do_not_claim_to_cover_unsure_settings():
    with simlab.serve(world({"accuracy": {"between": [0.2, 0.8]}}), speed=1000) as server:
        client(server).responses.create(model="m", input="Hi")
    assert "leave out unsure settings" in " ".join(server.results()["assumptions"])


def served(data, runs):
    with simlab.serve(data, speed=10_000) as server, httpx2.Client(base_url=server.url) as http:
        for run in runs:
            name = {"x-simlab-run": str(run)}
            reply = http.post(
                "/v1/chat/completions", headers=name, json={"model": "m", "messages": HI}
            )
            answer = reply.json()["choices"][0]["message"]["content"] if reply.is_success else None
            http.post("/simlab/finish", headers=name, json={"answer": answer})
    return server.result()


def test_running_the_same_tasks_again_does_not_narrow_the_intervals():
    data = world({"accuracy": 0.5, "output_tokens": {"median": 500, "sigma": 1}})
    once, often = (served(data, [*range(20)] * times)["served"] for times in (1, 5))
    assert often.runs == 5 * once.runs
    assert often["cost_per_success"].bounds == pytest.approx(once["cost_per_success"].bounds)
    assert often["success_rate"].low <= once["success_rate"].low
    assert often["success_rate"].high >= once["success_rate"].high


@pytest.mark.parametrize(
    ("model", "more", "are_one"),
    [
        ({"rate_limits": {"requests_per_minute": 1e6}}, {}, False),
        ({}, {"workload": {"fleet_budget": 100}}, False),
        ({}, {"workload": {"fleet_budget": 0.05}}, True),
        ({}, {"faults": [{"kind": "server_error", "rate": 0.1, "burst": "1h"}]}, False),
        (
            {"rate_limits": {"concurrency": 9}},
            {"faults": [{"kind": "server_error", "during": [0, "1s"]}]},
            True,
        ),
    ],
)
def test_runs_that_depend_on_each_other_are_one_replication(model, more, are_one):
    result = served(world(model, **more), range(10))
    assert (result["served"]["cost_per_run"].high is None) == are_one
    assert ("one replication" in str(result)) == ("replication" in result.table()) == are_one


def test_a_served_report_offers_no_command_that_cannot_work(tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(world(defaults={"promises": {"cost": 0.001}})))
    result = served(tmp_path / "s.yaml", range(3))
    assert result["served"].violations
    for report in (str(result), result.to_html()):
        assert "simlab replay" not in report
        assert "simlab run" not in report
