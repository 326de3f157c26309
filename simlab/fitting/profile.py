"""From estimates to the settings of a scenario."""

from dataclasses import replace
from typing import Any

import numpy as np

from simlab.fitting import efforts
from simlab.fitting.amounts import Amount
from simlab.fitting.attempts import TOKENS
from simlab.fitting.children import usual_routes
from simlab.fitting.estimates import Estimates, RouteEstimate
from simlab.fitting.values import ENOUGH, Value
from simlab.scenario.document import Data
from simlab.scenario.prices import base_rates
from simlab.scenario.schema.correlation import WorkloadCorrelationSpec
from simlab.scenario.schema.root import FORMAT_VERSION
from simlab.scenario.schema.values import ANY_CLASS

_UNMEASURED_SIZE = Value(WorkloadCorrelationSpec().size, is_probability=True, own_error=0.6)
_PRICED = {"input_tokens", "output_tokens"}


class Profile:
    """`settings` is nested like a scenario, with a `Value` for each fitted number."""

    def __init__(self, estimates: Estimates, added_efforts: list[str]) -> None:
        self.estimates = estimates
        self._attempts = estimates.attempts
        self.prices = self._prices()
        is_costed = [self._has_cost(each) for each in estimates.routes]
        # Beside routes that cost money, one that seemed free would win every comparison.
        self.costless = [
            each.route
            for each, has_cost in zip(estimates.routes, is_costed, strict=True)
            if any(is_costed) and not has_cost
        ]
        self.has_costs = any(is_costed)
        self.routes = [each for each in estimates.routes if each.route not in self.costless]
        self.unmatched: list[str] = []
        models = dict.fromkeys(each.route.model for each in self.routes)
        self.settings: Data = {
            "format_version": FORMAT_VERSION,
            "workload": self._workload(),
            "models": {model: self._model(model, added_efforts) for model in models},
            "verifier": self._verifier(),
            "defaults": self._defaults(),
        }

    def _prices(self) -> dict[str, Data]:
        """For models whose tokens were logged both ways, and not their cost."""
        routes = self.estimates.routes
        counted = {each.route.model for each in routes if each.amounts.keys() >= _PRICED}
        costed = {each.route.model for each in routes if "cost" in each.amounts}
        return {model: rates for model in sorted(counted - costed) if (rates := base_rates(model))}

    def _has_cost(self, estimate: RouteEstimate) -> bool:
        """A model whose every logged cost is 0 is free."""
        coverage, costs = estimate.coverage, self._attempts.totals.get("cost")
        assert coverage is not None
        rows = np.concatenate([coverage.first, coverage.later])
        is_logged = costs is not None and not np.isnan(costs[rows]).all()
        return is_logged or estimate.route.model in self.prices

    def _workload(self) -> Data:
        estimates, attempts = self.estimates, self._attempts
        latent, outcomes = estimates.outcomes.latent, estimates.outcomes
        correlation = {
            "task": latent.task(_if_enough(int(outcomes.shared_tasks.max()))),
            "model_of_rest": latent.model_of_rest(_if_enough(outcomes.repeated_tasks)),
            "size": estimates.size_correlation or _UNMEASURED_SIZE,
        }
        is_slow = "tool_calls" in attempts.totals or estimates.broods
        workload: Data = {"tasks": "10k" if is_slow else "40k", "correlation": correlation}
        for name, is_role, share in zip(
            attempts.classes, attempts.is_role, estimates.shares, strict=True
        ):
            own: Data = (
                {} if is_role or share.value * share.size > share.size - 1 else {"share": share}
            )
            if name in estimates.broods:
                own["spawns"] = [brood.settings() for brood in estimates.broods[name]]
            if attempts.classes != ["task"]:
                workload.setdefault("roles" if is_role else "classes", {})[name] = own
        return workload

    def _model(self, name: str, added_efforts: list[str]) -> Data:
        outcomes, index = self.estimates.outcomes, self._attempts.models.index(name)
        model: Data = {"price": self.prices[name]} if name in self.prices else {}
        if outcomes.has_own_task[index]:
            task = outcomes.latent.task(outcomes.shared_tasks[index], index)
            model["correlation"] = {"task": task}
        logged = [each for each in self.routes if each.route.model == name]
        usual = max(logged, key=lambda each: len(each.coverage.first) if each.coverage else 0)
        routes = efforts.with_efforts(logged, added_efforts) if added_efforts else logged
        self.unmatched += [str(each.route) for each in routes if each.is_unmatched]
        if routes[0].route.effort is None:
            return self._effort(routes[0]) | model
        model["default_effort"] = usual.route.effort or efforts.UNSTATED_EFFORT
        return model | {"efforts": {each.route.effort: self._effort(each) for each in routes}}

    def _effort(self, estimate: RouteEstimate) -> Data:
        amounts = dict(estimate.amounts)
        if "input_tokens" not in amounts:
            amounts.pop("cached_tokens", None)
        elif "cached_tokens" in amounts:  # A part must keep step with its whole.
            whole = amounts["input_tokens"]
            amounts["cached_tokens"] = replace(
                amounts["cached_tokens"], sigma=whole.sigma, per_difficulty=whole.per_difficulty
            )
        is_priced = estimate.route.model in self.prices
        attempt = {
            name: self._total(amount, is_exact=name in TOKENS and not is_priced)
            for name, amount in amounts.items()
        }
        return {"accuracy": self._by_class(estimate.accuracies), "attempt": attempt}

    def _total(self, amount: Amount, is_exact: bool) -> Data:
        """The errors of amounts that no metric rests on would only lengthen the file."""

        def kept(value: Value) -> Value:
            bare = Value(value.value, value.size, between=value.between)
            return bare if is_exact else value

        total = {"mean": self._by_class([kept(mean) for mean in amount.means])}
        if amount.sigma.value > 0:
            total |= {"sigma": kept(amount.sigma), "per_difficulty": kept(amount.per_difficulty)}
        return total | ({"on_retry": kept(amount.on_retry)} if amount.on_retry else {})

    def _by_class(self, values: list[Value]) -> Any:
        if len(values) == 1:
            return values[0]
        by_class = dict(zip(self._attempts.classes, values, strict=True))
        unmet = [name for name, value in by_class.items() if not value.size and value.range]
        named = {name: value for name, value in by_class.items() if name not in unmet}
        return named | ({ANY_CLASS: by_class[unmet[0]]} if unmet else {})

    def _verifier(self) -> Data:
        outcomes = self.estimates.outcomes
        verifier: Data = dict(outcomes.audit.settings)
        if "false_accept" not in verifier:
            verifier["audited"] = False
        if outcomes.latent.has_feedback:
            verifier["feedback"] = outcomes.latent.feedback(self.estimates.retries)
        return verifier

    def _defaults(self) -> Data:
        estimates = self.estimates
        defaults: Data = {
            "retry": "continue" if estimates.retries else "restart",
            "limits": {"default_attempts": estimates.usual_attempts},
        }
        roles = usual_routes(self._attempts).items()
        children = {role: str(route) for role, route in roles if route not in self.costless}
        return defaults | ({"subagent_defaults": children} if children else {})


def _if_enough(size: int) -> int:
    return int(size) if size >= ENOUGH else 0
