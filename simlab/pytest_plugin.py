"""simlab in pytest. Loaded in every session, so it imports the kit only when a test needs it.

A `lazy` import wouldn't wait: pytest reads every name in a plugin.
"""

import sys
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from simlab.scenario.errors import ScenarioError

_SUFFIXES = (".simlab.yaml", ".simlab.yml")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("simlab")
    group.addoption("--simlab-examples", type=int, help="examples for the simlab_fuzz fixture")
    group.addoption("--simlab-seed", type=int, help="seed for the simlab_fuzz fixture")
    group.addoption(
        "--simlab-inconclusive",
        choices=["fail", "skip"],
        default="fail",
        help="what an inconclusive statistical assertion counts as",
    )


@pytest.fixture
def simlab_fuzz(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """`simlab.testing.assert_holds`, with --simlab-examples and --simlab-seed winning."""
    from simlab.testing import assert_holds

    given = {name: request.config.getoption(f"simlab_{name}") for name in ("examples", "seed")}
    forced = {name: value for name, value in given.items() if value is not None}

    def fuzz(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        report = assert_holds(*arguments, **options | forced)
        request.node.add_report_section("call", "simlab", str(report))  # What it didn't exercise.
        return report

    return fuzz


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    try:
        return (yield)
    except AssertionError as error:
        kit = sys.modules.get("simlab.testing")
        is_inconclusive = kit is not None and isinstance(error, kit.InconclusiveError)
        if is_inconclusive and item.config.getoption("simlab_inconclusive") == "skip":
            pytest.skip(f"inconclusive: {error}")
        raise


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(_SUFFIXES):
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioCheck.from_parent(self, name="check")


class ScenarioCheck(pytest.Item):
    """A `*.simlab.yaml` file passes when `simlab check` would."""

    def runtest(self) -> None:
        from simlab.testing import check

        check(self.path).enforce()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, AssertionError | ScenarioError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
