"""The settings that are guesses about the world, and how wrong each could plausibly be.

A policy's limits, retries and routes are choices, not guesses; `sweep` is for those.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from simlab.scenario import units
from simlab.scenario.schema.correlation import WorkloadCorrelationSpec
from simlab.scenario.schema.fakes import CheckSpec, DeliberationSpec, VerifierSpec
from simlab.scenario.schema.values import Spec
from simlab.scenario.schema.workload import ClassSpec, SpawnSpec, WorkloadSpec
from simlab.study.scales import NUMBER, SHARE, Scale

Need = Literal["ensembles", "timing", "totals"]
FACTORS = (0.5, 2.0)


@dataclass(frozen=True)
class Level:
    """A setting that is moved to either end of a span."""

    places: tuple[str, ...]
    """`*` is any name, `#` any item of a list, and `?` a mapping that may be left out."""
    keys: str
    span: Callable[[float], tuple[float, float]]
    default_from: type[Spec] | None = None
    """If given, it is tried even where the scenario leaves it at its default."""
    scale: Scale = SHARE
    needs: Need | None = None


@dataclass(frozen=True)
class Amount:
    """A setting that is halved and doubled, distribution and all."""

    places: tuple[str, ...]
    keys: str
    parse: Callable[[Any], float]
    needs: Need | None = None


def _points(reach: float) -> Callable[[float], tuple[float, float]]:
    return lambda guess: (max(guess - reach, 0.0), min(guess + reach, 1.0))


_MODELS = ("models.*",)
_ROUTES = ("models.*", "models.*.efforts.*")
_TOTALS = tuple(f"{route}.attempt" for route in _ROUTES)
_CLASSES = ("workload.classes.*", "workload.roles.*")
_SPAWNS = tuple(f"{each}.{at}spawns.#" for each in _CLASSES for at in ("", "decomposition."))
_CHECKS = ("verifier?", "verifier.checks.*")
_ROUTERS = ("defaults.router", "policies.*.router")
_PEOPLE = tuple(f"{at}.{who}" for at in ("defaults", "policies.*") for who in ("person", "handoff"))
_CORRELATION = ("workload?.correlation?",)

GUESSES: list[Level | Amount] = [
    Level(_ROUTES + _ROUTERS, "accuracy", _points(0.15)),
    Level(tuple(f"{route}.accuracy" for route in _ROUTES), "*", _points(0.15)),
    Amount(_MODELS, "price", units.money),
    Amount(_ROUTES, "reasoning_tokens output_tokens step_factor", units.count),
    Amount(_TOTALS, "cost", units.money),
    Amount(_TOTALS, "tool_calls input_tokens reasoning_tokens output_tokens", units.count),
    Amount(_CLASSES, "tool_calls prompt_tokens", units.count),
    Amount(_CLASSES, "escape_cost", units.money),
    Level(_CLASSES, "difficulty", lambda guess: (guess - 0.5, guess + 0.5), ClassSpec, NUMBER),
    Amount(("tools.*",), "result_tokens", units.count),
    Amount(("tools.*", *_CHECKS, *_ROUTERS, *_PEOPLE), "cost", units.money),
    Level(_CHECKS, "false_reject false_accept", _points(0.2), CheckSpec),
    Level(("verifier?",), "feedback redo", _points(0.25), VerifierSpec),
    Level(_ROUTES, "feedback", _points(0.25)),
    Level(
        ("faults.#", *_ROUTERS),
        "rate failure_rate",
        lambda guess: (guess / 3, min(1, 3 * guess or 0.1)),
    ),
    Level(_PEOPLE, "approval_rate", _points(0.15)),
    Level(_CORRELATION, "task", _points(0.3), WorkloadCorrelationSpec),
    Level(_CORRELATION, "model_of_rest", _points(0.4), WorkloadCorrelationSpec),
    Level(_CORRELATION, "size", _points(0.4), WorkloadCorrelationSpec, needs="totals"),
    Level((*_CORRELATION, "models.*.correlation"), "model", _points(0.2)),
    Level(("models.*.correlation",), "task model_of_rest", _points(0.3)),
    Level(_SPAWNS, "correlation notices", _points(0.4), SpawnSpec),
    Amount(_SPAWNS, "helps hurts", units.number),
    Amount(_SPAWNS, "count", units.count),
    Level(("workload",), "clustering", _points(0.2)),
    Level(("workload?",), "trajectory_clustering", _points(0.2), WorkloadSpec, needs="ensembles"),
    Level(
        ("models.*.deliberation?",),
        "picks_right derives spoils",
        _points(0.1),
        DeliberationSpec,
        needs="ensembles",
    ),
    Amount(("workload.arrivals",), "rate", units.per_second),
    Amount(_ROUTES, "first_token", units.duration, "timing"),
    Amount(_ROUTES, "tokens_per_second", units.count, "timing"),
    Amount(_TOTALS, "seconds", units.duration, "timing"),
    Amount(("tools.*", *_CHECKS, *_PEOPLE), "latency delay", units.duration, "timing"),
]
