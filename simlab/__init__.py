"""An offline simulation and fault-injection testbed for LLM agent loops."""

# The imports are lazy so that `simlab --help` doesn't wait for NumPy and pydantic.

from simlab.version import VERSION as __version__  # noqa: N811
lazy from simlab.analysis.intervals import Estimate
lazy from simlab.fitting.fitted import fit
lazy from simlab.live.task import Task
lazy from simlab.logs.observed import report_log
lazy from simlab.logs.traces.incident import import_trace
lazy from simlab.plan.routing import Situation
lazy from simlab.replaying import Run, replay
lazy from simlab.result import Result, run
lazy from simlab.scenario.bundled import catalogue
lazy from simlab.scenario.errors import ScenarioError
lazy from simlab.scenario.floor import apply_floor
lazy from simlab.scenario.prompts import classify
lazy from simlab.scenario.scenario import Scenario, load
lazy from simlab.scenario.schema.root import json_schema
lazy from simlab.scenario.starter import starter
lazy from simlab.serving import Server, serve
lazy from simlab.study.diffs import diff
lazy from simlab.study.experiments import plan_experiment
lazy from simlab.study.search.optimization import optimize
lazy from simlab.study.sensitivities import sensitivity
lazy from simlab.study.sweeps import sweep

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
