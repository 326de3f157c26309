import pytest
from worlds import world

import simlab

CLEAN = (
    "id,class,difficulty,tool_calls,prompt_tokens,risk\n"
    "a,fix,-0.5,2,1500,high\nb,docs,1.25,0,800,\n"
)
ROWS = [
    {
        "id": "a",
        "class": "fix",
        "difficulty": -0.5,
        "tool_calls": 2,
        "prompt_tokens": 1500,
        "risk": "high",
    },
    {"id": "b", "class": "docs", "difficulty": 1.25, "tool_calls": 0, "prompt_tokens": 800},
]


@pytest.fixture
def load(tmp_path):
    def with_list(text):
        (tmp_path / "tasks.csv").write_bytes(text.encode())
        return simlab.load(world() | {"workload": {"task_list": tmp_path / "tasks.csv"}})

    return with_list


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        f"```csv\n{CLEAN}Total,,0.75,2,2300,\n```\n",
        "Tasks of March,,\n\n" + CLEAN.replace("\nb", "\n,,,,,\nb") + "\n\n",
        CLEAN.replace("id,class", "Task ID, Class ")
        .replace("tool_calls", "Tool Calls")
        .replace("high", "HIGH"),
        CLEAN.replace("1500", '"1,500"')
        .replace("risk\n", "risk,owner\n")
        .replace("high", "high,ops"),
        '{"id": "a", "class": "fix", "difficulty": -0.5, "tool_calls": 2,'
        ' "prompt_tokens": "1.5k", "risk": "high"}\r\n\n'
        '{"id": "b", "class": "docs", "difficulty": 1.25, "tool_calls": 0,'
        ' "prompt_tokens": 800, "risk": null}',
    ],
)
def test_lists_as_people_save_them(load, text):
    assert load(text).task_rows == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1500", "many"), "tasks.csv:2: prompt_tokens: expected a number"),
        (CLEAN.replace("1500", "1.500"), "ambiguous"),
        (CLEAN.replace("1500", "1,500"), "tasks.csv:2: more cells than columns"),
        (CLEAN.replace("difficulty", "dificulty"), "did you mean `difficulty`"),
        (CLEAN.replace("\nb", "\na"), "duplicate id `a`"),
        ("x,y\n1,2\n", "no header row"),
        ("id\n", "no tasks"),
        ('{"id": 1}\n{"id": ', "tasks.csv:2: expected one JSON object a line"),
        ('{"difficulty": NaN}', "expected a number"),
    ],
)
def test_bad_lists_name_the_cause(load, text, message):
    with pytest.raises(simlab.ScenarioError, match=message):
        load(text)


def test_each_listed_task_runs_with_its_own_figures(load):
    table = simlab.run(load(CLEAN)).table()
    assert table.select("task_id", "class", "risk", "tool_calls", "input_tokens").rows() == [
        ("a", "fix", "high", 2, 1500 + 3500 + 5500),
        ("b", "docs", "low", 0, 800),
    ]


def test_a_task_with_no_class_joins_no_other(load, tmp_path):
    assert simlab.run(load(CLEAN.replace("docs", ""))).table()["class"][1] == "unclassified"
    workload = {"task_list": tmp_path / "tasks.csv", "classes": {"fix": {}}}
    with pytest.raises(simlab.ScenarioError, match="task b has no class"):
        simlab.load(world(workload=workload))
