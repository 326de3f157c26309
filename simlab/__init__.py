"""An offline simulation and fault-injection testbed for LLM agent loops."""

import importlib
from typing import TYPE_CHECKING, Any

from simlab.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from simlab.analysis.intervals import Estimate
    from simlab.fitting.fitted import fit
    from simlab.live.task import Task
    from simlab.logs.observed import report_log
    from simlab.logs.traces.incident import import_trace
    from simlab.plan.routing import Situation
    from simlab.replaying import Run, replay
    from simlab.result import Result, run
    from simlab.scenario.bundled import catalogue
    from simlab.scenario.errors import ScenarioError
    from simlab.scenario.floor import apply_floor
    from simlab.scenario.prompts import classify
    from simlab.scenario.scenario import Scenario, load
    from simlab.scenario.schema.root import json_schema
    from simlab.scenario.starter import starter
    from simlab.serving import Server, serve
    from simlab.study.diffs import diff
    from simlab.study.experiments import plan_experiment
    from simlab.study.search.optimization import optimize
    from simlab.study.sensitivities import sensitivity
    from simlab.study.sweeps import sweep

# Imported on first use, so that `simlab --help` doesn't wait for NumPy and pydantic.
_HOMES = {
    "Estimate": "analysis.intervals",
    "Result": "result",
    "Run": "replaying",
    "Scenario": "scenario.scenario",
    "ScenarioError": "scenario.errors",
    "Server": "serving",
    "Task": "live.task",
    "Situation": "plan.routing",
    "apply_floor": "scenario.floor",
    "classify": "scenario.prompts",
    "catalogue": "scenario.bundled",
    "json_schema": "scenario.schema.root",
    "load": "scenario.scenario",
    "replay": "replaying",
    "run": "result",
    "serve": "serving",
    "starter": "scenario.starter",
    "sweep": "study.sweeps",
    "sensitivity": "study.sensitivities",
    "plan_experiment": "study.experiments",
    "diff": "study.diffs",
    "optimize": "study.search.optimization",
    "fit": "fitting.fitted",
    "report_log": "logs.observed",
    "import_trace": "logs.traces.incident",
}

__all__ = [
    "Estimate",
    "Result",
    "Run",
    "Scenario",
    "ScenarioError",
    "Server",
    "Situation",
    "Task",
    "__version__",
    "apply_floor",
    "catalogue",
    "classify",
    "diff",
    "fit",
    "import_trace",
    "json_schema",
    "load",
    "optimize",
    "plan_experiment",
    "replay",
    "report_log",
    "run",
    "sensitivity",
    "serve",
    "starter",
    "sweep",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'simlab' has no attribute {name!r}")
        return getattr(importlib.import_module(f"simlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
