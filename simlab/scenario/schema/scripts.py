"""Scripts: exact lists of what a model, tool or check does."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from simlab.scenario.errors import SettingError, unknown
from simlab.scenario.schema.fault_kinds import KINDS, Site
from simlab.scenario.schema.faults import EffectSpec
from simlab.scenario.schema.values import PositiveCount, Text, TokenCount, choice


class CueSpec(EffectSpec):
    site: ClassVar[Site]
    short_names: ClassVar[dict[str, str]] = {}

    times: Annotated[PositiveCount, Field(le=10_000)] = 1
    """Repeats this line."""

    def kind_named(self, key: str, word: str, plain_words: list[str]) -> str | None:
        """The fault kind that `word` names, or None for one of `plain_words`."""
        name = word.lower().replace("-", "_")
        name = self.short_names.get(name, name)
        kinds = [kind for kind, about in KINDS.items() if about.site is self.site]
        if name not in kinds and name not in plain_words:
            raise SettingError(
                (key,), unknown(key, word, [*plain_words, *self.short_names, *kinds])
            )
        return name if name in kinds else None

    @property
    def kind(self) -> str | None:
        raise NotImplementedError

    @model_validator(mode="after")
    def _fits_its_kind(self) -> CueSpec:
        always = {"delay"} if self.site is Site.VERIFIER else {"delay", "tokens"}
        own = set(KINDS[self.kind].defaults) if self.kind else set()
        self.refuse_other_settings(self.kind or "this line", always | own)
        return self


class TurnSpec(CueSpec):
    site = Site.MODEL

    tool: Text | None = None
    """Call this tool."""
    args: Any = None
    """Its arguments. Equal arguments make a repeated call; none ask for the next missing result."""
    if_missing: bool = False
    """For your own agent: skip this turn if the request has a result for these `args` already."""
    answer: Annotated[Literal["right", "wrong"], choice("right", "wrong")] | None = None
    """Answer."""
    error: Text | None = None
    """Fail with a provider or model fault kind."""
    reasoning_tokens: TokenCount | None = None
    """Reasoning tokens of this turn."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"answer" if data.lower() in ("right", "wrong") else "error": data}
        return data

    @property
    def kind(self) -> str | None:
        return None if self.error is None else self.kind_named("error", self.error, [])

    @model_validator(mode="after")
    def _does_one_thing(self) -> TurnSpec:
        if sum(given is not None for given in (self.tool, self.answer, self.error)) != 1:
            raise SettingError((), "a turn needs exactly one of `tool`, `answer` and `error`")
        if self.args is not None and self.tool is None:
            raise SettingError(("args",), "only a `tool` turn has arguments")
        if self.if_missing and self.args is None:
            raise SettingError(("if_missing",), "needs `args`, by which the earlier call is known")
        return self


class ResultSpec(CueSpec):
    site = Site.TOOL
    short_names: ClassVar[dict[str, str]] = {
        "timeout": "tool_timeout",
        "error": "tool_error",
        "hang": "tool_hang",
        "empty": "empty_result",
        "wrong": "wrong_result",
    }

    result: Text = "ok"
    """`ok`, `timeout`, `error`, `hang`, `empty`, `wrong`, or any tool fault kind."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"result": data} if isinstance(data, str) else data

    @property
    def kind(self) -> str | None:
        return self.kind_named("result", self.result, ["ok"])


class VerdictSpec(CueSpec):
    site = Site.VERIFIER
    short_names: ClassVar[dict[str, str]] = {
        "timeout": "verifier_timeout",
        "unreadable": "unreadable_verdict",
        "missing": "missing_check",
    }

    verdict: Text
    """`pass`, `fail`, `timeout`, `unreadable` or `missing`."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"verdict": data} if isinstance(data, str) else data

    @property
    def kind(self) -> str | None:
        return self.kind_named("verdict", self.verdict, ["pass", "fail"])
