"""The one place where a fault is decided."""

from mypy_extensions import i64

from simlab.plan.faults import Cause, Effect, Fault, Occasion, Scope
from simlab.world import chance
from simlab.world.scene import Scene


def strike(
    scene: Scene, faults: list[Fault], target: str, key: i64, counter: i64, identity: i64 = -1
) -> list[Effect] | None:
    """The effects that hit the call which `key` and `counter` address, in the listed order.

    A check also passes the answer's `identity`, since a blind spot stays where it is.
    """
    effects: list[Effect] | None = None
    for fault in faults:
        if identity >= 0 and fault.effect.cause is Cause.FALSE_ACCEPT:
            effect = _effect(scene, fault, target, identity, 0)
        else:
            effect = _effect(scene, fault, target, key, counter)
        if effect is not None:
            if effects is None:
                effects = []
            effects.append(effect)
    return effects


def _effect(scene: Scene, fault: Fault, target: str, key: i64, counter: i64) -> Effect | None:
    if fault.task_class >= 0 and fault.task_class != scene.task.task_class.index:
        return None
    call = 0
    if fault.calls is not None or fault.decide is not None:
        call = scene.commons.count(fault.effect.fault)
        if fault.calls is not None and call not in fault.calls:
            return None
    now = scene.commons.arrived + scene.now
    if now < fault.from_s or now >= fault.until_s:
        return None
    if _coin(scene, fault, key, counter) >= fault.rate:
        return None
    if fault.decide is None:
        return fault.effect
    own = chance.uniform(chance.derive(key, chance.NAMED, fault.key), chance.OWN_FAULT, counter)
    class_name = scene.task.task_class.name
    return fault.decide(Occasion(target, call, scene.now, scene.attempt + 1, class_name, own))


def _coin(scene: Scene, fault: Fault, key: i64, counter: i64) -> float:
    if fault.burst_s > 0.0:
        # Time is cut into stretches, at a random phase, and each stretch gets one flip.
        key = chance.derive(scene.commons.outage_key, chance.NAMED, fault.key)
        now = scene.commons.arrived + scene.now
        phase = chance.uniform(key, chance.BURST_PHASE, 0)
        return chance.uniform(key, chance.FAULT, int(now / fault.burst_s + phase))
    if fault.per is not Scope.CALL:
        key = scene.commons.run_key if fault.per is Scope.RUN else scene.task.key
        counter = 0
    return chance.uniform(chance.derive(key, chance.NAMED, fault.key), chance.FAULT, counter)


def with_cue(struck: list[Effect] | None, scripted: Effect | None) -> list[Effect] | None:
    """A script's effect goes before those of faults."""
    if scripted is None:
        return struck
    return [scripted] if struck is None else [scripted, *struck]
