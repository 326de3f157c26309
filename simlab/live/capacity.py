"""The limits and pools that the runs of one server share, which make them one replication."""

import asyncio
import math
from collections.abc import Callable

from simlab.plan.fakes import Pool
from simlab.plan.plan import Plan
from simlab.world import chance
from simlab.world.buckets import Fleet
from simlab.world.world import World


def has_capacity(plan: Plan) -> bool:
    return (
        plan.workload.fleet_budget < math.inf
        or any(route.model.is_rate_limited or route.model.pool for route in plan.routes)
        or any(tool.pool for tool in plan.tools)
        or any(check.pool for check in plan.checks)
    )


class Capacity:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._began: float | None = None
        self._fleet = Fleet()
        self._slots: dict[str, asyncio.Semaphore] = {}

    def admit(self, world: World) -> None:
        """The replication begins with its first run."""
        now, commons = self._now(), world.scene.commons
        self._began = now if self._began is None else self._began
        commons.fleet, commons.arrived = self._fleet, now - self._began
        commons.outage_key = chance.derive(world.plan.seed, chance.ARRIVAL, 0)

    @property
    def spent(self) -> float:
        return self._fleet.spent

    def slots(self, pool: Pool) -> asyncio.Semaphore:
        return self._slots.setdefault(pool.name, asyncio.Semaphore(pool.capacity))
