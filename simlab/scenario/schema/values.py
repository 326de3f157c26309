"""The types that settings are written in."""

import math
import re
from collections.abc import Callable
from statistics import NormalDist
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from simlab.plan.quantity import Quantity
from simlab.scenario import units
from simlab.scenario.errors import SettingError, show, unknown
from simlab.scenario.unsure import Unsure

ANY_CLASS = "default"
MAX_SIGMA = 3.0
Z_95 = 1.6448536269514722

Parser = Callable[[Any], float]
T = TypeVar("T")

_SCALAR: dict[str, Any] = {"type": ["number", "string"]}
_BETWEEN = {
    "type": "object",
    "properties": {"between": {"type": "array", "items": _SCALAR, "minItems": 2, "maxItems": 2}},
    "required": ["between"],
    "additionalProperties": False,
}
_NUMBER = {"anyOf": [_SCALAR, _BETWEEN]}
_DISTRIBUTION = {
    "type": "object",
    "properties": dict.fromkeys(["median", "sigma", "p95", "exponential"], _NUMBER)
    | {"samples": {"type": "array", "items": _SCALAR, "minItems": 1}},
    "additionalProperties": False,
}


class Spec(BaseModel):
    """A mapping of settings that refuses keys it doesn't know."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        data = cls.expand({} if data is None else data)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(data, dict):
            example = ", ".join(known[:4])
            raise ValueError(f"expected a mapping with keys such as {example}, not {show(data)}")
        for key in data:
            if key not in known:
                raise SettingError((key,), _unknown_key(key, known))
        return data

    @classmethod
    def expand(cls, data: Any) -> Any:
        """The mapping that a short form stands for."""
        return data


def _unknown_key(key: str, known: list[str]) -> str:
    if key[:1].isdigit():
        return f"unknown key {show(key)}; inside braces, a comma ends a number: write `2000`, `0.5`"
    if ":" in key:
        return f"unknown key {show(key)}; put a space after the colon"
    return unknown("key", key, known)


def _unsure(parse: Parser, *, whole: bool = False) -> Parser:
    def read(value: Any) -> float:
        if not isinstance(value, Unsure):
            return parse(value)
        low, high = parse(value.low), parse(value.high)
        if low > high and value.is_typed:
            raise ValueError(f"the lower end comes first: `[{value.high}, {value.low}]`")
        if whole:
            return low + math.floor(value.position * (high - low + 1))
        return _moved(parse, low + value.position * (high - low), value.error)

    return read


def _moved(parse: Parser, value: float, error: float) -> float:
    """By an error on the probit scale for a probability, else on the log scale."""
    if not error:
        return value
    if parse is units.probability:
        normal = NormalDist()
        return normal.cdf(normal.inv_cdf(value) + error) if 0 < value < 1 else value
    try:
        return parse(f"{value * math.exp(min(error, 30.0)):.12e}")
    except ValueError:  # Beyond the setting's bounds.
        return _moved(parse, value, round(error / 2, 6))


def within(parse: Parser, low: float, high: float = units.LARGEST) -> Parser:
    def read(value: Any) -> float:
        parsed = parse(value)
        if parsed < low:
            raise ValueError(f"{show(value)} is too small; the least is {low:,.15g}")
        if parsed > high:
            raise ValueError(f"{show(value)} is too large; the limit is {high:,.15g}")
        return parsed

    return read


def _or_none(parse: Parser) -> Parser:
    return lambda value: math.inf if units.means_no_limit(value) else parse(value)


def _quantity(parse: Parser) -> Callable[[Any], Quantity]:
    scalar, sigma_of = _unsure(parse), _unsure(within(units.number, 0, MAX_SIGMA))

    def part(read: Parser, mapping: dict[str, Any], key: str) -> float:
        try:
            return read(mapping[key])
        except ValueError as error:
            raise SettingError((key,), str(error)) from None

    def read(value: Any) -> Quantity:
        if isinstance(value, list):
            raise ValueError("for a list of values, write `{samples: [...]}`")
        if not isinstance(value, dict):
            return Quantity(scalar(value))
        forms = "`{median, sigma}`, `{median, p95}` or `{samples: [...]}`"
        for key in value:
            if key not in ("median", "sigma", "p95", "samples", "exponential"):
                hint = _unknown_key(key, ["median", "sigma", "p95", "samples", "between"])
                raise SettingError((key,), hint)
        if value.keys() == {"exponential"}:
            return Quantity(part(scalar, value, "exponential"), is_exponential=True)
        if value.keys() == {"samples"}:
            if not isinstance(value["samples"], list) or not value["samples"]:
                raise SettingError(("samples",), "expected a list of at least one value")
            samples = [scalar(sample) for sample in value["samples"]]
            return Quantity(sorted(samples)[len(samples) // 2], 0.0, samples)
        if value.keys() == {"median", "sigma"}:
            return Quantity(part(scalar, value, "median"), part(sigma_of, value, "sigma"))
        if value.keys() != {"median", "p95"}:
            raise ValueError(f"write a distribution as {forms}")
        median, p95 = part(scalar, value, "median"), part(scalar, value, "p95")
        return Quantity(median, sigma_from_p95(median, p95))

    return read


def sigma_from_p95(median: float, p95: float) -> float:
    if p95 < median:
        raise ValueError(f"p95 ({p95:g}) is below the median ({median:g})")
    if p95 > median * math.exp(Z_95 * MAX_SIGMA):
        raise ValueError(f"p95 can be at most {math.exp(Z_95 * MAX_SIGMA):.0f} times the median")
    return math.log(p95 / median) / Z_95 if median else 0.0


def _typed(kind: str, schema: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema(schema | {"x-unit": kind})


def _whole(low: float, high: float) -> PlainValidator:
    read = _unsure(within(units.whole_count, low, high), whole=True)
    return PlainValidator(lambda value: int(read(value)))


def _name(value: Any) -> str:
    if value is None:
        raise ValueError("has no value")
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"expected text, not {show(value)}")
    return str(value).strip()


def _import_path(value: Any) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", _name(value)):
        raise ValueError(f"expected `module:name`, such as `app.tools:refund`, not {show(value)}")
    return _name(value)


def one_of(options: tuple[str, ...]) -> Callable[[Any], str]:
    """In any letter case, and with hyphens or underscores."""

    def read(value: Any) -> str:
        word = _name(value).lower().replace("-", "_")
        if word not in options:
            raise ValueError(unknown("value", value, options))
        return word

    return read


def choice(*options: str) -> BeforeValidator:
    return BeforeValidator(one_of(options))


def _switch(value: Any) -> Any:
    word = "off" if value is None else str(value).lower()
    return None if word in ("off", "none", "false", "no") else {} if word in _ON else value


_ON = ("on", "true", "yes")
_VARYING = {"anyOf": [_SCALAR, _BETWEEN, _DISTRIBUTION]}
_LIMIT = {"anyOf": [{"type": ["number", "string", "null"]}, _BETWEEN]}
_A_MILLISECOND_UP = within(units.duration, 0.001)
read_probability = _unsure(units.probability)
_TOKENS = within(units.count, 0, 1e9)

Text = Annotated[str, PlainValidator(_name), _typed("text", _SCALAR)]
ImportPath = Annotated[str, PlainValidator(_import_path), _typed("module:name", {"type": "string"})]
Probability = Annotated[float, PlainValidator(read_probability), _typed("probability", _NUMBER)]
Factor = Annotated[
    float, PlainValidator(_unsure(within(units.factor, 0, 1000))), _typed("factor", _NUMBER)
]
Growth = Annotated[
    float, PlainValidator(_unsure(within(units.factor, 0.1, 10))), _typed("factor", _NUMBER)
]
Sigma = Annotated[
    float, PlainValidator(_unsure(within(units.number, 0, MAX_SIGMA))), _typed("number", _NUMBER)
]
Difficulty = Annotated[
    float, PlainValidator(_unsure(within(units.number, -10, 10))), _typed("number", _NUMBER)
]
Amount = Annotated[float, PlainValidator(_unsure(units.count)), _typed("number", _NUMBER)]
Money = Annotated[float, PlainValidator(_unsure(units.money)), _typed("USD", _NUMBER)]
Duration = Annotated[float, PlainValidator(_unsure(units.duration)), _typed("duration", _NUMBER)]
Rate = Annotated[
    float, PlainValidator(_unsure(within(units.per_second, 1e-9))), _typed("rate", _NUMBER)
]
Volume = Annotated[float, PlainValidator(units.monthly_volume), _typed("volume", _SCALAR)]
TokenCount = Annotated[int, _whole(0, 1e9), _typed("count", _NUMBER)]
RetryCount = Annotated[int, _whole(0, 100), _typed("count", _NUMBER)]
PositiveCount = Annotated[int, _whole(1, 1e7), _typed("count", _NUMBER)]
CountLimit = Annotated[
    float,
    PlainValidator(_or_none(_unsure(within(units.whole_count, 1), whole=True))),
    _typed("count or none", _LIMIT),
]
MoneyLimit = Annotated[
    float, PlainValidator(_or_none(_unsure(units.money))), _typed("USD or none", _LIMIT)
]
TimeLimit = Annotated[
    float, PlainValidator(_or_none(_unsure(_A_MILLISECOND_UP))), _typed("duration or none", _LIMIT)
]
TimeOrNever = Annotated[
    float, PlainValidator(_or_none(_unsure(units.duration))), _typed("duration or never", _LIMIT)
]
Tokens = Annotated[Quantity, PlainValidator(_quantity(_TOKENS)), _typed("quantity", _VARYING)]
Calls = Annotated[
    Quantity, PlainValidator(_quantity(within(units.count, 0, 1e5))), _typed("quantity", _VARYING)
]
Speed = Annotated[
    Quantity, PlainValidator(_quantity(within(units.count, 0.001))), _typed("quantity", _VARYING)
]
Latency = Annotated[
    Quantity, PlainValidator(_quantity(units.duration)), _typed("duration quantity", _VARYING)
]
Cost = Annotated[Quantity, PlainValidator(_quantity(units.money)), _typed("USD quantity", _VARYING)]


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


Names = Annotated[
    list[Text],
    BeforeValidator(one_or_many),
    _typed("names", {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}),
]
ByClass = Annotated[
    dict[str, T],
    BeforeValidator(
        lambda value: value if isinstance(value, dict) else {ANY_CLASS: value},
        json_schema_input_type=float | str | dict[str, Any],
    ),
]
Named = Annotated[dict[str, T], BeforeValidator(lambda value: {} if value is None else value)]
Switchable = Annotated[
    T | None, BeforeValidator(_switch, json_schema_input_type=T | bool | str | None)
]
ZERO = Quantity(0.0)


class OrText:
    """Tells editors that a mapping has a short form, which its `expand` accepts."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(schema), {"type": "string"}]}


class OrNumber:
    """Likewise, where the short form is an amount."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(schema), _SCALAR, _BETWEEN]}
