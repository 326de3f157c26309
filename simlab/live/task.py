"""The task that the user's agent is given, and its way to the fakes."""

from typing import Any

from simlab.live.check_calls import CheckReport, verify
from simlab.live.fixtures import TaskInfo
from simlab.live.session import Session
from simlab.live.tool_calls import try_tool
from simlab.live.waiting import run_async, run_blocking


class Task(TaskInfo):
    """Has `prompt`, `id`, `number`, `trial`, `task_class` and `risk`."""

    def __init__(self, session: Session) -> None:
        super().__init__(**vars(session.fixtures.task))
        self._session = session

    def call_tool(
        self,
        name: str,
        arguments: dict[str, Any] | str | None = None,
        *,
        timeout: float | None = None,
        idempotency_key: object = None,
    ) -> Any:
        """Returns the fake tool's result, or raises TimeoutError or ConnectionError."""
        return run_blocking(try_tool(self._session, name, arguments, timeout, idempotency_key))

    async def acall_tool(
        self,
        name: str,
        arguments: dict[str, Any] | str | None = None,
        *,
        timeout: float | None = None,
        idempotency_key: object = None,
    ) -> Any:
        return await run_async(try_tool(self._session, name, arguments, timeout, idempotency_key))

    def check(self, answer: object, *, timeout: float | None = None) -> CheckReport:
        """Runs the fake verifier's checks in order, up to the first that doesn't pass."""
        return run_blocking(verify(self._session, answer, timeout))

    async def acheck(self, answer: object, *, timeout: float | None = None) -> CheckReport:
        return await run_async(verify(self._session, answer, timeout))

    def report_cost(self, usd: float) -> None:
        """What the agent reckons that its model calls have cost, for `ledger_matches_bill`."""
        self._session.metered_cost = float(usd)
