import json

import polars as pl
import pytest

from simlab import ScenarioError
from simlab.logs import sheets
from simlab.logs.log import COLUMNS
from simlab.logs.reading import read_logs

HEADER = "task,model,success,cost_usd,input_tokens,seconds\n"
EXPECTED = [("a", "m", True, 0.12, 1234, 40), ("b", "m", False, 1.5, 950, 90)]
RECORDS = [dict(zip(HEADER.strip().split(","), row, strict=True)) for row in EXPECTED]


@pytest.fixture
def read(tmp_path):
    def written(text, name="log.csv", **columns):
        (tmp_path / name).write_bytes(text.encode())
        return read_logs(tmp_path / name, columns)

    return written


def values(log):
    return log.rows.select(HEADER.strip().split(",")).rows()


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a,m,1,0.12,1234,40\nb,m,0,1.5,950,90\n",
        HEADER + 'a,m,yes,$0.12,"1,234",40s\nb,m,No,1.50 USD,950,1m30s',
        HEADER + 'a, m , PASS, 1.2E-1, "1,234", 40000ms\n b,m,fail,1.5,0.95k,0:01:30,,\n',
        "\ufeffRuns, March;;\r\n\r\nTask;MODEL;Resolved;Cost ($);Prompt Tokens;Latency (ms)\r\n"
        "a;m;TRUE;0,12;1.234;40000\r\n;;;;;\r\nb;m;FALSE;1,5;950;90 000\r\nTotal;;1;1,62;;\r\n",
        "instance_id\tmodelName\treward\tcost\tprompt_tokens\tduration_s\n"
        "a\tm\t1.0\t.12\t1234.0\t40\nb\tm\t0.0\t1.5\t950\t90\n",
        HEADER + "a,m,1,0.12,1234,40\n" + HEADER + "b,m,0,1.5,950,90\nAverage,,0.5,0.81,,\n",
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
        '{"task":"a","model":"m","passed":true,"cost":"$0.12","usage":{"prompt_tokens":1234},'
        '"seconds":40,"x":NaN}\n\n{"task":"b","model":"m","passed":0,"cost":1.5,"seconds":90,'
        '"usage":{"prompt_tokens":950}}',
    ],
)
def test_tables_read_the_same_however_they_were_saved(read, text):
    log = read(text)
    assert values(log) == EXPECTED
    assert log.rows.schema == pl.Schema(COLUMNS)


def test_parquet_and_rows_in_memory(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "[1].parquet")
    for source in (tmp_path / "[1].parquet", RECORDS, pl.DataFrame(RECORDS)):
        assert values(read_logs(source)) == EXPECTED


