"""Which of a table's columns means what."""

import re
from collections.abc import Container, Mapping

import polars as pl

from simlab.logs.sheets import Sheet
from simlab.scenario.errors import ScenarioError, show, unknown

# Other names of each column. Those after the bar count only where no other name is there.
_OTHER_NAMES = {
    "task": "task_id task_name instance_id problem_id question_id sample_id case_id test_case"
    " example_id ticket_id | instance problem item_id ticket case id",
    "model": "model_name model_id model_name_or_path llm | route",
    "effort": "reasoning_effort effort_level thinking_budget | thinking_level",
    "class": "task_class | task_type category",
    "policy": "policy_name | strategy variant arm",
    "trial": "trial_id trial_number repeat repetition epoch rep | seed run run_id",
    "attempt": "attempt_number attempt_no attempt_index try retry",
    "attempts": "num_attempts n_attempts attempt_count tries",
    "retries": "num_retries n_retries retry_count",
    "id": "| run_id span_id agent_id",
    "parent": "parent_id parent_task parent_task_id parent_run_id parent_span_id",
    "role": "agent_role",
    "success": "verified resolved passed pass solved succeeded successful task_solved is_success"
    " is_resolved reward | outcome result score status ok",
    "correct": "audited is_correct",
    "cost_usd": "cost total_cost total_cost_usd usd cost_in_usd usd_cost cost_dollars spend"
    " spend_usd response_cost | price price_usd",
    "model_calls": "llm_calls api_calls steps num_steps n_steps turns num_turns | calls"
    " agent_messages requests",
    "tool_calls": "num_tool_calls n_tool_calls tool_call_count",
    "seconds": "latency duration elapsed elapsed_time wall_time runtime total_time response_time",
    "milliseconds": "",
    "input_tokens": "prompt_tokens tokens_in total_input_tokens",
    "cached_tokens": "cached_input_tokens cache_read_tokens cache_read_input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
    "output_tokens": "completion_tokens tokens_out total_output_tokens",
    "reasoning_tokens": "thinking_tokens",
}
_SURE = {ours: [ours, *names.partition("|")[0].split()] for ours, names in _OTHER_NAMES.items()}
_LIKELY = {ours: names.partition("|")[2].split() for ours, names in _OTHER_NAMES.items()}
_ALL = {name for names in (*_SURE.values(), *_LIKELY.values()) for name in names}
_TIME_UNIT = re.compile(r"(.+?)_(?:in_)?(ms|milliseconds|s|secs?|seconds|mins?|minutes|hours)")
_THRESHOLD = re.compile(r"(.+?)\s*>=\s*(\d*\.?\d+)")
_WORD = re.compile(r"(.+?)\s*==\s*(.+)")


