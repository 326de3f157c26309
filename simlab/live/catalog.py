"""The scenario's models and tools, under the names that requests use."""

from dataclasses import replace
from fnmatch import fnmatchcase

from simlab.plan.fakes import Route
from simlab.plan.plan import Plan
from simlab.scenario.errors import ScenarioError, SettingError, unknown
from simlab.scenario.planning.names import ONLY_EFFORT, Names
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.own_code import REMOTE, RaisesSpec


class Catalog:
    def __init__(self, scenario: Scenario, policy: str) -> None:
        self.scenario = scenario
        self.settings = scenario.spec.policies[policy]
        self.names = Names(scenario.spec)
        # Not `names.tools`: the model never calls a tool that the scenario didn't name.
        self.tools = scenario.spec.tools
        if self.settings.agent == REMOTE:
            unbound = {"replaces": None, "wraps": None, "raises": RaisesSpec()}
            self.tools = {
                name: tool.model_copy(update=unbound) for name, tool in self.tools.items()
            }
        self.tool_indexes = {name: index for index, name in enumerate(self.tools)}

    def model_named(self, requested: str) -> str | None:
        models, wanted = self.scenario.spec.models, requested.casefold()
        if requested in models:
            return requested
        by_name = (name for name in models if name.casefold() == wanted)
        by_alias = (
            name
            for name, model in models.items()
            if any(fnmatchcase(wanted, alias.casefold()) for alias in model.aliases)
        )
        return next(by_name, None) or next(by_alias, None)

    def hint_for(self, requested: str) -> str:
        problem = unknown("model", requested, self.scenario.spec.models)
        return f"simlab: {problem} (name it under `models`, or in a model's `aliases`)"

    def route(self, plan: Plan, model: str, requested: str | None) -> Route:
        """For an effort that the model lacks, a route that the provider refuses."""
        routes = [route for route in plan.routes if route.model.name == model and route.supported]
        if requested is None or (requested == "none" and routes[0].effort == ONLY_EFFORT):
            effort = routes[0].model.default_effort
            if effort is None:
                raise ScenarioError(
                    f"a request names no effort, and `{model}` has no `default_effort`"
                )
        else:
            effort = self._effort_named(model, requested)
        for route in routes:
            if route.effort == effort:
                return route
        return replace(routes[0], name=f"{model}@{effort}", effort=effort, supported=False)

    def _effort_named(self, model: str, requested: str) -> str:
        for name in ("none", "off", "0") if requested == "none" else (requested,):
            try:
                return self.names.effort(model, name, ())
            except SettingError:
                continue
        return requested[:40]
