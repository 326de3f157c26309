"""From runs to summaries and comparisons."""

from dataclasses import dataclass

from simlab.analysis.blind_spots import is_confounded, unmeasured_metrics
from simlab.analysis.compare import Comparison, compare_all, regret, winner_of
from simlab.analysis.metrics import Sample
from simlab.analysis.spawns import spawn_groups
from simlab.analysis.summary import PolicySummary, summarise
from simlab.engine.batches import Runs
from simlab.scenario.scenario import Scenario


@dataclass(frozen=True, repr=False)
class Analysis:
    scenario: Scenario
    runs: Runs
    margin: float
    policies: dict[str, PolicySummary]
    comparisons: list[Comparison]
    tracebacks: dict[str, str]
    """By policy: how the user's own agent first crashed, deadlocked or couldn't be understood."""

    @property
    def winner(self) -> str | None:
        """The policy that is better than every other, if there is one."""
        return winner_of(self.policies, self.comparisons)


def analyse(
    scenario: Scenario, runs: Runs, margin: float
) -> tuple[dict[str, PolicySummary], list[Comparison]]:
    samples = {name: Sample.of_policy(scenario, runs, name) for name in runs.policies}
    oracles = {
        name: Sample.of_policy(scenario, runs, twin) for name, twin in scenario.oracles.items()
    }
    summaries = {}
    for policy, sample in samples.items():
        spawns, count = runs.spawns.get(policy), len(sample.columns["cost"])
        summaries[policy] = summarise(
            sample,
            regret(policy, sample, oracles[policy], margin) if policy in oracles else None,
            [] if spawns is None else spawn_groups(spawns, scenario.plan(policy), count),
            unmeasured_metrics(scenario, policy),
        )
    return summaries, [
        pair.confounded() if is_confounded(scenario, pair.policy, pair.against) else pair
        for pair in compare_all(samples, margin)
    ]
