"""A profile as plain data, and as YAML that says where each number comes from."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from simlab.fitting.factors import error_terms
from simlab.fitting.values import Value
from simlab.report.formats import WIDTH, printable
from simlab.scenario.document import Data, as_flow
from simlab.scenario.errors import KeyPath

MARK = "# Fitted by simlab"

_ERRORS_EXPLAINED = """\
# How far the values above may be off. Each list holds standard errors, on the probit scale for a
# probability and else on the log scale. The first is the value's own; the others go with draws
# that all values share. `--set uncertainty=off` takes the values as exact."""


def plain_settings(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: plain_settings(item) for key, item in node.items()}
    if not isinstance(node, Value):
        return node
    if node.between:
        return {"between": [_rounded(end, node.is_probability) for end in node.between]}
    return _rounded(node.value, node.is_probability)


def errors_of(settings: Data) -> Data:
    """Nested as the settings are."""
    values = dict(_values(settings, ()))
    normal = {
        path: value
        for path, value in values.items()
        if not value.range and (value.own_error or abs(value.deviations).sum() > 1e-9)
    }
    entries: dict[KeyPath, Any] = {
        path: {"range": [_rounded(end, value.is_probability) for end in value.range]}
        for path, value in values.items()
        if value.range
    }
    for path, terms in zip(
        normal, error_terms(list(normal.values())) if normal else [], strict=True
    ):
        decimals = 1 - math.floor(math.log10(math.hypot(*terms) / 2))
        entries[path] = [round(float(term), decimals) or 0 for term in terms]
    errors: Data = {}
    for path in (path for path in values if path in entries):
        node = errors
        for key in path[:-1]:
            node = node.setdefault(str(key), {})
        node[str(path[-1])] = entries[path]
    return errors


def as_yaml(heading: str, settings: Data, uncertainty: Data) -> str:
    comment = textwrap.wrap(printable(f"{MARK[2:]} {heading}"), WIDTH - 2)
    parts = ["\n".join(f"# {line}" for line in comment)]
    parts += ["\n".join(_lines(key, item, "")) for key, item in settings.items()]
    parts.append("\n".join([_ERRORS_EXPLAINED, *_lines("uncertainty", uncertainty, "")]))
    return "\n\n".join(parts) + "\n"


def _rounded(value: float, is_probability: bool) -> str | float:
    """To four figures; for a probability, also of what it falls short of 100% by."""
    if is_probability:
        decimals = 2 - math.floor(math.log10(max(1e-7, min(value, 1 - value, 0.01) * 100)))
        return f"{value * 100:.{decimals}f}".rstrip("0").rstrip(".") + "%"
    rounded = float(f"{value:.4g}")
    return int(rounded) if rounded.is_integer() else rounded


def _values(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Value]]:
    if isinstance(node, Value):
        yield path, node
    elif isinstance(node, dict):
        for key, item in node.items():
            yield from _values(item, (*path, key))


def _lines(key: str, node: Any, indent: str) -> Iterator[str]:
    start = f"{indent}{as_flow(key)}:"
    items = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    is_flat = not any(isinstance(item, dict) for item in items)
    values = {str(path[-1]): value for path, value in _values(node, (key,))} if is_flat else {}
    line = f"{start} {as_flow(plain_settings(node))}" if is_flat else ""
    is_one_sample = "mean" in values or len(values) < 2
    if not items or (is_flat and is_one_sample and len(line) <= WIDTH):
        yield line + (f"  # {_basis(values)}" if values else "")
    elif isinstance(node, dict):
        yield start
        for name, item in node.items():
            yield from _lines(name, item, indent + "  ")
    else:
        yield start
        yield from (f"{indent}  - {as_flow(item)}" for item in node)


def _basis(values: dict[str, Value]) -> str:
    first = next(iter(values.values()))
    if not first.size:
        return "assumed"
    assumed = [name for name, value in values.items() if not value.size]
    basis = f"measured{' on its own tasks only' if first.range else ''}, n={first.size:,}"
    return basis + (f"; assumed: {', '.join(assumed)}" if assumed else "")
