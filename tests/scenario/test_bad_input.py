from pathlib import Path

import pytest

GOOD = """\
workload:
  tasks: 20
  classes:
    job: {tool_calls: 1, prompt_tokens: 1000}
models:
  m:
    price: {input: 2, output: 10}
    efforts:
      low: {accuracy: 0.5}
      high: {accuracy: 0.8}
tools:
  search: {latency: 1s}
faults:
  - {kind: tool_timeout, rate: 0.05}
defaults:
  limits: {steps: 30}
policies:
  a: {route: m@low}
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "{accuracy: 0.5",
            "{acuracy: 0.5",
            "s.yaml:9: models.m.efforts.low.acuracy:"
            " unknown key `acuracy`; did you mean `accuracy`?",
        ),
        (
            "accuracy: 0.8",
            "accuracy: 80",
            "s.yaml:10: models.m.efforts.high.accuracy: `80` is over 1; did you mean `80%`?",
        ),
        (
            "accuracy: 0.8",
            "accuracy: .nan",
            ":10: models.m.efforts.high.accuracy: expected a probability",
        ),
        ("{accuracy: 0.8}", "{}", ":10: models.m.efforts.high: needs an `accuracy`"),
        ("      high:", "      low:", "s.yaml:10: duplicate key `low`, first on line 9"),
        ("      high:", "      LOW:", "only in letter case"),
        (
            "m@low",
            "m@medium",
            ":18: policies.a.route: unknown m effort `medium`; choose from low, high",
        ),
        ("m@low", "n@low", "unknown model `n`"),
        ("m@low", "m", "has no `default_effort`"),
        ("{route: m@low}", "{}", "policies.a: needs a `route`"),
        ("m@low", "{ladder: []}", "at least one route"),
        ("steps: 30", "steps: 0", ":16: defaults.limits.steps: `0` is too small"),
        ("steps: 30", "steps: 2.5", "whole number"),
        (
            "limits: {steps: 30}",
            "tools: {deny: serch}",
            ":16: defaults.tools.deny: unknown tool `serch`; did you mean `search`?",
        ),
        (
            "tool_timeout",
            "tool_timout",
            ":14: faults.0.kind: unknown fault kind `tool_timout`; did you mean `tool_timeout`?",
        ),
        ("rate: 0.05", "retry_after: 5s", "not a setting of tool_timeout"),
        ("rate: 0.05", "model: m", "can't be aimed at a model"),
        ("rate: 0.05", "burst: 5s", "needs a `rate`"),
        ("kind: tool_timeout, ", "", "`kind` is missing"),
        ("tool_timeout", "'nowhere:f'", "can't load `nowhere:f`"),
        ("latency: 1s", "latency: {median: 2s, p95: 1s}", "p95 (1) is below the median (2)"),
        ("latency: 1s", "latency: {median: 2s, sigm: 1}", "did you mean `sigma`?"),
        ("latency: 1s", "latency: {between: [5s, 1s]}", "the lower end comes first"),
        ("latency: 1s", "latency: {between: 5s}", "`{between: [low, high]}`"),
        ("latency: 1s", "latency:1s", "put a space after the colon"),
        ("latency: 1s", "idempotent: maybe", "expected `true` or `false`"),
        ("prompt_tokens: 1000", "prompt_tokens: 1,000", "a comma ends a number"),
        ("tool_calls: 1", "share: 60%", "add up to 60.0%"),
        ("tasks: 20", "tasks: {between: [1, 5]}", "can't be `between`"),
        ("tasks: 20", "tasks: 1e9", "the limit is 20,000,000"),
        ("workload:", "trials: 2M\nworkload:", "40,000,000 runs; the limit is 20,000,000"),
        ("tasks: 20", "correlation: {task: 0.7, model: 0.4}", "add up to more than 1"),
        ("tasks: 20", "correlation: {task: {between: [0.1, 0.7]}, model: 0.4}", "more than 1"),
        ("tasks: 20", "task_list: absent.csv", "no file `absent.csv`"),
        ("{input: 2, output: 10}", "no-such-model", "genai-prices has no token prices"),
        ("workload:", "include: s.yaml\nworkload:", "include cycle: s.yaml -> s.yaml"),
        ("workload:", "include: coding-modls\nworkload:", "did you mean `coding-models`?"),
        ("workload:", "expect: {b: {}}\nworkload:", "unknown policy `b`"),
        ("  tasks: 20", "\ttasks: 20", "s.yaml:2: not valid YAML"),
        ("tasks: 20", "tasks: !!python/object:os.system x", "is not supported"),
        ("policies:", "---\npolicies:", "a second document"),
        (GOOD, "", "is empty"),
        (GOOD, BOMB, "once aliases are expanded"),
        (GOOD, "a: &a [*a]", "contains itself"),
        (GOOD, "a: &a {<<: *a}", "contains itself"),
        (GOOD, "a: " + "[" * 50 + "]" * 50, "nested more than 40"),
        (GOOD, "a: " + "[" * 100_000, "nest"),
        (GOOD, "#" * 1_000_001, "larger than the limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_one_message_with_the_place_and_the_fix(cli, old, new, message):
    Path("s.yaml").write_text(GOOD.replace(old, new))
    printed = cli("run", "s.yaml", "--json")
    assert (printed.status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert message in printed.err


def test_an_error_in_an_included_file_names_that_file(cli):
    Path("parts").mkdir()
    Path("parts/base.yaml").write_text(GOOD.replace("latency: 1s", "latency: fast"))
    Path("s.yaml").write_text("include: [parts/base.yaml]\ntools: {search: {cost: 1}}")
    assert "parts/base.yaml:12: tools.search.latency:" in cli("validate", "s.yaml").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "tools.serch.latency=1"], "unknown tool `serch`; did you mean `search`?"),
        (["--set", "faults.3.rate=1"], "a list of 1, numbered from 0"),
        (["--set", "verifier.false_reject=5"], "setting verifier.false_reject:"),
        (["--set", "seed"], "expected key.path=value"),
        (["--tasks", "0"], "too small"),
        (["--workers", "0"], "expected 1 to 256"),
        (["--margin", "wide"], "margin: expected a probability"),
        (["--out", "s.yaml/x"], "is a file"),
    ],
)
def test_bad_options(cli, arguments, message):
    Path("s.yaml").write_text(GOOD)
    printed = cli("run", "s.yaml", *arguments)
    assert (printed.status, printed.out) == (2, "")
    assert message in printed.err


def test_a_file_that_is_not_utf8(cli):
    Path("s.yaml").write_text(GOOD, encoding="utf-16")
    assert "save the file as UTF-8" in cli("run", "s.yaml").err


@pytest.mark.parametrize(
    "retyped",
    [
        "\ufeff" + GOOD.replace("\n", "\r\n"),
        "---\n" + GOOD + "...\n",
        GOOD.replace("1000", "1e3").replace("0.05", "5%").replace("input: 2", "input: $2.00"),
        GOOD.replace("1000", "1k")
        .replace("m@low", "M@LOW")
        .replace("tool_timeout", "Tool-Timeout"),
        GOOD.replace("0.5}", "'0.5'}").replace("1s", "1000 ms").replace("  tasks", "\u00a0 tasks"),
    ],
)
def test_a_file_as_people_type_it_gives_the_same_result(cli, retyped):
    Path("s.yaml").write_text(GOOD)
    clean = cli("run", "s.yaml", "--json").json
    Path("s.yaml").write_bytes(retyped.encode())
    assert cli("run", "s.yaml", "--json").json == clean


@pytest.mark.parametrize(
    ("name", "typed"), [("off", "OFF"), ("none", "none"), ("no", "no"), ("8000", "8k")]
)
def test_efforts_that_yaml_would_misread(cli, name, typed):
    text = GOOD.replace("low:", f"{name}:").replace(
        "    efforts:", f"    default_effort: {name}\n    efforts:"
    )
    Path("s.yaml").write_text(text.replace("m@low}", f"m@{typed}}}\n  b: {{route: m}}"))
    policies = cli("run", "s.yaml", "--json").json["policies"]
    assert policies["a"] == policies["b"]
