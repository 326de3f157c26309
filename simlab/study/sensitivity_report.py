"""A sensitivity study in plain words, and as a plot for the report."""

from dataclasses import dataclass

from simlab.analysis.blind_spots import is_confounded
from simlab.report import formats
from simlab.report.figures import Findings, Swing, Tornado
from simlab.report.formats import listed
from simlab.scenario.scenario import Scenario
from simlab.study.decision import Claim, Kind
from simlab.study.effects import Effect, Flip, Outcome, change_against_best_rival
from simlab.study.gaps import Cell
from simlab.study.scales import Scale

_MOST_PLOTTED = 15
_MOST_TO_MEASURE = 3
_LEAST_SWING = 0.005
_OUTCOMES = {"flips": "flips", "too_close": "too close", "holds": "holds"}


def _roughly(change: float | None) -> str:
    return formats.UNDEFINED if change is None else f"{round(change * 100):+,}%"


@dataclass(frozen=True)
class SensitivityReport:
    written: Scenario
    baseline: Cell
    claims: list[Claim]
    effects: list[Effect]
    scales: dict[str, Scale]

    def render(self) -> str:
        rows = [
            [
                each.setting,
                f"{self._label(each, each.low)} to {self._label(each, each.high)}",
                _roughly(each.change_at_low),
                _roughly(each.change_at_high),
                _OUTCOMES[each.outcome],
            ]
            for each in self.effects
            if each.outcome != "no_effect"
        ]
        title = (
            f"{self.written.name}: {formats.size_of(self.written)}, seed {self.written.seed}."
            f" {self._title} is {_roughly(self._change)} as written, and at each end of a range:"
        )
        table = formats.table(["input", "range", "at low", "at high", "decision"], rows)
        sections = [
            formats.headed(self.conclusions()),
            f"{formats.wrap(title)}\n{table}",
            formats.bullets("Method", self.method()),
        ]
        return "\n\n".join(sections)

    def findings(self) -> Findings:
        swings = [
            Swing(
                each.setting,
                self._label(each, each.low),
                self._label(each, each.high),
                each.change_at_low,
                each.change_at_high,
                each.outcome == "flips",
            )
            for each in self.effects[:_MOST_PLOTTED]
            if each.change_at_low is not None and each.change_at_high is not None and each.swing
        ]
        tornado = Tornado(self._title, self._change or 0.0, swings)
        return Findings("Sensitivity", self.conclusions() + self.method(), [tornado])

    def conclusions(self) -> list[str]:
        """The main finding first."""
        flipping, close = self._with("flips"), self._with("too_close")
        tried = formats.plural(len(self.effects) - len(self._with("no_effect")), "input")
        if flipping:
            outcome = f"That rests on your guesses: {len(flipping)} of {tried} can flip it."
        elif close or self._unclear():
            outcome = f"None of {tried} clearly changes that within its plausible range."
        else:
            outcome = f"That survives: none of {tried} flips it within its plausible range."
        sentences = [f"{self._decision()} {outcome}"]
        sentences += [self._flip(each, flip) for each in flipping for flip in each.flips]
        if close:
            sentences.append(
                f"Too close to call at an end of the range: {listed(e.setting for e in close)}."
                " More --tasks would tell."
            )
        # A price is looked up, not measured.
        worth = sorted(flipping + close, key=lambda each: each.setting.endswith(".price"))
        if worth := worth[:_MOST_TO_MEASURE]:
            sentences.append(f"Worth measuring first: {listed(each.setting for each in worth)}.")
            return sentences
        sentences.append(
            "The decision itself is unclear, so try more --tasks first."
            if self._unclear()
            else "No one input needs measuring for this choice."
        )
        if movers := [each.setting for each in self._with("holds") if each.swing >= _LEAST_SWING]:
            sentences.append(
                f"The gap in cost depends most on {listed(movers[:_MOST_TO_MEASURE])}."
            )
        return sentences

    def method(self) -> list[str]:
        lines = [
            "The decision is which policy is cheapest per success, and whether choosing it gives up"
            " success.",
            "Inputs are moved one at a time, to the ends of a range; 2x is twice your figure."
            " Several wrong guesses together can do more: mark them {between: [low, high]}, which"
            " also sets the range here, and use `simlab run`.",
        ]
        if (fewest := min(each.tasks for each in self.effects)) < self.written.tasks:
            lines.append(
                f"Ends far from a flip were run on as few as {fewest:,} tasks, so their changes are"
                " rough, and small ones may be noise."
            )
        if self.written.unsure:
            lines.append("While one input moves, each `between` setting stays at its middle.")
        if self.written.fit_errors.errors:
            lines.append(
                "A fitted value's range is the fit's 95% interval, which doesn't allow for any"
                " change since the log."
            )
        if any(is_confounded(self.written, each.policy, each.rival) for each in self.claims):
            lines.append(
                "These routes were measured on different tasks, which may explain the gap."
            )
        if idle := self._with("no_effect"):
            lines.append(f"Moved no gap between policies: {listed(each.setting for each in idle)}.")
        return lines

    @property
    def _policy(self) -> str:
        return self.claims[0].policy

    @property
    def _title(self) -> str:
        return f"Cost per success of {self._policy} against its best rival"

    @property
    def _change(self) -> float | None:
        return change_against_best_rival(self.baseline, self.claims)

    def _with(self, outcome: Outcome) -> list[Effect]:
        return [each for each in self.effects if each.outcome == outcome]

    def _label(self, effect: Effect, value: float | None) -> str:
        return formats.UNDEFINED if value is None else self.scales[effect.setting].label(value)

    def _unclear(self, kind: Kind | None = None) -> list[str]:
        """The rivals against which `simlab run` doesn't show the claim, or one of this kind."""
        pairs = {
            p["against"]: p for p in self.baseline["comparisons"] if p["policy"] == self._policy
        }
        return [
            claim.rival
            for claim in self.claims
            if kind in (None, claim.kind)
            and (
                pairs[claim.rival]["cost_direction"] != "lower"
                if claim.kind == "is_cheaper"
                else claim.gap(self.baseline).sign() >= 0
            )
        ]

    def _decision(self) -> str:
        policy, last = self._policy, self.claims[-1]
        # `simlab run` allows for the unsure settings, and may well name no winner.
        basis = "Taking the fit as exact" if self.written.is_probed else "As written"
        basis = "With unsure settings at their middles" if self.written.unsure else basis
        if self.baseline["winner"] == policy:
            return f"{basis}, {policy} is the best policy."
        if level := self._unclear("is_cheaper"):
            cost = f"{listed([policy, *level])} are level on cost per success"
        else:
            cost = f"{policy} is cheapest per success"
        if last.kind == "gives_up_success":
            return f"{basis}, {cost}, and {last.rival} succeeds more often than {policy}."
        if ahead := self._unclear("keeps_up"):
            return f"{basis}, {cost}, and {listed(ahead, 'or')} may succeed more often."
        return f"{basis}, {cost}."

    def _flip(self, effect: Effect, flip: Flip) -> str:
        policy, points = self._policy, f"{self.baseline['margin'] * 100:g} points"
        result = {
            "is_cheaper": f"{flip.rival} is cheaper per success than {policy}",
            "keeps_up": f"{flip.rival} succeeds more often than {policy}, by over {points}",
            "gives_up_success": f"{policy} succeeds more often than {flip.rival}",
        }[flip.claim]
        times = " your figure" if effect.is_multiple else ""
        now = "" if effect.is_multiple else f" (now {self._label(effect, effect.guess)})"
        if flip.at.value is None:
            end = self._label(effect, flip.towards)
            return f"If {effect.setting}{now} is {end}{times}, {result}."
        value, low, high = (self._label(effect, at) for at in vars(flip.at).values())
        side = "above" if flip.towards > effect.guess else "below"
        where = f"{side} {value}{times} (95% interval {low} to {high})"
        return f"If {effect.setting}{now} is {where}, {result}."