def test_a_folder_reads_each_file_once_and_runs_go_on_across_files(tmp_path):
    (tmp_path / "1.csv").write_text("task,attempt,success\na,1,0\nb,1,1\n")
    (tmp_path / "2.jsonl").write_text('{"task": "a", "attempt": 2, "success": true}')
    (tmp_path / "notes.txt").write_text("not a log")
    log = read_logs([tmp_path, tmp_path / "1.csv"])
    assert log.sources == ["1.csv", "2.jsonl"]
    assert log.rows.select("task", "run", "attempt").rows() == [
        ("a", 0, 1),
        ("a", 0, 2),
        ("b", 1, 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "log.csv: is empty"),
        ("task,success\n", "has no rows"),
        ("x,y\n1,2\n", "no header row"),
        ("t1,m,passed,0.1\nt2,m,failed,0.2\n", "no header row"),
        ("task,model\na,m\n", "no outcome, cost"),
        ("model,pass_rate,cost\nm,0.7,14\n", "sums up many runs"),
        ("task,passed,resolved\na,1,0\n", "both `passed` and `resolved`.*--column success=passed"),
        ("task,cost,cost\na,1,2\n", "two columns are named `cost`"),
        ("task,score\na,1\nb,0.7\n", r"log.csv:3: score: `0.7`.*success=score>=1"),
        ("task,success\na,maybe\n", "log.csv:2: success: expected an outcome"),
        ('Title\ntask,note,cost\n\na,"x\ny",1\nb,,-2\n', "log.csv:6: cost: `-2` is negative"),
        ("task,cost\na,€2\n", "log.csv:2: cost: expected US dollars"),
        ("task,cost\na,inf\n", "log.csv:2: cost: expected US dollars"),
        ("task,cost\na,0,12\n", "log.csv:2: more cells than columns"),
        ('task,cost\n"a,1\nb,2\n', "not valid CSV"),
        ("task,input_tokens\na,950\nb,1.234\n", "log.csv:3: .*`1.234` is ambiguous; write `1234`"),
        ("task;cost\na;1,234\n", "`1,234` is ambiguous"),
        ('task,cost\na,"1,234"\n', "`1,234` is ambiguous"),
        ("task;cost\na;0,5\nb;1.234\n", "`1.234` is ambiguous"),
        ("task,model,success\na,m,1\nb,,1\nc,,0\n", "log.csv:3: model is blank"),
        ("task,model,effort,cost\na,m@low,high,1\n", "`m@low` has the effort `high` too"),
        ('{"task": "a", "cost": 1}\n\n{"task": "b", "cost": "x"}', "log.csv:3: cost"),
        ('{"task": "a", "cost": 1}\n{"task": ', "log.csv:2: expected one JSON object"),
        ('[{"task": "a", "cost": 1}, 3]', "row 2: expected an object"),
    ],
)
def test_bad_and_ambiguous_tables_are_refused_with_the_place(read, text, message):
    with pytest.raises(ScenarioError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "costs"),
    [
        ("task;cost\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("task;cost;seconds\na;1,234;2,5\n", [1.234]),
        ("task;cost\na;1.234\nb;0.5\n", [1.234, 0.5]),
        ('task,cost\na,"$1,234"\nb,$0.50\n', [1234, 0.5]),
        ("task;cost\na;1.234,5\n", [1234.5]),
        ("task,cost\na,1.234\n", [1.234]),
    ],
)
def test_other_cells_show_the_decimal_mark(read, text, costs):
    assert read(text).rows["cost_usd"].to_list() == costs


def test_a_stray_quote_does_not_swallow_rows(read):
    assert read('task,cost\n5" disk,1\nb,2\n8" disk,3\n').rows["cost_usd"].sum() == 6


def test_columns_can_be_named_ignored_and_scored(read):
    text = "ticket no,grade,price paid,category,took\na,0.9,2,x,1500\nb,0.7,3,y,500\n"
    given = {"task": "Ticket No", "success": "grade>=0.8", "cost": "price paid", "class": ""}
    rows = read(text, milliseconds="took", **given).rows
    assert rows.select("task", "success", "cost_usd", "class", "seconds").rows() == [
        ("a", True, 2, None, 1.5),
        ("b", False, 3, None, 0.5),
    ]
    with pytest.raises(ScenarioError, match="did you mean `grade`"):
        read("task,grade,cost\na,1,2\n", success="grades")
    with pytest.raises(ScenarioError, match="did you mean `success=grade`"):
        read(text, grade="success")


def test_blanks_cost_a_cell_and_missing_names_a_row(read):
    log = read(
        "task,model,success,cost\nsum,m,,1\nb,m,1,n/a\nc,m,0,0\nd,free,1,0\n,m,1,1\ne,,1,1\n"
        "Total,,4,3\n"
    )
    assert log.rows.select("task", "success", "cost_usd").rows() == [
        ("sum", None, 1),
        ("b", True, None),
        ("c", False, None),
        ("d", True, 0),
    ]
    assert log.left_out == {"no task": 1, "no model": 1, "a totals row": 1}
    assert "No cost is known for 2 of 4 rows" in " ".join(log.notes)


