"""How often the logged check errs, from the attempts that somebody audited."""

from dataclasses import dataclass

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Mask
from simlab.fitting.jackknife import Jackknife, ratio
from simlab.fitting.values import Value, rate_value
from simlab.scenario.errors import ScenarioError

_LEAST_SKILL = 0.1


@dataclass(frozen=True)
class Audit:
    """The rates are by replicate."""

    false_accept: Floats
    false_reject: Floats
    settings: dict[str, Value]
    """Those of the verifier that were measured."""

    def accuracy(self, pass_rate: Floats) -> Floats:
        skill = 1 - self.false_accept - self.false_reject
        return ratio(pass_rate - self.false_accept, skill)


def audit(attempts: Attempts, jackknife: Jackknife) -> Audit:
    """The audited attempts stand for all that passed, or for all that failed."""
    passed, failed = (~attempts.is_child & (attempts.passed == outcome) for outcome in (1, 0))
    is_audited = ~np.isnan(attempts.correct)

    def right_and_wrong(among: Mask, otherwise: float) -> tuple[Floats, Floats]:
        checked = np.flatnonzero(among & is_audited)
        share = ratio(jackknife.total(checked, attempts.correct[checked]), jackknife.total(checked))
        count, share = jackknife.total(np.flatnonzero(among)), np.nan_to_num(share, nan=otherwise)
        return count * share, count * (1 - share)

    accepted, escaped = right_and_wrong(passed, 1.0)
    rejected, caught = right_and_wrong(failed, 0.0)
    rates = {
        "false_accept": (np.nan_to_num(ratio(escaped, escaped + caught)), passed),
        "false_reject": (np.nan_to_num(ratio(rejected, rejected + accepted)), failed),
    }
    if sum(rate[0] for rate, _ in rates.values()) > 1 - _LEAST_SKILL:
        raise ScenarioError(
            "by the audit, the check passes wrong answers about as often as right ones; fit on the"
            " audited outcome instead, with `--column success=NAME --column correct=`"
        )
    settings = {
        name: rate_value(rate, size, jackknife)
        for name, (rate, among) in rates.items()
        if (size := int((among & is_audited).sum()))
    }
    return Audit(rates["false_accept"][0], rates["false_reject"][0], settings)
