"""`workload.prompt_rules`."""

from pydantic import Field

from simlab.scenario.schema.values import Difficulty, Named, Names, PositiveCount, Spec


class SignalSpec(Spec):
    points: Difficulty = 0.0
    """Added once if any of the words is there."""
    words: Names = Field(default_factory=list)
    """Whole words or phrases; `*` stands for any ending."""


class PromptRulesSpec(Spec):
    """Merged over the bundled rules, which hold the defaults."""

    start: Difficulty | None = None
    """The score of a prompt with no signal."""
    simple_from: Difficulty | None = None
    """A lower score is trivial."""
    medium_from: Difficulty | None = None
    """A lower score is simple."""
    complex_from: Difficulty | None = None
    """A lower score is medium."""
    words_per_point: PositiveCount | None = None
    """Length adds up to two points."""
    signals: Named[SignalSpec] = Field(default_factory=dict)
    """By name."""
    topics: Named[Names] = Field(default_factory=dict)
    """Words that make a prompt sensitive, by topic."""
