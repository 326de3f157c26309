"""One attempt by several trajectories at once: a vote, best-of-N, or heavy thinking."""

from collections.abc import Generator
from typing import final

from simlab.agent.attempt import Attempt, Crew
from simlab.agent.calls import ModelCaller
from simlab.agent.parallel import Branch, run_together
from simlab.plan.routing import Aggregate, Choice, Ensemble, Rung
from simlab.world import deliberation
from simlab.world.conversation import Conversation
from simlab.world.ledger import Tallies
from simlab.world.operations import Operation, Reply, Says, Stop

_DELIBERATORS_FROM = 1 << 16  # Their branch numbers, clear of the thinkers'.


@final
class _Trajectory(Branch):
    def __init__(self, parent: Crew, number: int, label: str, rung: Rung, history: Conversation):
        world = parent.world.fork(number, label)
        budget = parent.budget.for_branch(world.now, True)
        super().__init__(world, budget)
        self._crew = Crew(
            world,
            budget,
            ModelCaller(world, budget, parent.models.floor),
            parent.pilot,
            parent.make_child,
        )
        self._rung = rung
        self._history = history

    def steps(self) -> Generator[Operation]:
        attempt = Attempt(self._crew, self._rung, self._history)
        reply = yield from attempt.run()
        self.stop = attempt.stop
        if reply is not None and reply.says is not Says.ANSWER:
            self.stop = Stop.EMPTY_REPLY
        elif (
            reply is not None and self.world.plan.policy.evidence_gate and self._history.unanswered
        ):
            self.stop = Stop.NO_EVIDENCE
        else:
            self.reply = reply


@final
class EnsembleAttempt:
    def __init__(self, crew: Crew, rung: Rung, ensemble: Ensemble, history: Conversation) -> None:
        self.stop = Stop.NONE  # Why it ended with no answer.
        self._crew = crew
        self._thinker = Rung(rung.choice, None, None)
        self._ensemble = ensemble
        self._history = history
        self._shuffles = 0

    def run(self) -> Generator[Operation, None, list[Reply]]:
        """The answers to put to the checks, in order."""
        world, ensemble = self._crew.world, self._ensemble
        thinkers = [
            _Trajectory(self._crew, number, f"thinker {number + 1}", self._thinker, self._afresh())
            for number in range(ensemble.k)
        ]
        thoughts = yield from self._together(thinkers)
        # Later ensembles happen only on hard tasks, so counting them would bias the metrics.
        tallies = Tallies() if world.ledger.tallies().ensembles else world.ledger.tallies()
        deliberation.tally_thinkers(tallies, ensemble.k, thoughts)
        ranked = deliberation.by_frequency(thoughts)
        if ensemble.aggregate is Aggregate.FIRST_VERIFIED:
            return list({reply.fingerprint: reply for reply in ranked}.values())
        if ensemble.deliberator is None:
            return ranked[:1]

        conclusions, asked = ranked[:1], 1
        agree = bool(ranked) and ranked[0].fingerprint == ranked[-1].fingerprint
        if thoughts and not (agree and ensemble.only_on_disagreement):
            memory = self._select(thoughts)
            for round_number in range(ensemble.rounds):
                latest = yield from self._deliberate(ensemble.deliberator, memory, round_number)
                if not latest and round_number == 0:
                    return conclusions  # The vote stands, but is no deliberation.
                if not latest:
                    break  # The last conclusions still stand.
                conclusions, asked = latest, ensemble.deliberations
                memory = self._shuffled(latest + memory)
        deliberation.tally_deliberations(tallies, asked, conclusions)
        return deliberation.by_frequency(conclusions)[:1]

    def _afresh(self) -> Conversation:
        world, history = self._crew.world, self._history
        conversation = Conversation(world.scene.task.prompt_tokens, history.offered_tools)
        if history.has_findings:
            conversation.add_findings(world.plan.findings_tokens, 0)
        return conversation

    def _together(self, trajectories: list[_Trajectory]) -> Generator[Operation, None, list[Reply]]:
        world = self._crew.world
        branches: list[Branch] = list(trajectories)
        yield from run_together(world, self._crew.budget, branches, True)
        replies = [branch.reply for branch in branches if branch.reply is not None]
        if not replies:
            self.stop = branches[0].stop if branches[0].is_done else Stop.TIME_LIMIT
            world.take_blame_from(branches[0].world)
        return self._shuffled(replies)

    def _shuffled(self, replies: list[Reply]) -> list[Reply]:
        self._shuffles += 1
        world, shuffled = self._crew.world, list(replies)
        for last in range(len(shuffled) - 1, 0, -1):
            other = int(world.dice(self._shuffles * 4096 + last) * (last + 1))
            shuffled[last], shuffled[other] = shuffled[other], shuffled[last]
        return shuffled

    def _select(self, thoughts: list[Reply]) -> list[Reply]:
        ensemble = self._ensemble
        ordered = deliberation.by_frequency(thoughts) if ensemble.frequent_first else thoughts
        room = ensemble.memory_tokens
        chosen: list[Reply] = []
        for reply in ordered[: ensemble.keep]:
            room -= float(reply.output_tokens)
            if room >= 0.0 or not chosen:
                chosen.append(reply)
        return self._shuffled(chosen)

    def _deliberate(
        self, deliberator: Choice, memory: list[Reply], round_number: int
    ) -> Generator[Operation, None, list[Reply]]:
        """Pruning keeps every answer, and the same share of each trajectory's reasoning."""
        answers = sum(int(reply.output_tokens) for reply in memory)
        reasoning = sum(int(reply.reasoning_tokens) for reply in memory)
        kept = int(max(0.0, min(float(reasoning), self._ensemble.memory_tokens - answers)))
        readers = []
        for index in range(self._ensemble.deliberations):
            history = self._afresh()
            history.add_candidates(memory, answers + kept, kept / reasoning if reasoning else 1.0)
            number = _DELIBERATORS_FROM * (round_number + 1) + index
            rung = Rung(deliberator, None, None)
            readers.append(
                _Trajectory(self._crew, number, f"deliberator {index + 1}", rung, history)
            )
        return (yield from self._together(readers))
