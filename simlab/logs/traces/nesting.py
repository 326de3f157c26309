"""Which calls are an agent's own, and which a sub-agent's."""

from dataclasses import dataclass, field

from simlab.logs.traces.record import ModelCall, RecordedRun, ToolCall


@dataclass
class Scope:
    """An agent, or the inside of a tool call."""

    name: str | None = None
    is_tool: bool = False
    calls: list[ModelCall | ToolCall] = field(default_factory=list)
    inner: list[Scope] = field(default_factory=list)

    def open(self, name: str | None, *, is_tool: bool) -> Scope:
        self.inner.append(Scope(name, is_tool))
        return self.inner[-1]

    def as_run(self) -> RecordedRun:
        run = RecordedRun(calls=list(self.calls), role=self.name)
        # With no model call of its own, it only wraps an agent or passes work between agents.
        is_wrapper = not run.model_calls
        for scope in self.inner:
            inner = scope.as_run()
            if is_wrapper and (inner.model_calls or not scope.is_tool):
                run.calls += inner.calls
                run.children += inner.children
                run.role = inner.role or run.role
            elif inner.model_calls:
                run.children.append(inner)
            elif not scope.is_tool:
                run.calls += inner.calls
        return run
