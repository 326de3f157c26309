"""From runs to summaries and comparisons."""

from dataclasses import dataclass

from simlab.analysis.compare import Comparison, compare_all
from simlab.analysis.metrics import Sample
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
    """By policy: how the user's own agent first crashed or deadlocked."""

    def sample(self, policy: str) -> Sample:
        return _sample(self.scenario, self.runs, policy)

    @property
    def winner(self) -> str | None:
        """The policy that is better than every other, if there is one."""
        wins = dict.fromkeys(self.policies, 0)
        for pair in self.comparisons:
            if pair.verdict in ("better", "worse"):
                wins[pair.policy if pair.verdict == "better" else pair.against] += 1
        return next((name for name, won in wins.items() if 0 < won == len(wins) - 1), None)


def _sample(scenario: Scenario, runs: Runs, policy: str) -> Sample:
    return Sample(runs.policies[policy], scenario.tasks, runs.probes.get(policy))


def analyse(
    scenario: Scenario, runs: Runs, margin: float
) -> tuple[dict[str, PolicySummary], list[Comparison]]:
    samples = {policy: _sample(scenario, runs, policy) for policy in runs.policies}
    summaries = {policy: summarise(sample) for policy, sample in samples.items()}
    return summaries, compare_all(samples, margin)
