"""The errors of fitted values, and their parameter draws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.scenario import units
from simlab.scenario.document import Data
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.schema.uncertainty import UncertaintySpec
from simlab.scenario.schema.values import Z_95
from simlab.scenario.unsure import DRAWS, Unsure, stable_key

_MOST_TERMS = 21


@dataclass(frozen=True)
class _Error:
    log: str
    value: Any
    terms: list[float]  # The first has a draw of its own; a log's settings share the others'.
    ends: list[Any] | None = None


class FitErrors:
    """An error whose setting has been removed or reshaped no longer applies."""

    def __init__(self, logs: dict[str, UncertaintySpec], data: Data, seed: int) -> None:
        self._seed = seed
        self.errors = {
            path: error
            for log, spec in logs.items()
            for path, error in _walk(log, spec.errors, data, ())
        }

    def at_draw(self, draw: int, unsure: dict[KeyPath, Unsure]) -> dict[KeyPath, Unsure]:
        """Added to that draw of the `between` settings."""
        drawn = dict(unsure)
        for (path, error), deviation in zip(
            self.errors.items(), self._deviations[draw].tolist(), strict=True
        ):
            if error.ends is None:
                exact = Unsure(error.value, error.value, 0.0)
                drawn[path] = replace(unsure.get(path, exact), error=deviation)
            elif path not in unsure:
                reach = min(1.0, abs(deviation) / Z_95)
                drawn[path] = Unsure(error.value, error.ends[deviation > 0], reach, is_typed=False)
        return drawn

    @cached_property
    def _deviations(self) -> NDArray[np.float64]:
        """By draw and setting. Draws come in opposite pairs, so that they centre on the fit."""
        half = np.zeros((DRAWS // 2, len(self.errors)))
        for log in {error.log for error in self.errors.values()}:
            own = [(at, each) for at, each in enumerate(self.errors.values()) if each.log == log]
            shared = max(len(error.terms) for _, error in own) - 1
            normals = _balanced_normals(stable_key(self._seed, log), shared, len(own))
            for number, (at, error) in enumerate(own):
                first, *others = error.terms
                half[:, at] = first * normals[:, shared + number]
                half[:, at] += normals[:, : len(others)] @ others
        return np.concatenate([half, -half])


def _balanced_normals(key: int, shared: int, own: int) -> NDArray[np.float64]:
    """Columns with a mean square of exactly 1, as uncorrelated as so few draws allow."""
    generator, rows = np.random.default_rng(key), DRAWS // 2
    basis = np.linalg.qr(generator.standard_normal((rows, rows))).Q
    blocks, rest = [basis], basis[:, shared:]
    while sum(block.shape[1] for block in blocks) < shared + own:
        blocks.append(rest @ np.linalg.qr(generator.standard_normal((rows - shared,) * 2)).Q)
    return np.asarray(np.hstack(blocks) * np.sqrt(rows))


def _walk(log: str, node: Any, setting: Any, path: KeyPath) -> Iterator[tuple[KeyPath, _Error]]:
    place = ("uncertainty", log, "errors", *path)
    is_range = isinstance(node, dict) and "range" in node and _is_pair(node["range"])
    if isinstance(node, dict) and not is_range:
        for key in node:
            if isinstance(setting, dict) and key in setting:
                yield from _walk(log, node[key], setting[key], (*path, key))
        return
    if node is None or setting is None or (isinstance(setting, dict) and "between" not in setting):
        return
    if is_range:
        yield path, _Error(log, setting, [1.0], node["range"])
    elif isinstance(node, list) and 0 < len(node) <= _MOST_TERMS:
        try:
            yield path, _Error(log, setting, [units.number(term) for term in node])
        except ValueError as error:
            raise SettingError(place, str(error)) from None
    else:
        raise SettingError(
            place, f"expected a list of 1 to {_MOST_TERMS} errors, or `{{range: [low, high]}}`"
        )


def _is_pair(ends: Any) -> bool:
    return isinstance(ends, list) and len(ends) == 2
