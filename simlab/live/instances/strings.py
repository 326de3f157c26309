"""Strings that fit a schema's format, pattern and lengths."""

import importlib
import math
import re
import string
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from simlab.live.instances.digits import Digits
from simlab.live.instances.schemas import NoInstanceError, Schema, suggestions_of

LENGTH_MAX = 100_000

ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-" + " "


def _day(variant: int) -> str:
    return (date(2025, 1, 1) + timedelta(days=variant % 1_000_000)).isoformat()


def _uuid(version: int) -> Callable[[int], str]:
    return lambda n: f"00000000-0000-{version}000-8000-{n % 16**12:012x}"


FORMATS: dict[str, Callable[[int], str]] = {
    "date": _day,
    "date-time": lambda n: f"{_day(n)}T12:00:00Z",
    "time": lambda n: f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}Z",
    "duration": lambda n: f"PT{n + 1}S",
    "hostname": lambda n: f"host{n}.example.com",
    "ipv4": lambda n: f"192.0.2.{n % 256}",
    "ipv6": lambda n: f"2001:db8::{n % 65536:x}",
    "ipvanyaddress": lambda n: f"192.0.2.{n % 256}",
    "json-pointer": lambda n: f"/item{n}",
    "uuid": _uuid(4),
    **{f"uuid{version}": _uuid(version) for version in range(1, 9)},
    **dict.fromkeys(("email", "idn-email"), lambda n: f"user{n}@example.com"),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference"), lambda n: f"https://example.com/{n}"),
}


def string_for(schema: Schema, variant: int) -> str:
    suggested = [
        each for each in suggestions_of(schema) if type(each) is str and fits(schema, each)
    ]
    if suggested and variant < len(distinct := list(dict.fromkeys(suggested))):
        return distinct[variant]
    least, most = schema.get("minLength", 0), schema.get("maxLength", LENGTH_MAX)
    if least > min(most, LENGTH_MAX):
        raise NoInstanceError
    if formatted := FORMATS.get(schema.get("format", "")):
        text = formatted(variant)
        if fits(schema, text):
            return text
    if "pattern" in schema:
        for repeats in (4, 1, 0, *range(2, 12), least, least - 1, least - 2, least // 2):
            matching = _matching(schema["pattern"], variant, repeats)
            if matching is not None and fits(schema, matching):
                return matching
    text = f"example{variant}"
    if len(text) > most:
        text = "".join(ALPHABET[variant // 62**place % 62] for place in range(most))
    return text.ljust(least, "x")


def fits(schema: Schema, text: str) -> bool:
    if not schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", math.inf):
        return False
    parsed = _parse_pattern(schema["pattern"]) if "pattern" in schema else None
    return parsed is None or parsed[0].search(text) is not None


@lru_cache(maxsize=256)
def _parse_pattern(pattern: str) -> tuple[re.Pattern[str], Any] | None:
    """The standard library has no public parser for regular expressions."""
    for unicode_class, stand_in in ((r"\p{L}", r"\w"), (r"\p{N}", r"\d")):
        pattern = pattern.replace(unicode_class, stand_in)
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    try:
        return re.compile(pattern), importlib.import_module("re._parser").parse(pattern)
    except re.error:
        return None


CATEGORIES = {"DIGIT": string.digits, "WORD": ALPHABET[:63], "SPACE": " "}


@lru_cache(maxsize=256)
def _class_members(entries: tuple[Any, ...]) -> str:
    members = ""
    for operation, argument in entries:
        if operation.name == "LITERAL":
            members += chr(argument)
        elif operation.name == "RANGE":
            members += "".join(map(chr, range(argument[0], argument[1] + 1)[:128]))
        elif operation.name == "CATEGORY":
            listed = CATEGORIES.get(argument.name.rpartition("_")[2], "")
            members += _other_than(listed) if "_NOT_" in argument.name else listed
    return _other_than(members) if entries[0][0].name == "NEGATE" else members


def _other_than(excluded: str) -> str:
    return "".join(character for character in ALPHABET if character not in excluded) or "#"


def _matching(pattern: str, variant: int, repeats: int) -> str | None:
    """A likely match, with each repetition taken as near to `repeats` times as it allows."""
    parsed = _parse_pattern(pattern)
    if parsed is None:
        return None
    digits = Digits(variant)
    groups: dict[int, str] = {}

    def write(nodes: Any) -> str:
        text = ""
        for operation, argument in nodes:
            digits.values += 1
            if digits.values > LENGTH_MAX:
                raise NoInstanceError
            match operation.name:
                case "LITERAL":
                    text += chr(argument)
                case "IN" | "ANY" | "NOT_LITERAL":
                    if operation.name == "IN":
                        members = _class_members(tuple(argument))
                    else:
                        members = _other_than(" " + chr(argument or 0))
                    text += members[digits.pick(len(members))]
                case "BRANCH":
                    text += write(argument[1][digits.pick(len(argument[1]))])
                case "SUBPATTERN":
                    groups[argument[0]] = write(argument[3])
                    text += groups[argument[0]]
                case "GROUPREF":
                    text += groups.get(argument, "")
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    least, most, body = argument
                    times = min(max(least, repeats), most, LENGTH_MAX)
                    text += "".join(write(body) for _ in range(times))
        return text

    return write(parsed[1])
