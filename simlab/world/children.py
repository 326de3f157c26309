"""Which children a task needs, and what their answers are worth to it."""

from typing import cast, final

from simlab.plan.faults import Effect
from simlab.plan.workload import Needs, Spawn
from simlab.world import chance
from simlab.world.conversation import Conversation
from simlab.world.operations import ModelCall, Reply
from simlab.world.scene import Scene


@final
class Assignment:
    def __init__(self, spawn: Spawn, ordinal: int, number: int) -> None:
        self.spawn = spawn
        self.ordinal = ordinal  # Within its spawn.
        self.number = number  # Among all the parent's children.


def flaw_of(reply: Reply) -> Effect | None:
    answer = cast(ModelCall, reply).answer
    assert answer is not None
    return answer.flaw


def assignments_for(scene: Scene, conversation: Conversation) -> list[Assignment]:
    """Those with no report in the conversation."""
    task, reports = scene.task, conversation.children or {}
    every: list[Assignment] = []
    for spawn in task.spawns:
        key = chance.derive(task.key, chance.NAMED, spawn.key)
        count = chance.round_fairly(
            chance.draw(spawn.count, key, chance.CHILD, 0), key, chance.ROUNDING
        )
        first = len(every)
        every += [
            Assignment(spawn, ordinal, first + ordinal) for ordinal in range(min(count, 10_000))
        ]
    return [each for each in every if each.number not in reports]


def is_noticed(scene: Scene, spawn: Spawn, reply: Reply, counter: int) -> bool:
    """Whether the parent sees that a child's answer is wrong."""
    wrong = flaw_of(reply) is not None
    return wrong and chance.uniform(scene.attempt_key, chance.NOTICE, counter) < spawn.notices


def to_redo(scene: Scene, conversation: Conversation) -> list[int]:
    """Findings give the parent another chance to notice each wrong child."""
    return [
        number
        for number, (spawn, reply) in (conversation.children or {}).items()
        if reply is None or is_noticed(scene, spawn, reply, number)
    ]


def weigh(conversation: Conversation) -> tuple[Effect | None, float]:
    """The flaw that the parent inherits, if any, and how much right advice eases its task."""
    groups: dict[int, tuple[Spawn, list[Reply | None]]] = {}
    for spawn, reply in (conversation.children or {}).values():
        groups.setdefault(spawn.key, (spawn, []))[1].append(reply)
    eased = 0.0
    for spawn, replies in groups.values():
        flaws = [flaw_of(reply) for reply in replies if reply is not None]
        wrong = [flaw for flaw in flaws if flaw is not None]
        right = len(flaws) - len(wrong)
        eased += (spawn.helps * right - spawn.hurts * (len(replies) - right)) / len(replies)
        if wrong and (spawn.needs is Needs.ALL or (spawn.needs is Needs.ANY and right == 0)):
            return wrong[0], 0.0
    return None, eased