class Meanings:
    """What the user said with `--column`, and the usual names for the rest."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.given: dict[str, str] = {}
        self.passing: dict[str, float | str] = {}
        for typed, theirs in columns.items():
            ours = next((key for key, names in _SURE.items() if plain(typed) in names), None)
            if ours is None:
                swapped = plain(theirs) in _SURE
                hint = f"; did you mean `{theirs}={typed}`?" if swapped else ""
                problem = f"ours comes first{hint}" if swapped else unknown("column", typed, _SURE)
                raise ScenarioError(f"--column {show(f'{typed}={theirs}')}: {problem}")
            if ours in self.given:
                raise ScenarioError(f"--column: `{ours}` is given twice")
            if ours in ("success", "correct"):
                if rule := _THRESHOLD.fullmatch(theirs):
                    theirs, self.passing[ours] = rule[1], float(rule[2])
                elif rule := _WORD.fullmatch(theirs):
                    theirs, self.passing[ours] = rule.groups()
            self.given[ours] = theirs
        self._seen: list[str] = []
        self._found: set[str] = set()

    def is_known(self, header: str) -> bool:
        is_given = header and plain(header) in map(plain, self.given.values())
        return bool(is_given) or _stem(header) in _ALL

    def is_ruled_out(self, ours: str) -> bool:
        return self.given.get(ours) == ""

    def headers_of(self, sheet: Sheet) -> dict[str, str]:
        """Theirs by ours."""
        self._seen += sheet.headers
        chosen = {}
        for ours, theirs in self.given.items():
            exact = [header for header in sheet.headers if header == theirs]
            alike = [header for header in sheet.headers if plain(header) == plain(theirs)]
            if theirs and alike:
                chosen[ours] = _only(ours, exact or alike, sheet)
        self._found |= chosen.keys()
        taken = set(chosen.values())
        free = [header for header in sheet.headers if header.strip() and header not in taken]
        by_name = {plain(header): header for header in free}
        if {"verified", "success"} <= by_name.keys() and "success" not in chosen:
            chosen["success"] = by_name["verified"]
            if not any(_stem(header) in _SURE["correct"] for header in free):
                chosen.setdefault("correct", by_name["success"])
        for ours in _SURE:
            is_open = ours not in chosen and not self.is_ruled_out(ours)
            if is_open and (found := _candidates(ours, free)):
                chosen[ours] = _only(ours, found, sheet)
        if "milliseconds" in chosen and "seconds" not in self.given:
            chosen.pop("seconds", None)
        return {
            ours: chosen[ours] for ours in _SURE if ours in chosen and not self.is_ruled_out(ours)
        }

    def refuse_unused(self, ignorable: Container[str]) -> None:
        """A name that was in none of the tables is a slip. Only `ignorable` ones need no table."""
        for ours, theirs in self.given.items():
            is_used = ours in self._found if theirs else bool(self._seen) or ours in ignorable
            if not is_used:
                headers = dict.fromkeys(self._seen)
                problem = unknown("column", theirs, headers) if headers else "no table to apply to"
                raise ScenarioError(f"--column {ours}: {problem}")


def plain(header: str) -> str:
    """`Total Cost ($)` and `totalCost` are `total_cost`. Other currencies' signs stay."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header.strip())
    return re.sub(r"[^\w¢-¥₠-₿]+", "_", spaced.lower()).strip("_")


def time_unit(header: str) -> str | None:
    match = _TIME_UNIT.fullmatch(plain(header))
    return match[2] if match else plain(header) if plain(header).endswith("seconds") else None


def _stem(header: str) -> str:
    """Without its unit of time, or the objects that it is nested in."""
    name = plain(header.rpartition(".")[2]) or plain(header)
    match = _TIME_UNIT.fullmatch(name)
    return "seconds" if match and match[1] in (*_SURE["seconds"], "time") else name


def _candidates(ours: str, headers: list[str]) -> list[str]:
    """`usage.cost` counts where no `cost` is there; `user.id` is never the task."""
    top = [header for header in headers if "." not in header.rstrip(". ")]
    return (
        [header for header in top if _stem(header) in _SURE[ours]]
        or [header for header in headers if {plain(header), _stem(header)} & set(_SURE[ours])]
        or [header for header in top if _stem(header) in _LIKELY[ours]]
    )


def _only(ours: str, headers: list[str], sheet: Sheet) -> str:
    """Several will do if they say the same."""
    cells = sheet.cells
    filled = [header for header in headers if cells[header].null_count() < cells.height]
    first, *others = filled or headers[:1]
    for other in others:
        if ours in ("task", "id", "trial"):
            pairs = cells.select(one=cells[first], other=cells[other]).n_unique()
            is_same = pairs == cells[first].n_unique() == cells[other].n_unique()
        else:
            is_same = cells[first].cast(pl.String).equals(cells[other].cast(pl.String))
        if is_same:
            continue
        if first.strip() == other.strip():
            raise ScenarioError(f"{sheet.name}: two columns are named {show(first)}; rename one")
        raise ScenarioError(
            f"{sheet.name}: both {show(first)} and {show(other)} could be `{ours}`; choose with"
            f" `--column {ours}={first}`"
        )
    return first
