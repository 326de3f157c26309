"""The people who approve calls and take tasks over."""

from mypy_extensions import i64

from simlab.plan.fakes import Person
from simlab.world import chance
from simlab.world.operations import Decision, Reply
from simlab.world.scene import Scene


def ask_approval(scene: Scene, person: Person, reply: Reply) -> Decision:
    decision = Decision(scene.now, scene.plan.tools[reply.tool])
    _ask(person, decision, scene.attempt_key, scene.request_counter)
    drawn = chance.uniform(scene.attempt_key, chance.APPROVAL, reply.signature)
    decision.approved = drawn < person.approval_rate
    return decision


def hand_off(scene: Scene, person: Person) -> Decision:
    decision = Decision(scene.now, None)
    _ask(person, decision, scene.commons.run_key, 0)
    return decision


def _ask(person: Person, decision: Decision, key: i64, counter: i64) -> None:
    decision.wake_at += chance.draw(person.delay, key, chance.PERSON_DELAY, counter)
    decision.pool = person.pool
    decision.cost = chance.draw(person.cost, key, chance.PERSON_COST, counter)
