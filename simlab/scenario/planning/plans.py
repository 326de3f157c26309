"""One plan for each policy."""

from pathlib import Path

from simlab.plan.fakes import Tool
from simlab.plan.plan import Plan
from simlab.plan.quantity import Quantity
from simlab.plan.workload import ListedTask
from simlab.scenario.errors import KeyPath, SettingError, unknown
from simlab.scenario.planning.fakes import Fakes
from simlab.scenario.planning.faults import Faults
from simlab.scenario.planning.names import PERSON, Names
from simlab.scenario.planning.policy import build_policy, build_promises
from simlab.scenario.planning.workload import build_workload
from simlab.scenario.schema.fault_kinds import Site
from simlab.scenario.schema.root import ScenarioSpec
from simlab.world.conversation import SHORT_RESULT_TOKENS


def build_plans(
    spec: ScenarioSpec, listed: list[ListedTask], unsure: list[KeyPath], folder: Path
) -> dict[str, Plan]:
    names = Names(spec)
    faults = Faults(spec.faults, names, folder)
    fakes = Fakes(spec, names, faults)
    workload = build_workload(spec, names, listed, unsure)
    if not spec.policies:
        raise SettingError(
            (), "no `policies`; add one, such as `policies: {low: {route: model@low}}`"
        )
    for name, expected in spec.expect.items():
        if name not in spec.policies:
            raise SettingError(("expect", name), unknown("policy", name, spec.policies))
        others = [other for other in spec.policies if other != name]
        for other in expected.cheaper_than:
            if other not in others:
                raise SettingError(
                    ("expect", name, "cheaper_than"), unknown("policy", other, others)
                )

    plans = {}
    for name, settings in spec.policies.items():
        path = ("policies", name)
        policy = build_policy(settings, names, fakes, path)
        person = Tool(
            name=PERSON,
            index=len(fakes.tools),
            latency=policy.person.delay,
            result_tokens=Quantity(float(SHORT_RESULT_TOKENS)),
            cost=policy.person.cost,
            idempotent=True,
            is_person=True,
            script=[],
            faults=[],
        )
        checks = fakes.checks if settings.checks.run is None else settings.checks.run
        plans[name] = Plan(
            seed=spec.seed,
            workload=workload,
            routes=fakes.routes,
            tools=[*fakes.tools, person],
            checks=[fakes.checks[names.check(check, (*path, "checks", "run"))] for check in checks],
            findings_tokens=spec.verifier.findings_tokens,
            redo_share=spec.verifier.redo,
            task_faults=faults.on(Site.TASK),
            compaction_faults=faults.on(Site.COMPACTION),
            policy=policy,
            promises=build_promises(settings.promises, policy, (*path, "promises")),
            horizon_requests=settings.horizon.requests,
            horizon_s=settings.horizon.time,
        )
    return plans
