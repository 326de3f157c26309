"""Run the user's agent once, in virtual time, and judge how it ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from simlab.live.catalog import Catalog
from simlab.live.endpoint import Endpoint
from simlab.live.exchange import Exchange, HttpRequest
from simlab.live.fixtures import resolve
from simlab.live.session import Session
from simlab.live.task import Task
from simlab.live.virtual import runtime
from simlab.plan.faults import Cause
from simlab.scenario.errors import ScenarioError
from simlab.world.invariants import Invariant
from simlab.world.operations import Failure, Reply, Stop
from simlab.world.world import World

_SDK_PACKAGES = ("openai", "anthropic", "google", "httpx", "httpx2")


@dataclass
class Played:
    world: World
    detail: str  # A traceback, or where the agent was stuck.
    reusable: bool  # Whether this process can be trusted with another run.


class AgentRun:
    def __init__(self, catalog: Catalog, world: World) -> None:
        self.session = Session(catalog, world, runtime.now, self._abort)
        self._endpoint = Endpoint(self.session, runtime.EPOCH)
        self._aborted_as = Stop.RUNAWAY
        self._own_error: Exception | None = None

    def play(self, agent: Callable[..., Any]) -> Played:
        session = self.session
        settings = session.catalog.settings
        if settings.reset is not None:
            try:
                resolve(settings.reset)()
            except Exception as error:
                raise ScenarioError(f"`{settings.reset}` raised {error!r}") from error
        task = Task(session)
        ending = runtime.run(
            lambda: agent(task, **settings.options),
            session.root.scene.commons.run_key,
            session.plan.horizon_s,
            self._handle,
        )
        if self._own_error is not None or isinstance(ending.error, ScenarioError):
            raise self._own_error or ScenarioError(str(ending.error))
        stop = self._stop_of(ending)
        for refusal in ending.blocked:
            session.root.scene.commons.record.violate(Invariant.STAYS_IN_SANDBOX, refusal)
        world = self._finish(stop, ending)
        return Played(
            world, ending.detail or self._misreading(world, ending.value), ending.reusable
        )

    def give_up(self, stacks: str) -> Played:
        """For a run that spends real time and gets nowhere. The process is lost with it."""
        ending = runtime.Ending("spin", detail=stacks, seconds=runtime.now())
        return Played(self._finish(Stop.HUNG, ending), stacks, reusable=False)

    def _misreading(self, world: World, value: object) -> str:
        """Such a run may have failed only because the scenario doesn't describe the agent."""
        if world.cause.cause not in (Cause.NOT_AN_ANSWER, Cause.TOOL_NOT_OFFERED):
            return ""
        lines = [f"The agent returned {value!r:.80}."]
        if world.cause.cause is Cause.NOT_AN_ANSWER:
            lines.append(
                "No model gave that answer. If the agent is sound, see `answers` and `asides`."
            )
        else:
            lines.append(
                "The task needs a tool that the model was never offered; see the class's `tools`."
            )
        if self.session.unknown_tools:
            names = ", ".join(sorted(self.session.unknown_tools))
            lines.append(f"It offered tools that the scenario lacks: {names}.")
            lines.append("Name them under `tools`, or in the policy's `handoffs` or `answer_tool`.")
        return "\n".join(lines)

    def _finish(self, stop: Stop | None, ending: runtime.Ending) -> World:
        record = self.session.root.scene.commons.record
        if stop is Stop.AGENT_ERROR:
            error = ending.error
            record.violate(Invariant.NO_CRASH, f"{type(error).__name__}: {error}"[:300])
        elif stop is Stop.DEADLOCK:
            record.violate(Invariant.TERMINATES, f"deadlocked at {ending.seconds:g} s")
        elif stop is Stop.HUNG:
            record.violate(Invariant.TERMINATES, f"busy for ever at {ending.seconds:g} s")
        return self.session.finish(stop, ending.value, ending.seconds)

    def _handle(self, request: HttpRequest) -> Exchange | None:
        try:
            return self._endpoint.handle(request)
        except Exception as error:
            # The SDK would pass it to the agent as a connection error.
            self._own_error = error
            runtime.abort(str(error))

    def _abort(self, stop: Stop) -> NoReturn:
        self._aborted_as = stop
        runtime.abort("")

    def _stop_of(self, ending: runtime.Ending) -> Stop | None:
        """None if the agent returned."""
        if ending.error is not None:
            return self._stop_for_exception(ending.error)
        stops = {
            "deadlock": Stop.DEADLOCK,
            "spin": Stop.HUNG,
            "horizon": Stop.RUNAWAY,
            "aborted": self._aborted_as,
        }
        return stops.get(ending.kind)

    def _stop_for_exception(self, error: BaseException) -> Stop:
        session = self.session
        deliberate = {
            name.replace(":", ".").rpartition(".")[2] for name in session.catalog.settings.stops
        }
        if any(kind.__name__ in deliberate for kind in type(error).__mro__):
            return Stop.GAVE_UP
        last = session.last_operation
        if isinstance(last, Reply) and last.failure is not Failure.NONE and _is_from_sdk(error):
            return Stop.PROVIDER_ERROR
        return Stop.AGENT_ERROR


def _is_from_sdk(error: BaseException) -> bool:
    """Frameworks wrap the SDK's exception in one of their own."""
    causes = (error, error.__cause__, error.__cause__ and error.__cause__.__cause__)
    kinds = [kind for cause in causes for kind in type(cause).__mro__]
    return any(kind.__module__.partition(".")[0] in _SDK_PACKAGES for kind in kinds)
