"""What the fake model says next, and whether its answer is right."""

from statistics import NormalDist
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Action, Cue, Route
from simlab.plan.faults import Cause, Effect
from simlab.world import chance, children
from simlab.world.conversation import Conversation, Request
from simlab.world.deliberation import clustered_identity, deliberate
from simlab.world.operations import Answer, ModelCall, Reply, Says
from simlab.world.portion import MOST_TOOL_CALLS, Portion
from simlab.world.scene import Scene

_WRONG_ANSWER: Final = Effect(Cause.WRONG_ANSWER)
_NOT_OFFERED: Final = Effect(Cause.TOOL_NOT_OFFERED)
_CERTAIN: Final = 40.0  # Stands in for an infinite threshold, so that thresholds can be averaged.


def threshold_of(accuracy: float) -> float:
    if accuracy <= 0.0 or accuracy >= 1.0:
        return _CERTAIN if accuracy > 0.0 else -_CERTAIN
    return NormalDist().inv_cdf(accuracy)


def _first_unset(mask: int) -> int:
    return (mask ^ (mask + 1)).bit_length() - 1


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Mind:
    def __init__(self, scene: Scene) -> None:
        self.token_growth = 1.0
        self.portion: Portion | None = None
        self._scene = scene
        self._route: Route | None = None
        self._lasting_latent = 0.0
        self._slots = 0
        self._tool = -1
        self._threshold_sum = 0.0
        self._threshold_lost = 0.0
        self._weight_sum = 0.0
        self._degraded_by: Effect | None = None
        self._rut: Effect | None = None
        self._rut_start = 0
        self._rut_turns = 0
        self._scripted_slots: dict[int, int] | None = None

    def decide(self, request: Request, call: ModelCall, cue: Cue | None) -> None:
        """Fill in what the call says. Nothing is remembered until a reply is delivered."""
        route = request.route
        conversation = request.conversation
        self._take_route(route, conversation)
        if request.summary_tokens > 0:
            call.says = Says.SUMMARY
            return
        by_class = route.thresholds_with_findings if conversation.has_findings else route.thresholds
        call.threshold = by_class[self._scene.task.task_class.index]
        if call.struck is not None and self._misbehave(call.struck, conversation, call):
            return
        if cue is not None and cue.action is not Action.AS_PROFILE:
            self._follow(cue, conversation, call)
        elif not route.model.has_profile:
            call.says = Says.SCRIPT_ENDED
        elif conversation.candidates is not None:
            self._deliberate(conversation.candidates, conversation, call)
        elif self._scene.task.spawns and children.assignments_for(self._scene, conversation):
            call.says = Says.DELEGATES
        elif self._rut is not None:
            self._stay_in_rut(self._rut, conversation, call)
        else:
            self._work(conversation, call)

    def credit(self, call: ModelCall) -> None:
        """Count a productive step towards the attempt's accuracy."""
        weight = self._scene.task.task_class.first_step_weight if self._weight_sum == 0.0 else 1.0
        self._threshold_sum += weight * call.threshold
        self._weight_sum += weight
        if call.degraded_by is not None:
            self._threshold_lost += weight * call.threshold_lost
            self._degraded_by = call.degraded_by

    def close_attempt(self) -> None:
        self._threshold_sum = 0.0
        self._threshold_lost = 0.0
        self._weight_sum = 0.0
        self._degraded_by = None
        self._rut = None
        self._scripted_slots = None
        if self.portion is not None:
            self._route = None  # Each attempt draws its own totals.

    def reconsider(self) -> None:
        """The task has changed."""
        self._route = None

    def is_ready_to_answer(self, route: Route, conversation: Conversation) -> bool:
        self._take_route(route, conversation)
        has_children_to_come = bool(self._scene.task.spawns) and conversation.children is None
        return self._next_slot(conversation) < 0 and not has_children_to_come

    def facts_to_redo(self) -> int:
        """The facts that findings send the model back for: the last of the ordinary ones."""
        scene = self._scene
        if self.portion is not None:
            return -1 << len(scene.task.hidden)  # The totals of a retry count all of its calls.
        ordinary = self._slots - len(scene.task.hidden)
        redone = chance.round_fairly(
            ordinary * scene.plan.redo_share, scene.attempt_key, chance.REDO
        )
        return -1 << (self._slots - redone)

    def _take_route(self, route: Route, conversation: Conversation) -> None:
        if route is self._route:
            return
        scene, task = self._scene, self._scene.task
        lasting = task.lasting_latent(route.model)
        self._route = route
        self._lasting_latent = lasting
        self.token_growth = task.growth(route.model, lasting, route.log_tokens_per_difficulty)
        if route.totals is not None:
            portion = Portion(scene, route, route.totals, lasting, conversation.has_findings)
            delegates = bool(task.spawns) and bool(children.assignments_for(scene, conversation))
            portion.spread_over(portion.tool_calls + (2 if delegates else 1))
            self.portion = portion
            self._slots = len(task.hidden) + portion.tool_calls
            return
        tool_calls = task.tool_calls * route.step_factor
        tool_calls *= task.growth(route.model, lasting, route.log_steps_per_difficulty)
        self.portion = None
        self._slots = len(task.hidden) + chance.round_fairly(
            min(tool_calls, MOST_TOOL_CALLS), task.key, chance.ROUNDING
        )

    def _work(self, conversation: Conversation, call: ModelCall) -> None:
        slot = self._next_slot(conversation)
        if slot >= 0:
            self._ask_for(slot, conversation, call)
        else:
            self._answer(conversation, call, self._judge(conversation, call))

    def _next_slot(self, conversation: Conversation) -> int:
        """The first missing fact that a tool on offer has, or -1."""
        hidden = len(self._scene.task.hidden)
        settled = conversation.facts | conversation.refused
        # Hidden facts come last, so that they don't move the draws of the ordinary steps.
        passed_over = settled | ((1 << hidden) - 1) if hidden else settled
        slot = _first_unset(passed_over)
        while slot < self._slots:
            if self._is_on_offer(slot, conversation):
                return slot
            passed_over |= 1 << slot
            slot = _first_unset(passed_over)
        for slot in range(hidden):
            if not settled >> slot & 1 and self._is_on_offer(slot, conversation):
                return slot
        return -1

    def _is_on_offer(self, slot: int, conversation: Conversation) -> bool:
        self._tool = self._scene.task.tool_for(slot)
        return self._tool >= 0 and conversation.offered_tools >> self._tool & 1 == 1

    def _ask_for(self, slot: int, conversation: Conversation, call: ModelCall) -> None:
        """For the slot last found to be on offer."""
        call.says = Says.TOOL_CALL
        call.tool = self._tool
        call.slot = slot
        call.signature = 2 * i64(slot)
        if conversation.behind_pointer and conversation.behind_pointer >> slot & 1:
            call.reads_page = True
            call.signature += 1

    def _deliberate(
        self, candidates: list[Reply], conversation: Conversation, call: ModelCall
    ) -> None:
        chosen = deliberate(self._scene, call, candidates, conversation.reasoning_kept)
        self._answer(conversation, call, None if chosen is None else chosen.flaw)
        if chosen is not None and call.answer is not None:
            call.answer.identity = chosen.identity
            call.answer.unsupported = chosen.unsupported
            call.answer.had_the_facts = chosen.had_the_facts
            call.fingerprint = self._fingerprint(call.answer)

    def _fingerprint(self, answer: Answer) -> i64:
        """Right answers agree, except where it is a matter of taste."""
        task = self._scene.task
        is_the_one = answer.flaw is None and not task.task_class.is_preference
        return (task.key if is_the_one else answer.identity) >> 2

    def _answer(self, conversation: Conversation, call: ModelCall, flaw: Effect | None) -> None:
        scene = self._scene
        answer = Answer(scene.attempt_key, scene.attempt)
        answer.flaw = flaw
        answer.unsupported = conversation.unanswered != 0
        answer.had_the_facts = flaw is _WRONG_ANSWER
        if flaw is not None and scene.clustering > 0.0 and not scene.task.task_class.is_preference:
            answer.identity = clustered_identity(scene, answer.key)
        call.fingerprint = self._fingerprint(answer)
        call.says = Says.ANSWER
        call.answer = answer
        if flaw is not None and call.struck is not None and self._lacks_facts(conversation):
            for effect in call.struck:
                if effect.cause is Cause.ABSTAIN:
                    call.says = Says.CANNOT_ANSWER

    def _lacks_facts(self, conversation: Conversation) -> bool:
        return _first_unset(conversation.facts) < self._slots

    def _judge(self, conversation: Conversation, call: ModelCall) -> Effect | None:
        """What makes the answer wrong, or None if it is right."""
        scene = self._scene
        guessed = False
        for slot in range(len(scene.task.hidden)):
            if not conversation.facts >> slot & 1:
                wall = scene.task.hidden[slot]
                # One guess a task: if it were redrawn, retries would climb the wall.
                if chance.uniform(scene.task.key, chance.GUESS, slot) >= wall.guess:
                    return wall
                guessed = True
        if guessed:
            return None
        if conversation.flaws:
            return next(iter(conversation.flaws.values()))
        if self._lacks_facts(conversation):
            return _NOT_OFFERED

        eased = 0.0
        if conversation.children is not None:
            inherited, eased = children.weigh(conversation)
            if inherited is not None:
                return inherited

        own = chance.normal(scene.attempt_key, chance.DIFFICULTY, call.route.key)
        latent = self._lasting_latent + call.route.model.attempt_weight * own
        weight = scene.task.task_class.answer_weight
        weights = self._weight_sum + weight
        threshold = (self._threshold_sum + weight * call.threshold) / weights
        margin = threshold - latent - scene.task.difficulty + eased
        if margin <= 0.0:
            return _WRONG_ANSWER
        if margin <= (self._threshold_lost + weight * call.threshold_lost) / weights:
            return call.degraded_by or self._degraded_by
        return None

    def _misbehave(self, struck: list[Effect], conversation: Conversation, call: ModelCall) -> bool:
        """Apply the model's faults. True if one of them settles the turn."""
        for effect in struck:
            if effect.cause is Cause.DEGRADATION:
                accuracy = NormalDist().cdf(call.threshold - call.threshold_lost) * effect.factor
                call.threshold_lost = max(0.0, call.threshold - threshold_of(accuracy))
                call.degraded_by = effect
        for effect in struck:
            cause = effect.cause
            if cause is Cause.EMPTY_TURN:
                call.says = Says.EMPTY
            elif cause is Cause.MALFORMED_CALL:
                call.says = Says.MALFORMED_CALL
                call.signature = -2
            elif cause is Cause.UNKNOWN_TOOL:
                call.says = Says.UNKNOWN_TOOL
                call.signature = -3
            elif cause is Cause.FALSE_SUCCESS:
                self._answer(conversation, call, effect)
            elif (cause is Cause.BLUFF or cause is Cause.ABSTAIN) and conversation.unanswered:
                flaw = (conversation.flaws or {}).get(
                    _first_unset(~conversation.unanswered), effect
                )
                self._answer(conversation, call, flaw)
            else:
                if (cause is Cause.STUCK_CALL or cause is Cause.CYCLE) and self._rut is None:
                    self._enter_rut(effect, conversation)
                continue
            call.trouble = effect
            return True
        return False

    def _enter_rut(self, effect: Effect, conversation: Conversation) -> None:
        hidden = len(self._scene.task.hidden)
        reached = _first_unset(conversation.facts | conversation.refused | ((1 << hidden) - 1))
        self._rut = effect
        self._rut_start = max(hidden, reached - effect.length)
        self._rut_turns = 0

    def _stay_in_rut(self, rut: Effect, conversation: Conversation, call: ModelCall) -> None:
        slot = self._rut_start + self._rut_turns % rut.length
        self._rut_turns += 1
        if self._rut_turns >= rut.turns:
            self._rut = None
        if self._is_on_offer(slot, conversation):
            self._ask_for(slot, conversation, call)
            call.trouble = rut
        else:
            self._work(conversation, call)

    def _follow(self, cue: Cue, conversation: Conversation, call: ModelCall) -> None:
        if cue.action is not Action.CALL_TOOL:
            right = cue.action is Action.ANSWER_RIGHT
            self._answer(conversation, call, None if right else _WRONG_ANSWER)
            return
        hidden = self._scene.task.hidden
        settled = conversation.facts | conversation.refused
        slot = _first_unset(settled | ((1 << len(hidden)) - 1))
        for index in range(len(hidden)):
            if hidden[index].found_by == cue.tool and not settled >> index & 1:
                slot = index
        if cue.signature != 0:
            self._scripted_slots = self._scripted_slots or {}
            slot = self._scripted_slots.setdefault(cue.signature, slot)
        call.says = Says.TOOL_CALL
        call.tool = cue.tool
        call.arguments = cue.arguments
        call.slot = slot
        call.signature = cue.signature or 2 * slot + (cue.tool << 32)
