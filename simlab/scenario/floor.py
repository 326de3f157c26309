"""The safety floor: sensitive work gets a strong model and real effort, whatever its score."""

from simlab.plan.fakes import EFFORT_ORDER
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.prompts import Rules, classify
from simlab.scenario.schema.fakes import TIERS
from simlab.scenario.schema.routing import FloorSpec


def apply_floor(prompt: str, tier: str, effort: str, rules: Rules = None) -> tuple[str, str]:
    """The tier and effort to use: those given, raised if the prompt touches a sensitive topic."""
    tier, effort = tier.lower(), effort.lower()
    for what, name, known in (("tier", tier, TIERS), ("effort", effort, EFFORT_ORDER)):
        if name not in known:
            raise ScenarioError(unknown(what, name, known))
    if not classify(prompt, rules).topics:
        return tier, effort
    floor = FloorSpec()
    return max(tier, floor.tier, key=TIERS.index), max(effort, floor.effort, key=EFFORT_ORDER.index)
