import json
import pickle

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import world

import simlab
from simlab.scenario.document import as_flow
from simlab.scenario.overrides import parse_assignments


def test_includes_merge_mapping_by_mapping_relative_to_their_file(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/base.yaml").write_text(
        "name: base\ninclude: which-effort\nworkload: {task_list: tasks.csv}"
    )
    (tmp_path / "lib/tasks.csv").write_text("id,class\na,feature\nb,small_fix\n")
    (tmp_path / "mine.yaml").write_text(
        "include: lib/base.yaml\n"
        "tools: {search: {latency: {sigma: 0.1}, result_tokens: {samples: [7]}}}"
    )
    scenario = simlab.load(tmp_path / "mine.yaml")
    search = scenario.spec.tools["search"]
    assert (scenario.name, len(scenario.task_rows), search.idempotent) == ("mine", 2, True)
    assert (search.latency.median, search.latency.sigma, search.result_tokens.samples) == (
        1.5,
        0.1,
        [7],
    )


def test_settings_reach_dotted_names_and_list_items_and_leave_the_original():
    scenario = simlab.load(world(models={"gpt-5.1": {"accuracy": 1}}, faults=[{"kind": "hang"}]))
    changed = scenario.with_settings(
        parse_assignments(["models.gpt-5.1.accuracy=40%", "faults[0].rate=1%"])
    )
    assert changed.spec.models["gpt-5.1"].accuracy == {"default": 0.4}
    assert (changed.spec.faults[0].rate, scenario.spec.faults[0].rate) == (0.01, 1)


def test_a_lookup_is_at_a_fixed_date_and_follows_a_change_of_name():
    data = world() | {"models": {"m": {"accuracy": 1, "price": {"lookup": "gemini-3.8-flash"}}}}
    scenario = simlab.load(data)
    earlier = scenario.with_settings({"models.m.price.date": "2026-12-01"})
    assert (scenario.spec.models["m"].price.input, earlier.spec.models["m"].price.input) == (
        1.5,
        0.75,
    )
    assert pickle.loads(pickle.dumps(earlier)).to_dict()["models"]["m"]["price"]["input"] == 0.75


def test_numpy_values_and_infinity_from_python():
    limits = {"steps": np.int64(4), "output_tokens": 4e5, "cost": float("inf")}
    data = world(
        {"first_token": {"samples": np.array([1.0, 1.0])}},
        {"tool_calls": np.float32(9)},
        {"limits": limits},
    )
    assert simlab.run(data, tasks=np.int64(3))["p"].model_calls == 12


ANY_VALUE = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**13) | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["between", "median", "samples", "ladder", "x"]), inner, max_size=2
        )
    ),
    max_leaves=3,
)
RICH = simlab.load(
    "hand-off",
    {"faults": [{"kind": "cycle", "calls": [2], "turns": 2}], "expect.small.holds": ["terminates"]},
    tasks=2,
)


def keys_in(data, prefix=""):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield f"{prefix}{key}"
        if isinstance(value, dict | list):
            yield from keys_in(value, f"{prefix}{key}.")


@settings(max_examples=400)
@given(st.sampled_from(list(keys_in(RICH.to_dict()))), ANY_VALUE)
def test_any_value_anywhere_runs_or_is_a_scenario_error(key, value):
    try:
        scenario = RICH.with_settings({key: value})
        run = simlab.replay(scenario)
    except simlab.ScenarioError:
        return
    assert run.stop_reason != "none"


@given(
    st.recursive(
        st.text(max_size=8).filter(str.isprintable).map("x{}".format) | st.integers(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("a:# ", min_size=1), inner),
        max_leaves=4,
    )
)
def test_a_printed_setting_reads_back(value):
    read = parse_assignments([f"key={as_flow(value)}"])["key"]
    assert as_flow(read).replace('"', "") == as_flow(value).replace('"', "")


def test_a_scenario_saved_as_json_keeps_its_emoji(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(world() | {"description": "Refunds 💸💸"}))
    assert simlab.load(tmp_path / "s.json").spec.description == "Refunds 💸💸"
