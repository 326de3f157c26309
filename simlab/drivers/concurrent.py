"""Runs and their branches on one SimPy clock, sharing pools and limits."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any

import simpy
from simpy.resources.resource import Request

from simlab.drivers.episode import conclude, hand_off_failure, root_loop, served
from simlab.plan.fakes import Pool
from simlab.plan.workload import Arrivals
from simlab.world import chance
from simlab.world.buckets import Fleet
from simlab.world.operations import Operation, Stop, Wait
from simlab.world.world import World

Events = Generator[simpy.Event, Any]
Steps = Generator[Operation]


class _Shared:
    def __init__(self) -> None:
        self.env = simpy.Environment()
        self.fleet = Fleet()
        self.pools: dict[str, simpy.Resource] = {}


class _Run:
    """The stage of one run. Its operations are timed from its arrival."""

    def __init__(self, shared: _Shared, world: World) -> None:
        self._shared = shared
        self._env = shared.env
        self._arrived = float(shared.env.now)
        self._branches: list[simpy.Process] = []
        commons = world.scene.commons
        commons.stage, commons.fleet, commons.arrived = self, shared.fleet, self._arrived

    def play(self, world: World) -> Events:
        loop = root_loop(world)
        yield from self._wait_through(world, served(world, loop.steps()))
        while self._branches:  # Children that outlive the root are still on its bill.
            branch = self._branches.pop()
            if branch.is_alive:
                yield branch
        conclude(world, loop)
        yield from self._wait_through(world, hand_off_failure(world))
        world.scene.commons.stage = None

    def start(self, world: World, steps: Steps, when_done: Callable[[], None]) -> simpy.Process:
        self._branches.append(self._env.process(self._branch(world, steps, when_done)))
        return self._branches[-1]

    def signal(self) -> simpy.Event:
        return self._env.event()

    def _branch(self, world: World, steps: Steps, when_done: Callable[[], None]) -> Events:
        yield from self._wait_through(world, served(world, steps))
        when_done()

    def _now(self, earliest: float) -> float:
        return max(earliest, self._env.now - self._arrived)

    def _timeout(self, wake_at: float) -> simpy.Event:
        delay = self._arrived + wake_at - self._env.now
        return simpy.Timeout(self._env, delay if delay > 0.0 else 0.0)

    def _wait_through(self, world: World, operations: Steps) -> Events:
        for operation in operations:
            try:
                if operation.pool is not None:
                    yield from self._hold(world, operation, operation.pool)
                elif isinstance(operation, Wait):
                    yield from self._await(operation, operation.signal)
                else:
                    yield self._timeout(operation.wake_at)
            except simpy.Interrupt:
                operation.give_up_at(self._now(operation.started))

    def _hold(self, world: World, operation: Operation, pool: Pool) -> Events:
        if world.stop is Stop.NONE:  # The horizon ends a run, not its handoff.
            operation.give_up_at(world.plan.horizon_s)
        request = self._request(pool)
        try:
            yield from self._queue(world, operation, request)
            yield self._timeout(operation.wake_at)
        except simpy.Interrupt:
            if not request.triggered:
                world.never_started(operation, self._now(operation.started))
            raise
        finally:
            if request.triggered:
                request.resource.release(request)
            else:
                request.cancel()

    def _await(self, wait: Wait, signal: Any) -> Events:
        yield signal | self._timeout(wait.wake_at)
        if signal.triggered:
            wait.wake_at, wait.cut_short = min(wait.wake_at, self._now(wait.started)), False

    def _request(self, pool: Pool) -> Request:
        pools = self._shared.pools
        if pool.name not in pools:
            pools[pool.name] = simpy.Resource(self._env, pool.capacity)
        return pools[pool.name].request()

    def _queue(self, world: World, operation: Operation, request: Request) -> Events:
        if request.triggered:
            return
        yield (
            request
            if operation.deadline == math.inf
            else request | self._timeout(operation.deadline)
        )
        if request.triggered and self._now(operation.started) < operation.deadline:
            world.start_late(operation, self._now(operation.started))
        else:
            world.never_started(operation, operation.deadline)


def drive_alone(world: World) -> None:
    shared = _Shared()
    shared.env.process(_Run(shared, world).play(world))
    shared.env.run()


def drive_replication(
    arrivals: Arrivals, worlds: Iterator[World], when_done: Callable[[World], None]
) -> None:
    """Worlds are made as their tasks arrive, and let go as they end."""
    shared = _Shared()
    env = shared.env

    def run(world: World) -> Events:
        commons = world.scene.commons
        commons.outage_key = chance.derive(
            world.plan.seed, chance.ARRIVAL, world.scene.task.number // arrivals.tasks
        )
        yield from _Run(shared, world).play(world)
        when_done(world)

    def worker() -> Events:
        for world in worlds:
            yield from run(world)

    def source() -> Events:
        for position, world in enumerate(worlds):
            if arrivals.times:
                yield env.timeout(max(0.0, arrivals.times[position] - env.now))
            elif position > 0:
                gap = -math.log(chance.uniform(world.scene.task.key, chance.ARRIVAL, 0))
                yield env.timeout(gap / arrivals.per_second)
            env.process(run(world))

    for _ in range(min(arrivals.workers, arrivals.tasks) or 1):
        env.process(worker() if arrivals.workers else source())
    env.run()
