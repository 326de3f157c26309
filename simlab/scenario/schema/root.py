"""The top level of a scenario."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from simlab.scenario.document import Data, merge
from simlab.scenario.errors import KeyPath, SettingError, show
from simlab.scenario.schema.expect import ExpectSpec
from simlab.scenario.schema.fakes import ModelSpec, ToolSpec, VerifierSpec
from simlab.scenario.schema.faults import FaultSpec
from simlab.scenario.schema.policy import (
    FOR_AGENTS,
    FOR_THE_REFERENCE_LOOP,
    RECOMMENDED,
    PolicySpec,
)
from simlab.scenario.schema.routing import RouteSpec
from simlab.scenario.schema.uncertainty import UncertaintySpec
from simlab.scenario.schema.values import (
    Named,
    Names,
    OrText,
    Spec,
    Switchable,
    Text,
    one_or_many,
)
from simlab.scenario.schema.workload import RunCount, WorkloadSpec
from simlab.scenario.unsure import Unsure
lazy from simlab.scenario.schema.for_editors import EditorSchema

FORMAT_VERSION = 1


_EXPECTED = {
    "dict_type": "a mapping",
    "list_type": "a list",
    "tuple_type": "a list of two",
    "bool_type": "`true` or `false`",
    "bool_parsing": "`true` or `false`",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
}


class ScenarioSpec(Spec):
    format_version: int = FORMAT_VERSION
    """Of the file format. Files that simlab writes state it."""
    name: Text = "scenario"
    """By default, the file's name."""
    description: Text | None = None
    """The question that it answers."""
    include: Names = Field(default_factory=list)
    """Files, relative to this one, or bundled names. This file's keys win, mapping by mapping."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Fixes every draw."""
    trials: RunCount = 1
    """Runs of each task under each policy."""
    workload: WorkloadSpec = Field(default_factory=WorkloadSpec)
    """The tasks."""
    models: Named[ModelSpec] = Field(default_factory=dict)
    """Fake models, by name."""
    tools: Named[ToolSpec] = Field(default_factory=dict)
    """Fake tools, by name."""
    verifier: VerifierSpec = Field(default_factory=VerifierSpec)
    """By default perfect, free and instant."""
    faults: Annotated[list[FaultSpec], BeforeValidator(one_or_many), Field(max_length=1000)] = (
        Field(default_factory=list)
    )
    """What goes wrong, and when."""
    defaults: PolicySpec = Field(default_factory=PolicySpec)
    """Merged under every policy."""
    subagent_defaults: Named[Annotated[RouteSpec, OrText()]] = Field(default_factory=dict)
    """Short for the same key under `defaults`."""
    policies: Named[PolicySpec] = Field(default_factory=dict)
    """The loops to compare, by name."""
    expect: Named[ExpectSpec] = Field(default_factory=dict)
    """What `simlab check` requires, by policy."""
    uncertainty: Switchable[Named[UncertaintySpec]] = None
    """Written by `simlab fit`, by log. `off` takes the fitted values as exact."""


def _inherit(defaults: Any, own: Any, path: KeyPath) -> Any:
    """A policy takes those of the defaults that apply to its kind of loop."""
    if not isinstance(defaults, dict) or not isinstance(own, dict):
        return own
    if "agent" in own or ("agent" in defaults and "route" not in own):
        others = FOR_THE_REFERENCE_LOOP
        why = "is for the reference loop, not an `agent`; to judge one, use `promises`"
    else:
        others, why = FOR_AGENTS, "only applies with `agent`"
    for key in own:
        if key in others:
            raise SettingError((*path, key), why)
    return merge({key: value for key, value in defaults.items() if key not in others}, own)


def _with_defaults(data: Data) -> Data:
    policies, defaults = data.get("policies"), data.get("defaults")
    if not isinstance(policies, dict):
        return data
    if "subagent_defaults" in data:
        defaults = merge({"subagent_defaults": data["subagent_defaults"]}, defaults or {})
    merged = {}
    for name, own in policies.items():
        policy = _inherit(defaults or {}, {} if own is None else own, ("policies", name))
        if isinstance(policy, dict) and str(policy.get("controls")).lower() == "recommended":
            policy = merge(RECOMMENDED, policy)
        merged[name] = policy
    return data | {"policies": merged}


def validate(data: Data) -> ScenarioSpec:
    if str(version := data.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        message = f"this simlab reads version {FORMAT_VERSION}, not {show(version)}; upgrade it"
        raise SettingError(("format_version",), message)
    return validated(ScenarioSpec, _with_defaults(data))


def validated[AnySpec: Spec](spec: type[AnySpec], data: object) -> AnySpec:
    """Raises SettingError for the first thing that is wrong."""
    try:
        return spec.model_validate(data)
    except ValidationError as errors:
        raise _first_problem(errors) from None


def _first_problem(errors: ValidationError) -> SettingError:
    error = errors.errors(include_url=False)[0]
    path, cause = error["loc"], error.get("ctx", {}).get("error")
    if isinstance(cause, SettingError):
        return SettingError(path + cause.path, str(cause))
    if isinstance(error["input"], Unsure) and "not `between" in str(cause or "not `between"):
        return SettingError(path, "this setting can't be `between`")
    if cause is not None:
        return SettingError(path, str(cause))
    if error["type"] == "missing":
        return SettingError(path[:-1], f"`{path[-1]}` is missing")
    if error["type"] in _EXPECTED:
        return SettingError(
            path, f"expected {_EXPECTED[error['type']]}, not {show(error['input'])}"
        )
    return SettingError(path, error["msg"][0].lower() + error["msg"][1:])


def json_schema() -> dict[str, Any]:
    """For editors. Nothing at the top is required, since includes and defaults may supply it."""
    return ScenarioSpec.model_json_schema(schema_generator=EditorSchema)
