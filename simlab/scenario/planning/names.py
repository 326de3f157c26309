"""What the names in a scenario refer to."""

from collections.abc import Iterable

from simlab.plan.fakes import EFFORT_ORDER
from simlab.scenario import units
from simlab.scenario.errors import KeyPath, SettingError, find_name, show
from simlab.scenario.schema.fakes import TIERS, ModelSpec, ToolSpec
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.values import ANY_CLASS
from simlab.scenario.schema.workload import ClassSpec

PERSON = "person"
ONLY_EFFORT = "default"


def _budget(effort: str) -> float | None:
    try:
        return units.count(effort)
    except ValueError:
        return None


def _efforts_upwards(model: ModelSpec) -> list[str]:
    """By their usual names or as budgets if they all are such, else in the order written."""
    names = list(model.efforts) or [ONLY_EFFORT]
    if all(name.lower() in EFFORT_ORDER for name in names):
        return sorted(names, key=lambda name: EFFORT_ORDER.index(name.lower()))
    if all(_budget(name) is not None for name in names):
        return sorted(names, key=units.count)
    return names


def _refuse_lookalikes(names: Iterable[str], path: KeyPath) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name.strip() or not name.isprintable():
            raise SettingError(path, f"a name must be printable text, not {name!r}")
        if seen.setdefault(name.casefold(), name) != name:
            twin = seen[name.casefold()]
            raise SettingError((*path, name), f"differs from {show(twin)} only in letter case")


class Names:
    def __init__(self, spec: ScenarioSpec) -> None:
        self.roles = spec.workload.roles
        self.root_classes = spec.workload.classes or {"task": ClassSpec()}
        self.classes = self.root_classes | self.roles
        for name, role in self.roles.items():
            if name in self.root_classes or role.share is not None:
                problem = "is also a class" if role.share is None else "a role has no `share`"
                raise SettingError(("workload", "roles", name), problem)
        self._tiers = {
            model.tier: name for name, model in reversed(spec.models.items()) if model.tier
        }
        self.tools = spec.tools or {"tool": ToolSpec(idempotent=True)}
        self.checks = spec.verifier.all_checks()
        self.efforts = {name: _efforts_upwards(model) for name, model in spec.models.items()}
        if PERSON in (name.casefold() for name in self.tools):
            raise SettingError(("tools",), "`person` is reserved for `found_by`; rename the tool")
        _refuse_lookalikes(self.classes, ("workload", "classes"))
        _refuse_lookalikes(self.tools, ("tools",))
        _refuse_lookalikes(self.checks, ("verifier", "checks"))
        _refuse_lookalikes(spec.policies, ("policies",))
        _refuse_lookalikes(spec.models, ("models",))
        for model, efforts in self.efforts.items():
            _refuse_lookalikes(efforts, ("models", model, "efforts"))

    def class_index(self, name: str, path: KeyPath) -> int:
        return list(self.classes).index(find_name("class", name, self.classes, path))

    def by_class(self, given: dict[str, float], path: KeyPath) -> list[float]:
        by_index = {
            self.class_index(name, (*path, name)): value
            for name, value in given.items()
            if name != ANY_CLASS
        }
        for index, name in enumerate(self.classes):
            if index not in by_index and ANY_CLASS not in given:
                raise SettingError(path, f"has no value for the class `{name}`, and no `default`")
        fallback = given.get(ANY_CLASS, 0.0)
        return [by_index.get(index, fallback) for index in range(len(self.classes))]

    def role_index(self, name: str, path: KeyPath) -> int:
        return self.class_index(find_name("role", name, self.roles, path), path)

    def model_of_tier(self, tier: str, path: KeyPath) -> str:
        for known, model in self._tiers.items():
            if known == tier:
                return model
        raise SettingError(path, f"no model has `tier: {tier}`")

    def model(self, name: str, path: KeyPath) -> str:
        """A tier stands for its first model, unless a model has that name."""
        is_taken = any(name.casefold() == model.casefold() for model in self.efforts)
        if name.lower() in TIERS and not is_taken:
            return self.model_of_tier(name.lower(), path)
        return find_name("model", name, self.efforts, path)

    def effort_rank(self, model: str, effort: str) -> int:
        """Efforts with other names are spread from low to high."""
        if effort.lower() in EFFORT_ORDER:
            return EFFORT_ORDER.index(effort.lower())
        efforts = self.efforts[model]
        place = efforts.index(effort) / (len(efforts) - 1) if len(efforts) > 1 else 0.5
        return EFFORT_ORDER.index("low") + round(2 * place)

    def tool(self, name: str, path: KeyPath) -> str:
        return find_name("tool", name, self.tools, path)

    def tool_index(self, name: str, path: KeyPath) -> int:
        return list(self.tools).index(self.tool(name, path))

    def source_index(self, name: str, path: KeyPath) -> int:
        """The person counts as the last tool."""
        return len(self.tools) if name.casefold() == PERSON else self.tool_index(name, path)

    def check(self, name: str, path: KeyPath) -> str:
        return find_name("check", name, self.checks, path)

    def effort(self, model: str, name: str, path: KeyPath) -> str:
        for effort in self.efforts[model]:
            if _budget(name) is not None and _budget(effort) == _budget(name):
                return effort
        return find_name(f"{model} effort", name, self.efforts[model], path)

    def model_and_effort(self, route: str, path: KeyPath) -> tuple[str, str | None]:
        """A model's name may itself hold an `@`."""
        name, at, effort = route.rpartition("@")
        if not at or route in self.efforts:
            return self.model(route, path), None
        model = self.model(name, path)
        return model, self.effort(model, effort, path)
