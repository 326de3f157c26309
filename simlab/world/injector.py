"""The one place where a fault is decided."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.faults import Cause, Effect, Fault, Occasion, Scope
from simlab.world import chance
from simlab.world.scene import Scene


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Injector:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._calls_seen: dict[int, int] = {}

    def strike(
        self, faults: list[Fault], target: str, key: i64, counter: i64, identity: i64 = -1
    ) -> list[Effect] | None:
        """The effects that hit the call which `key` and `counter` address, in the listed order.

        A check also passes the answer's `identity`, since a blind spot stays where it is.
        """
        effects: list[Effect] | None = None
        for fault in faults:
            if identity >= 0 and fault.effect.cause is Cause.FALSE_ACCEPT:
                effect = self._effect(fault, target, identity, 0)
            else:
                effect = self._effect(fault, target, key, counter)
            if effect is not None:
                if effects is None:
                    effects = []
                effects.append(effect)
        return effects

    def _effect(self, fault: Fault, target: str, key: i64, counter: i64) -> Effect | None:
        scene = self._scene
        if fault.task_class >= 0 and fault.task_class != scene.task.task_class.index:
            return None
        call = 0
        if fault.calls is not None or fault.decide is not None:
            call = self._calls_seen.get(fault.effect.fault, 0) + 1
            self._calls_seen[fault.effect.fault] = call
            if fault.calls is not None and call not in fault.calls:
                return None
        if scene.now < fault.from_s or scene.now >= fault.until_s:
            return None
        if self._coin(fault, key, counter) >= fault.rate:
            return None
        if fault.decide is None:
            return fault.effect
        own = chance.uniform(chance.derive(key, chance.NAMED, fault.key), chance.OWN_FAULT, counter)
        class_name = scene.task.task_class.name
        return fault.decide(Occasion(target, call, scene.now, scene.attempt + 1, class_name, own))

    def _coin(self, fault: Fault, key: i64, counter: i64) -> float:
        scene = self._scene
        if fault.burst_s > 0.0:
            # Time is cut into stretches, at a random phase, and each stretch gets one flip.
            key = chance.derive(scene.run_key, chance.NAMED, fault.key)
            phase = chance.uniform(key, chance.BURST_PHASE, 0)
            return chance.uniform(key, chance.FAULT, int(scene.now / fault.burst_s + phase))
        if fault.per is not Scope.CALL:
            key = scene.run_key if fault.per is Scope.RUN else scene.task.key
            counter = 0
        return chance.uniform(chance.derive(key, chance.NAMED, fault.key), chance.FAULT, counter)


def with_cue(struck: list[Effect] | None, scripted: Effect | None) -> list[Effect] | None:
    """A script's effect goes before those of faults."""
    if scripted is None:
        return struck
    return [scripted] if struck is None else [scripted, *struck]
