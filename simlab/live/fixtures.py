"""What the user supplied for a task: its prompt, its answers, tool arguments and results."""

import copy
import pkgutil
from dataclasses import dataclass
from typing import Any

from simlab.scenario.errors import ScenarioError
from simlab.scenario.planning.names import Names
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.fakes import ToolSpec


@dataclass
class TaskInfo:
    """What any agent may know of its task."""

    number: int
    trial: int
    id: str
    task_class: str
    risk: str
    prompt: str


def resolve(reference: str) -> Any:
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:
        raise ScenarioError(f"can't load `{reference}`: {type(error).__name__}: {error}") from error


def _pick(fixture: Any, choice: int, *arguments: Any) -> Any:
    if isinstance(fixture, list):
        fixture = fixture[choice % len(fixture)]
    if not (isinstance(fixture, dict) and fixture.keys() == {"function"}):
        return copy.deepcopy(fixture)
    function = resolve(str(fixture["function"]))
    try:
        return function(*arguments)
    except Exception as error:
        message = f"the fixture `{fixture['function']}` raised {type(error).__name__}: {error}"
        raise ScenarioError(message) from error


class Fixtures:
    def __init__(
        self, scenario: Scenario, names: Names, task_class: str, risk: str, number: int, trial: int
    ) -> None:
        spec = names.classes[task_class]
        rows = scenario.task_rows
        self._row = rows[number % len(rows)] if rows else {}
        self._answers = spec.answers
        self.task = TaskInfo(
            number=number,
            trial=trial,
            id=self._row.get("id", str(number)),
            task_class=task_class,
            risk=risk,
            prompt=f"Task {number} of the class {task_class}. Work it out and answer.",
        )
        prompt = self._row.get("prompt") or _pick(spec.prompt, number, self.task)
        self.task.prompt = self.task.prompt if prompt is None else str(prompt)

    def right_answer(self) -> Any:
        if "right_answer" in self._row:
            return self._row["right_answer"]
        return _pick(self._answers.right, self.task.number, self.task)

    def wrong_answer(self, identity: int) -> Any:
        if "wrong_answer" in self._row:
            return self._row["wrong_answer"]
        return _pick(self._answers.wrong, identity, self.task, identity)

    def arguments(self, tool: ToolSpec, variant: int) -> Any:
        return _pick(tool.arguments, variant, self.task, variant)

    def result(self, tool: ToolSpec, variant: int, arguments: dict[str, Any]) -> Any:
        return _pick(tool.returns, variant, self.task, arguments)
