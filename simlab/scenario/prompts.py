"""Classify a prompt by its words, with no model. No accuracy is claimed for the bundled rules."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from simlab.plan.workload import COMPLEXITIES
from simlab.scenario.document import Data, Document, Origin, merge, plain
from simlab.scenario.errors import SettingError
from simlab.scenario.schema.prompt_rules import PromptRulesSpec
from simlab.scenario.schema.root import validated
from simlab.scenario.yaml_reader import read_document

Rules = Mapping[str, Any] | str | os.PathLike[str] | None
_MOST_LENGTH_POINTS = 2


@dataclass(frozen=True)
class Classification:
    complexity: str
    """`TRIVIAL`, `SIMPLE`, `MEDIUM` or `COMPLEX`."""
    risk: str
    """`high` if it touches a sensitive topic, otherwise `low`."""
    topics: tuple[str, ...]
    score: float
    signals: tuple[str, ...]
    """The rules that made the score."""


def _words(text: str) -> str:
    """`auth_service.py` and `checkPassword` hold words too."""
    return " ".join(
        re.findall(r"[^\W_]+\*?", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    ).lower()


def _pattern(words: list[str]) -> re.Pattern[str]:
    phrases = (re.escape(_words(word)).replace(r"\*", r"\w*") for word in words if _words(word))
    return re.compile(rf"\b(?:{'|'.join(phrases) or '(?!)'})\b")


class Classifier:
    def __init__(self, rules: PromptRulesSpec) -> None:
        self.topics = {name: _pattern(words) for name, words in rules.topics.items()}
        self._rules = rules
        self._signals = {name: _pattern(each.words) for name, each in rules.signals.items()}

    def __call__(self, prompt: str) -> Classification:
        rules, text = self._rules, _words(prompt)
        signals = tuple(name for name, pattern in self._signals.items() if pattern.search(text))
        topics = tuple(name for name, pattern in self.topics.items() if pattern.search(text))
        score = (rules.start or 0) + sum(rules.signals[name].points for name in signals)
        score += min(_MOST_LENGTH_POINTS, (text.count(" ") + 1) // (rules.words_per_point or 1))
        steps = (rules.simple_from, rules.medium_from, rules.complex_from)
        complexity = COMPLEXITIES[sum(score >= (step or 0) for step in steps)]
        return Classification(
            complexity.upper(), "high" if topics else "low", topics, score, signals
        )


@cache
def _bundled() -> Data:
    return read_document(Path(__file__).with_name("prompt_rules.yaml")).data


@lru_cache(maxsize=32)
def _classifier(changes: str) -> Classifier:
    return Classifier(validated(PromptRulesSpec, merge(_bundled(), json.loads(changes))))


def classifier_for(changes: object) -> Classifier:
    """Raises SettingError."""
    return _classifier(json.dumps(changes or {}))


def classify(prompt: str, rules: Rules = None) -> Classification:
    """`rules` is a YAML file or a mapping, merged over the bundled rules."""
    document = Document({}, {(): Origin("rules")})
    try:
        if isinstance(rules, str | os.PathLike):
            document = read_document(Path(rules))
        return classifier_for(document.data or plain(rules))(prompt)
    except SettingError as problem:
        raise document.error(problem) from None
