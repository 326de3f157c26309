"""The settings that tie a scenario to the user's own agent."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from simlab.scenario.errors import SettingError
from simlab.scenario.schema.values import ImportPath, Names, Spec, Text, TimeLimit

REMOTE = "remote"


def _fixture(value: Any) -> Any:
    if value == []:
        raise ValueError("a list of choices needs at least one")
    return value


Fixture = Annotated[Any, AfterValidator(_fixture), Field(json_schema_extra={"x-unit": "fixture"})]
"""A value, a list to choose from, or `{function: "module:name"}`."""


class AnswersSpec(Spec):
    right: Fixture = None
    """Text or data. A function is given the task."""
    wrong: Fixture = None
    """Likewise; a function also gets a number that is equal for equal wrong answers."""

    @model_validator(mode="after")
    def _come_together(self) -> AnswersSpec:
        if (self.right is None) != (self.wrong is None):
            raise SettingError((), "give both `right` and `wrong`")
        return self


class BindingSpec(Spec):
    replaces: ImportPath | None = None
    """For your own agent: a function of yours that this fake stands in for."""
    wraps: ImportPath | None = None
    """Or one that still runs, under this fake's latency and faults."""

    @model_validator(mode="after")
    def _binds_one_way(self) -> BindingSpec:
        if self.replaces and self.wraps:
            raise SettingError(("wraps",), "give `replaces` or `wraps`, not both")
        return self


class RaisesSpec(Spec):
    timeout: ImportPath = "builtins:TimeoutError"
    """The exception for a timeout."""
    error: ImportPath = "builtins:ConnectionError"
    """The exception for an error."""


class ToolBindingSpec(BindingSpec):
    arguments: Fixture = None
    """For your own agent: what the model calls it with. A function gets the task and a number."""
    returns: Fixture = None
    """For your own agent: a sound result. A function gets the task and the arguments."""
    raises: RaisesSpec = Field(default_factory=RaisesSpec)
    """For your own agent: how it fails."""


class VerdictsSpec(Spec):
    passed: Any = Field(default=True, alias="pass")
    """For a pass."""
    failed: Any = Field(default=False, alias="fail")
    """For a failure."""
    unknown: Any = None
    """For a check that is missing or unreadable. A timeout raises TimeoutError."""


class CheckBindingSpec(BindingSpec):
    returns: VerdictsSpec = Field(default_factory=VerdictsSpec)
    """For your own agent: what the function that is replaced returns."""


class SandboxSpec(Spec):
    allow_hosts: Names = Field(default_factory=list)
    """Hosts that the agent may really connect to."""
    allow_subprocess: bool = False
    """Let it start processes, which run in real time and outside the sandbox."""


class AgentSpec(Spec):
    agent: Text | None = None
    """Your own `module:function` in place of the reference loop; or `remote`, to be served."""
    options: dict[str, Any] = Field(default_factory=dict, alias="with")
    """Keyword arguments for the agent."""
    stops: Names = Field(default_factory=list)
    """Names of exception classes that are deliberate stops."""
    reset: ImportPath | None = None
    """Called before each run, to clear state."""
    answer_tool: Text | None = None
    """The tool through which the agent takes its answer, such as `final_result`."""
    handoffs: Names = Field(default_factory=list)
    """Tools that pass the task to another of your agents, such as `transfer_to_*`."""
    asides: dict[str, Any] = Field(default_factory=dict)
    """Phrases that mark a request as outside the task, each with the reply to give."""
    sandbox: SandboxSpec = Field(default_factory=SandboxSpec)
    """By default, no socket and no subprocess."""
    wall_timeout: TimeLimit = 20.0
    """Real time without a request, tool call or check, after which a run counts as hung."""

    @model_validator(mode="after")
    def _names_a_function(self) -> AgentSpec:
        if self.agent not in (None, REMOTE) and str(self.agent).count(":") != 1:
            raise SettingError(("agent",), "expected `module:function`, such as `my_agent:solve`")
        return self
