"""One plan for each policy."""

from dataclasses import replace

from simlab.plan.fakes import Tool
from simlab.plan.plan import Plan
from simlab.plan.quantity import Quantity
from simlab.plan.workload import Workload
from simlab.scenario.errors import KeyPath, SettingError, unknown
from simlab.scenario.planning.fakes import Fakes
from simlab.scenario.planning.faults import Faults
from simlab.scenario.planning.names import PERSON, Names
from simlab.scenario.planning.policy import build_policy, build_promises
from simlab.scenario.planning.routes import Routes
from simlab.scenario.planning.totals import refuse_what_totals_hide
from simlab.scenario.planning.workload import Given, build_workload
from simlab.scenario.schema.fault_kinds import Site
from simlab.scenario.schema.root import ScenarioSpec
from simlab.world.conversation import SHORT_RESULT_TOKENS


def build_plans(spec: ScenarioSpec, given: Given) -> dict[str, Plan]:
    names = Names(spec)
    faults = Faults(spec.faults, names, given.folder)
    fakes = Fakes(spec, names, faults)
    workload = build_workload(spec, names, given)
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

    is_shared = workload.arrivals is not None or any(
        route.model.is_rate_limited for route in fakes.routes
    )
    plans = {}
    for name, settings in spec.policies.items():
        path = ("policies", name)
        routes = Routes(names, fakes, workload, settings.fallback, (*path, "fallback"))
        policy = build_policy(settings, routes, given, path)
        refuse_what_totals_hide(spec, settings, routes.used.values(), path)
        person = Tool(
            name=PERSON,
            index=len(fakes.tools),
            latency=policy.person.delay,
            result_tokens=Quantity(float(SHORT_RESULT_TOKENS)),
            cost=policy.person.cost,
            idempotent=True,
            is_person=True,
            pool=policy.person.pool,
            script=[],
            faults=[],
        )
        checks = fakes.checks if settings.checks.run is None else settings.checks.run
        branches = routes.has_ensemble or any(
            each.spawns or each.decomposition for each in workload.classes
        )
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
            promises=build_promises(settings.promises, routes, (*path, "promises")),
            horizon_requests=settings.horizon.requests,
            horizon_s=settings.horizon.time,
            is_concurrent=branches or workload.arrivals is not None,
            has_extras=is_shared or branches or routes.has_router,
            routes_used=list(routes.used.values()),
        )
        if settings.agent is not None:
            _refuse_for_agents(workload, (*path, "agent"))
        elif settings.router is not None:
            plans[oracle_of(name)] = _with_perfect_router(plans[name])
    return plans


def oracle_of(policy: str) -> str:
    """The hidden twin of a policy with a router. No policy's own name can hold a line break."""
    return f"{policy}\nwith a perfect router"


def _with_perfect_router(plan: Plan) -> Plan:
    policy = plan.policy
    children = replace(policy.subagents, routing=replace(policy.subagents.routing, router=None))
    routing = replace(policy.routing, router=None)
    return replace(plan, policy=replace(policy, routing=routing, subagents=children))


def _refuse_for_agents(workload: Workload, path: KeyPath) -> None:
    if workload.arrivals is not None:
        raise SettingError(
            path,
            "`arrivals` can't apply: your own agent runs one task at a time, or if served, at its"
            " own pace; set `workload.arrivals` to `off`",
        )
    for each in workload.classes:
        if each.spawns:
            raise SettingError(
                path, f"the class `{each.name}` has `spawns`, which only the reference loop does"
            )