def test_names(read):
    rows = read(
        "task,model,class,cost\na,GPT@low,Bug,1\nb,gpt @ LOW, bug,1\nc,gpt@low,bug,1\n"
        "d,gpt@none,NA,1\ne,claude@20250514,bug,1\n"
    ).rows
    assert rows.select("model", "effort", "class").unique(maintain_order=True).rows() == [
        ("gpt", "low", "bug"),
        ("gpt", "none", "NA"),
        ("claude@20250514", None, "bug"),
    ]


def test_a_bare_column_of_costs_is_one_model_and_a_task_a_row(read):
    rows = read("cost\n1\n2\n").rows
    assert (rows["task"].n_unique(), set(rows["model"]), rows["success"].count()) == (
        2,
        {"agent"},
        0,
    )


@pytest.mark.parametrize(
    ("header", "outcomes"),
    [
        ("verified,success", (True, False)),
        ("passed,audited", (True, False)),
        ("correct,other", (True, None)),
    ],
)
def test_the_check_and_the_truth(read, header, outcomes):
    assert read(f"task,{header}\na,1,0\n").rows.select("success", "correct").row(0) == outcomes


@pytest.mark.parametrize(
    ("header", "cells", "total"),
    [
        ("prompt_tokens,cached_tokens", "100,80", 100),
        ("prompt_tokens,cached_tokens", "100,800", 900),
        ("input_tokens,cache_read_input_tokens,cache_creation_input_tokens", "100,80,5", 185),
    ],
)
def test_input_tokens_include_cached_ones(read, header, cells, total):
    assert read(f"{header}\n{cells}\n").rows["input_tokens"][0] == total


def test_size_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(ScenarioError, match="limit of 500 MB"):
        read_logs(tmp_path / "huge.csv")
    monkeypatch.setattr(sheets, "MAX_ROWS", 1)
    with pytest.raises(ScenarioError, match="limit of 1 rows"):
        read_logs(RECORDS)


def test_names_typed_alike_are_one(read):
    rows = read(
        "task,model,cost\né,café x,1\ne\u0301,cafe\u0301  x,1\né,café x.,1\né,\uff43afé x,1\n"
    ).rows
    assert rows.select("task", "model").unique().rows() == [("é", "café x")]


def test_a_word_can_be_named_as_the_pass(read):
    text = "task,status\na,Closed\nb,escalated\nc,\n"
    with pytest.raises(ScenarioError, match="success=status==WORD"):
        read(text)
    assert read(text, success="status == closed").rows["success"].to_list() == [True, False, None]
    with pytest.raises(ScenarioError, match="no run's status is `close`"):
        read(text, success="status==close")


def test_an_ignored_outcome_is_not_read_beside_verified(read):
    log = read("task,verified,success\na,1,0\n", correct="")
    assert log.rows.select("success", "correct").row(0) == (True, None)
    assert "Columns not read: `success`." in log.notes


@pytest.mark.parametrize("sign", "¢€₹")
def test_other_money_is_not_read_as_dollars(read, sign):
    assert read(f"task,success,Cost ({sign})\na,1,40\n").rows["cost_usd"].count() == 0


def test_costs_rounded_to_cents_keep_their_zeros(read):
    log = read("model,cost\na,$0.00\na,$0.00\na,$0.01\na,$0.07\nb,0\nb,0.01\nb,0.013\n")
    assert log.rows["cost_usd"].to_list() == [0, 0, 0.01, 0.07, None, 0.01, 0.013]


def test_a_class_may_stand_on_one_row_of_its_task(read):
    rows = read("task,model,class,cost\na,x,bug,1\na,y,,1\nb,x,,1\n").rows
    assert rows["class"].to_list() == ["bug", "bug", None]


def test_files_of_one_name_share_no_unnamed_task(tmp_path):
    for month in ("may", "june"):
        (tmp_path / month).mkdir()
        (tmp_path / month / "log.csv").write_text("success\n1\n0\n")
    assert read_logs(tmp_path).rows["task"].n_unique() == 4


def test_a_comment_in_jsonl_is_named_by_its_line(read):
    with pytest.raises(ScenarioError, match=r"log.jsonl:1: expected one JSON object"):
        read('# March\n{"task": "a", "cost": 1}\n', "log.jsonl")
