"""Agreement among answers, votes, and what a deliberator makes of them."""

import math
from typing import Final, cast

from mypy_extensions import i64

from simlab.world import chance
from simlab.world.ledger import Tallies
from simlab.world.operations import Answer, ModelCall, Reply
from simlab.world.scene import Scene

_MOST_MISTAKES: Final = 1000


def by_frequency(replies: list[Reply]) -> list[Reply]:
    """The most frequent answer's replies first. Ties keep their order, so shuffle beforehand."""
    groups: dict[int, list[Reply]] = {}
    for reply in replies:
        groups.setdefault(reply.fingerprint, []).append(reply)
    return [reply for group in sorted(groups.values(), key=len, reverse=True) for reply in group]


def clustered_identity(scene: Scene, answer_key: i64) -> i64:
    """Each task has its own popular mistakes, such that two wrong answers agree at `clustering`.

    Their shares are those of a Dirichlet process, by stick-breaking.
    """
    task_key, concentration = scene.task.key, 1.0 / scene.clustering - 1.0
    for mistake in range(_MOST_MISTAKES):
        pull = chance.uniform(answer_key, chance.CLUSTERING, mistake) ** concentration
        if pull > chance.uniform(task_key, chance.CLUSTERING, mistake):
            return chance.derive(task_key, chance.IDENTITY, mistake)
    return answer_key


def _answer(reply: Reply) -> Answer:
    answer = cast(ModelCall, reply).answer
    assert answer is not None
    return answer


def _count_right(replies: list[Reply]) -> int:
    return sum(1 for reply in replies if _answer(reply).flaw is None)


def _grasp(deliberator: ModelCall, thought: Reply) -> float:
    """A deliberator that is less accurate than its thinkers at times just takes any of them."""
    own = math.erfc((deliberator.threshold_lost - deliberator.threshold) / math.sqrt(2.0))
    theirs = math.erfc(-cast(ModelCall, thought).threshold / math.sqrt(2.0))
    return own / theirs if own < theirs else 1.0


def deliberate(
    scene: Scene, call: ModelCall, candidates: list[Reply], kept: float
) -> Answer | None:
    """The candidate that it goes with, or None for a right answer of its own.

    `kept` is the share of the reasoning that it can read. With none, it can only count votes.
    """
    model = call.route.model
    if chance.uniform(scene.attempt_key, chance.DELIBERATION, 1) >= _grasp(call, candidates[0]):
        return _answer(candidates[0])  # They are shuffled.
    ranked = [_answer(reply) for reply in by_frequency(candidates)]
    majority = ranked[0]
    right = [answer for answer in ranked if answer.flaw is None]
    wrong = [answer for answer in ranked if answer.flaw is not None]
    # Luck lasts as it does for attempts: asking again seldom changes the deliberator's mind.
    lasting = chance.normal(scene.task.key, chance.DELIBERATION, model.key)
    own = chance.normal(scene.attempt_key, chance.DELIBERATION, model.key)
    weight = model.attempt_weight
    luck = math.sqrt(max(0.0, 1.0 - weight * weight)) * lasting + weight * own
    if majority.flaw is None:
        return wrong[0] if wrong and -luck < model.spoils_below else majority
    if scene.task.task_class.is_preference or kept <= 0.0:
        return majority
    if chance.uniform(scene.attempt_key, chance.DELIBERATION, 0) >= kept:
        return majority
    if right:
        return right[0] if luck < model.picks_right_below else majority
    has_the_facts = any(answer.had_the_facts for answer in wrong)
    return None if has_the_facts and luck < model.derives_below else majority


def tally_thinkers(tallies: Tallies, k: int, replies: list[Reply]) -> None:
    """A trajectory that gave no answer counts as a wrong one."""
    right = _count_right(replies)
    tallies.ensembles += 1
    tallies.thinkers_right += right / k
    tallies.ensembles_with_right += 1 if right else 0
    tallies.votes_right += _count_right(by_frequency(replies)[:1])


def tally_deliberations(tallies: Tallies, asked: int, replies: list[Reply]) -> None:
    right = _count_right(replies)
    tallies.heavy_ensembles += 1
    tallies.heavy_right += right / asked
    tallies.heavy_with_right += 1 if right else 0
