from datetime import UTC, datetime

import genai_prices
import pytest
from worlds import one_run, outcomes

CACHING = {"price": {"cached_input": 0.2}}
LONG = {"tool_calls": 2, "prompt_tokens": 2000}


def cached(run):
    return [span.seen["cached_tokens"] for span in run.spans_of("model")]


def test_the_cache_serves_what_the_last_call_sent():
    run = one_run(CACHING, LONG)
    assert cached(run) == [0, 2000, 4000]
    assert run.cost == pytest.approx((6000 * 2 + 6000 * 0.2 + 3000 * 10) / 1e6)


def test_writes_have_their_own_price():
    run = one_run({"price": {"cached_input": 0.2, "cache_write": 2.5}}, LONG)
    assert run.cost == pytest.approx((6000 * 2.5 + 6000 * 0.2 + 3000 * 10) / 1e6)


def test_a_short_prefix_is_not_cached():
    assert cached(one_run(CACHING, {"tool_calls": 2})) == [0, 0, 3000]


def test_the_cache_expires():
    tools = {"read": {"script": [{"delay": "297s"}, {"delay": "299s"}]}}
    assert cached(one_run(CACHING, LONG, tools=tools)) == [0, 2000, 0]


def test_a_shared_prefix_is_always_cached():
    assert cached(one_run(CACHING, LONG | {"shared_prefix_tokens": 1500})) == [1500, 2000, 4000]


@pytest.mark.parametrize(("second", "hit"), [("m@low", 2000), ("m@high", 0)])
def test_a_restart_keeps_only_the_prompt_and_another_effort_misses(second, hit):
    run = one_run(
        CACHING | {"accuracy": 0, "efforts": ["low", "high"]},
        LONG | {"tool_calls": 1},
        {"route": {"ladder": ["m@low", second]}, "retry": "restart"},
    )
    assert cached(run) == [0, 2000, hit, 2000]


@pytest.mark.parametrize("name", ["gpt-6-astra", "claude-opus-5-5", "grok-4.7", "gemini-3.8-flash"])
@pytest.mark.parametrize("prompt", [5000, 198_000, 270_000, 272_001])
def test_looked_up_prices_bill_as_genai_prices_does(name, prompt):
    run = one_run(
        {"price": name, "reasoning_tokens": 500}, {"tool_calls": 1, "prompt_tokens": prompt}
    )
    for span in run.spans_of("model"):
        usage = genai_prices.Usage(
            input_tokens=span.seen["input_tokens"],
            cache_read_tokens=span.seen["cached_tokens"],
            cache_write_tokens=span.seen["cache_write_tokens"],
            output_tokens=1500,
        )
        day = datetime(2027, 1, 1, 12, tzinfo=UTC)
        price = genai_prices.calc_price(usage, name, genai_request_timestamp=day)
        assert span.cost == pytest.approx(float(price.total_price))


def test_reasoning_counts_towards_the_output_cap_and_is_billed():
    run = one_run({"reasoning_tokens": 5000, "output_cap": 4000})
    assert (run.stop_reason, outcomes(run)) == ("output_cap", ["truncated"])
    assert run.cost == pytest.approx(0.002 + 0.04)


def test_a_request_over_the_window_is_refused_and_free():
    run = one_run({"context_window": 2999}, {"tool_calls": 1})
    assert outcomes(run, "model") == ["tool_call", "context_overflow"]
    assert (run.stop_reason, run.cost) == ("context_overflow", pytest.approx(0.012))
    assert "valid_request" in run.violations


def test_an_interrupted_call_is_billed_for_what_it_generated():
    run = one_run({"reasoning_tokens": 9000}, policy={"limits": {"time": "5s"}, "interrupt": True})
    assert (run.stop_reason, run.seconds, run.cause) == ("time_limit", 5, "time_limit")
    assert run.cost == pytest.approx(0.002 + 4000 * 10e-6)


@pytest.mark.parametrize(
    ("kind", "cost"),
    [("stream_cut", 0.007), ("stream_stall", 0.007), ("hang", 0), ("overloaded", 0)],
)
def test_what_a_failed_request_costs(kind, cost):
    run = one_run(policy={"provider": {"timeout": "1m"}}, faults=[{"kind": kind}])
    assert (run.stop_reason, run.cause) == ("provider_error", kind)
    assert run.cost == pytest.approx(cost)
