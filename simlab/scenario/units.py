"""Numbers as people type them: `1e6`, `400k`, `5%`, `$0.40`, `1m30s`."""

import math
import re
from decimal import Decimal

from simlab.scenario.errors import ScenarioError, show

LARGEST = 1e12

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+", re.ASCII)
_DURATION_PART = re.compile(r"([\d.,_]+(?:e[+-]?\d+)?) ?([a-z]+) ?", re.ASCII)
_MULTIPLES = {"k": 1_000, "m": 1_000_000}
_SECONDS = {
    name: Decimal(seconds)
    for names, seconds in [
        ("ms msec millisecond milliseconds", "0.001"),
        ("s sec secs second seconds", "1"),
        ("m min mins minute minutes", "60"),
        ("h hr hrs hour hours", "3600"),
        ("d day days", "86400"),
    ]
    for name in names.split()
}
_PERIODS_A_MONTH = {"hour": 730.5, "day": 30.4375, "week": 30.4375 / 7, "month": 1, "year": 1 / 12}
_NO_LIMIT = {"none", "never", "off", "unlimited", "inf", ".inf"}


def _text(value: object, expected: str) -> str:
    if value is None:
        raise ValueError(f"has no value; write {expected}")
    if isinstance(value, bool) or not isinstance(value, int | float | str) or len(str(value)) > 60:
        raise ValueError(f"expected {expected}, not {show(value)}")
    return " ".join(str(value).lower().replace("\u2212", "-").split())


def _decimal(text: str, typed: object, expected: str, *, grouping: bool = True) -> Decimal:
    text = text.strip().replace("_", "")
    if grouping and _GROUPED.fullmatch(text):
        text = re.sub("[,' ]", "", text)
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text):
        raise ValueError(f"expected {expected}, not {show(typed)}")
    return Decimal(text)


def _amount(number: Decimal, typed: object) -> float:
    if number < 0:
        raise ValueError(f"{show(typed)} is negative")
    if number > LARGEST:
        raise ValueError(f"{show(typed)} is too large; the limit is {LARGEST:g}")
    return abs(float(number))


def _multiplied(text: str, typed: object, expected: str) -> float:
    multiple = _MULTIPLES.get(text[-1:], 1)
    return _amount(_decimal(text[:-1] if multiple > 1 else text, typed, expected) * multiple, typed)


def means_no_limit(value: object) -> bool:
    return value is None or value == math.inf or str(value).strip().lower() in _NO_LIMIT


def number(value: object) -> float:
    """A small number of either sign, in which a comma can only be a decimal mark."""
    expected = "a number"
    parsed = _decimal(_text(value, expected), value, expected, grouping=False)
    return math.copysign(_amount(abs(parsed), value), parsed)


def factor(value: object) -> float:
    expected = "a factor such as `1.5` or `50%`"
    text = _text(value, expected).removesuffix("x")
    parsed = _decimal(text.removesuffix("%"), value, expected, grouping=False)
    return _amount(parsed / 100 if text.endswith("%") else parsed, value)


def count(value: object) -> float:
    expected = "a number such as `1500` or `400k`"
    text = _text(value, expected)
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        whole = text.replace(".", "")
        raise ValueError(f"{show(value)} is ambiguous; write `{whole}` or `{float(text):g}`")
    return _multiplied(text, value, expected)


def whole_count(value: object) -> float:
    parsed = count(value)
    if not parsed.is_integer():
        raise ValueError(f"expected a whole number, not {show(value)}")
    return parsed


def probability(value: object) -> float:
    expected = "a probability such as `0.05` or `5%`"
    text = _text(value, expected)
    parsed = _decimal(text.removesuffix("%"), value, expected, grouping=False)
    share = parsed / 100 if text.endswith("%") else parsed
    if share > 1 and parsed <= 100:
        raise ValueError(f"{show(value)} is over 1; did you mean `{text}%`?")
    if not 0 <= share <= 1:
        raise ValueError(f"{show(value)} is not between 0 and 100%")
    return abs(float(share))


def read_share(name: str, value: float | str) -> float:
    """Of an argument, rather than a setting."""
    try:
        return probability(value)
    except ValueError as error:
        raise ScenarioError(f"{name}: {error}") from None


def money(value: object) -> float:
    expected = "US dollars such as `0.40` or `$0.40`"
    text = _text(value, expected).removeprefix("usd").removesuffix("usd").strip()
    return _multiplied(text.removeprefix("$").removesuffix("$").strip(), value, expected)


def duration(value: object) -> float:
    """In seconds."""
    expected = "a duration such as `250ms`, `60s`, `15m` or `1h`"
    text = _text(value, expected)
    if text.startswith("-"):
        raise ValueError(f"{show(value)} is negative")
    parts = _DURATION_PART.findall(text)
    if not parts or _DURATION_PART.sub("", text):
        return _amount(_decimal(text, value, expected), value)
    if any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"expected {expected}, not {show(value)}")
    seconds = (_decimal(amount, value, expected) * _SECONDS[unit] for amount, unit in parts)
    return _amount(sum(seconds, Decimal(0)), value)


def monthly_volume(value: object) -> float:
    expected = "tasks a month such as `50k`, or a rate such as `2000/day`"
    amount, *period = re.split(r"/| per | an? ", _text(value, expected), maxsplit=1)
    name = period[0].strip() if period else "month"
    if name not in _PERIODS_A_MONTH:
        raise ValueError(f"expected {expected}, not {show(value)}")
    return _multiplied(amount.strip(), value, expected) * _PERIODS_A_MONTH[name]


def per_second(value: object) -> float:
    expected = "a rate such as `2/s` or `30/min`"
    amount, *period = re.split(r"/| per | an? ", _text(value, expected), maxsplit=1)
    if not period or period[0].strip() not in _SECONDS:
        raise ValueError(f"expected {expected}, not {show(value)}")
    return _multiplied(amount.strip(), value, expected) / float(_SECONDS[period[0].strip()])
