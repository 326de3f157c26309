"""Whatever is typed gives a scenario or a ScenarioError, and what is read is what was meant."""

import contextlib
import json
import random
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from worlds import tiered

import simlab
from simlab.scenario import bundled, units
from simlab.scenario.document import as_flow, key_paths
from simlab.scenario.overrides import parse_assignments
from simlab.scenario.yaml_reader import read_value

FITTED = Path(__file__).parents[1] / "fitting" / "profile-format-1.yaml"
TEXTS = [
    FITTED.read_text() + "policies: {p: {route: {ladder: [cheap, strong]}}}\n",
    *(bundled.scenarios()[name].read_text() for name in ("bad-router", "retry-storm")),
]
SCRAPS = [
    *"{}[]:,-#&*!|>'\"%@$.\t\n\\?",
    *("", "0", "-1", "1e999", "9" * 30, "1e-320", ".nan", "none", "off", "null", "true", "²", "\0"),
    *("[]", "{}", "[[]]", "[1, 2]", "{a: 1}", "&a", "*a", "<<: ", "---", "!!int", '"\\ud800"'),
    *("{between: [0, 1]}", "{between: [a, []]}", "{samples: []}", "{range: [0, a]}", "100%"),
]


def mangled(text, chance):
    words = text.split(" ")
    for _ in range(chance.randint(1, 2)):
        at, scrap = chance.randrange(len(words)), chance.choice(SCRAPS)
        ending = words[at][len(words[at].rstrip(",}]\n")) :]
        words[at] = chance.choice([scrap + ending, scrap + words[at], chance.choice(words)])
    return " ".join(words)


def loads(source, assignments=()):
    try:
        scenario = simlab.load(source, parse_assignments(assignments), tasks=4)
    except simlab.ScenarioError:
        return False
    with contextlib.suppress(simlab.ScenarioError):  # A parameter draw may be out of bounds.
        scenario.probe_plan(scenario.policies[0], 1)
    json.dumps(simlab.replay(scenario).to_dict(), allow_nan=False)
    return True


def test_a_mangled_file_runs_or_is_refused(tmp_path):
    chance, outcomes = random.Random(1), set()
    for text in TEXTS * 40:
        (tmp_path / "s.yaml").write_text(mangled(text, chance))
        outcomes.add(loads(tmp_path / "s.yaml"))
    assert outcomes == {True, False}


def test_any_assignment_runs_or_is_refused():
    chance, outcomes = random.Random(1), set()
    scenario = simlab.load(tiered(policy={"route": "s@low", "controls": "recommended"}))
    keys = sorted(".".join(path) for path in key_paths(scenario.to_dict()))
    for _ in range(300):
        key = chance.choice(keys) + chance.choice(["", "", "", ".", ".0", "[0]", ".route", "..x"])
        outcomes.add(loads(scenario, [f"{key}={chance.choice(SCRAPS)}"]))
    assert outcomes == {True, False}


@given(st.lists(st.sampled_from(["s", "S", "small", "f", "@", " ", "low", "High", "8k", ":", "."])))
def test_a_route_is_the_one_that_it_names_or_is_refused(parts):
    typed = "".join(parts)
    with contextlib.suppress(simlab.ScenarioError):
        (route,) = simlab.load(tiered(policy={"route": typed})).plan("p").routes_used
        model, _, effort = typed.lower().replace(" ", "").replace("small", "s").partition("@")
        assert route.name == f"{model}@{effort or 'medium'}"


@example("two lines\nand a \N{SLIGHTLY SMILING FACE}")
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text().filter(str.isalpha),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
        max_leaves=5,
    )
)
def test_a_value_in_a_printed_command_reads_back_the_same(value):
    assert read_value(as_flow(value), "--set") == value


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 999), st.sampled_from(["", " "]))
def test_the_parts_of_a_duration_add_up(hours, minutes, milliseconds, gap):
    typed = gap.join(map(str, [hours, "h", minutes, "min", milliseconds, "ms"]))
    assert units.duration(typed) == pytest.approx(3600 * hours + 60 * minutes + milliseconds / 1e3)


@pytest.mark.parametrize("assignment", ["defaults.limits.cost=", "name=caf\udce9"])
def test_what_a_shell_has_garbled_is_refused(assignment):
    with pytest.raises(simlab.ScenarioError, match="--set"):
        parse_assignments([assignment])
