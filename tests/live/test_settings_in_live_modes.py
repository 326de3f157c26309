"""Each setting changes the runs of an agent, served or not, or else is refused by name."""

import json
import re

import pytest
import thorough
from instant import InstantServer
from worlds import agent_world, world

import simlab
from simlab.engine import agent_pool
from simlab.engine.batches import unpack
from simlab.scenario import bundled
from simlab.scenario.schema import fakes, faults, policy, root, workload
from simlab.scenario.schema.fault_kinds import KINDS
from simlab.serving import served_scenario

JOB, M, READ, P = "workload.classes.job", "models.m", "tools.read", "policies.p"
MODEL, WORK = {"aliases": "alias", "tier": "mid"}, {"tool_calls": 2, "prompt_tokens": 2000}
OWN = agent_world("thorough:solve", MODEL, WORK)
REMOTE = agent_world("remote", MODEL, WORK)

# What else a setting needs, in order to show.
WRONG = {f"{M}.accuracy": 0}
EVEN = {f"{M}.accuracy": 0.5}
CACHED = {f"{M}.price.cached_input": 0.2}
PANEL = EVEN | {f"{JOB}.prompt": "For a panel.", f"{JOB}.tool_calls": 0}
TRIAGE = {f"{JOB}.prompt": "For triage."}
TOTALS = {f"{JOB}.tool_calls": 0, f"{M}.attempt": {"tool_calls": {"mean": 2, "sigma": 1}}}
EFFORTS = {f"{M}.efforts": {"medium": {}, "high": {"output_tokens": 9}}}
LIMITED = {f"{M}.rate_limits.requests_per_minute": 1}
CLASSES = {"workload.classes": {"other": {}}}
ERROR = {"faults": [{"kind": "server_error"}]}
STUCK = {"faults": [{"kind": "stuck_call"}]}
FAILING = {f"{READ}.script": [{"result": "error", "times": 2}]}
FAULT_NEEDS = {
    "bluff": FAILING,
    "abstain": FAILING,
    "false_accept": WRONG,
    "lost_in_truncation": {f"{READ}.result_tokens": 9000},
    "lost_in_compaction": {f"{JOB}.prompt": "Keep notes."},
}

WORK_IN_BOTH = [
    ("seed", 2, EVEN),
    ("workload.task_list", [{"prompt": "Listed."}], {}),
    ("workload.prompt_rules.topics", {"tasks": ["task"]}, {f"{JOB}.prompt": "A task."}),
    ("workload.correlation.task", 1, EVEN),
    ("workload.correlation.model", 1, EVEN),
    ("workload.correlation.size", 1, WRONG | TOTALS),
    ("workload.clustering", 1, WRONG),
    (f"{JOB}.share", 0, CLASSES),
    (f"{JOB}.difficulty", 9, EVEN),
    (f"{JOB}.tool_calls", 1, {}),
    (f"{JOB}.tools", ["search"], {"tools.search": {}}),
    (f"{JOB}.prompt_tokens", 9000, {}),
    (f"{JOB}.shared_prefix_tokens", 1500, CACHED),
    (f"{JOB}.risk", "high", {}),
    (f"{JOB}.complexity", "trivial", EFFORTS | {f"{P}.promises.trivial_effort": "low"}),
    (f"{JOB}.topics", ["payments"], {}),
    (f"{JOB}.escape_cost", 5, WRONG | {"verifier.false_accept": 1}),
    (
        f"{JOB}.step_weights.first",
        10,
        {f"{M}.accuracy": 0.9, "faults": [{"kind": "degradation", "factor": 0.1, "calls": 1}]},
    ),
    (f"{JOB}.preference", True, PANEL),
    (f"{JOB}.prompt", "Mine.", {}),
    (f"{JOB}.answers", {"right": "42", "wrong": "41"}, {}),
    (f"{M}.accuracy", 0, {}),
    (f"{M}.feedback", 1, WRONG),
    (f"{M}.reasoning_tokens", 50, {}),
    (f"{M}.output_tokens", 50, {}),
    (f"{M}.first_token", "9s", {}),
    (f"{M}.tokens_per_second", 50, {}),
    (f"{M}.step_factor", 2, {}),
    (f"{M}.per_difficulty.tokens", 2, {f"{JOB}.difficulty": 1}),
    (f"{M}.attempt", {"tool_calls": 1}, {f"{JOB}.tool_calls": 0}),
    (f"{M}.tier", "small", {f"{P}.promises.tier": "mid"}),
    (f"{M}.correlation.task", 0.9, EVEN | {"models.other": {"accuracy": 1}}),
    (f"{M}.aliases", [], TRIAGE),
    (f"{M}.price.input", 9, {}),
    (f"{M}.price.cached_input", 0.2, {}),
    (f"{M}.price.cache_write", 9, CACHED),
    (f"{M}.price.long_context", [{"above": 3000, "input": 9}], {}),
    (f"{M}.efforts", {"medium": {"output_tokens": 9}, "high": {}}, {}),
    (f"{M}.default_effort", "high", EFFORTS),
    (f"{M}.context_window", 3500, {}),
    (f"{M}.output_cap", 500, {}),
    (f"{M}.cache_ttl", "1s", CACHED),
    (f"{M}.cache_min_tokens", 5000, CACHED),
    (f"{M}.rate_limits.requests_per_minute", 1, {}),
    (f"{M}.rate_limits.tokens_per_minute", 7000, {}),
    (f"{M}.rate_limits.count_refused", False, LIMITED),
    (f"{M}.deliberation.picks_right", 1, PANEL | {"workload.clustering": 1}),
    (f"{M}.deliberation.derives", 1, PANEL | WRONG),
    (f"{M}.deliberation.spoils", 1, PANEL),
    (f"{M}.script", [{"answer": "wrong"}], {}),
    (f"{READ}.arguments", {"query": "mine"}, {}),
    (f"{READ}.returns", "Mine.", {}),
    (f"{READ}.latency", "9s", {}),
    (f"{READ}.result_tokens", 50, {}),
    (f"{READ}.cost", 1, {}),
    (f"{READ}.idempotent", False, {f"{READ}.script": [{"result": "error", "committed": True}]}),
    (f"{READ}.script", ["empty"], {}),
    ("verifier.false_reject", 1, {}),
    ("verifier.false_accept", 1, WRONG),
    ("verifier.latency", "9s", {}),
    ("verifier.cost", 1, {}),
    ("verifier.tests", 9, {}),
    ("verifier.partial_credit", 1, WRONG | {"verifier.tests": 9}),
    ("verifier.script", ["fail"], {}),
    ("verifier.checks", {"lint": {}, "tests": {"cost": 1}}, {}),
    ("verifier.feedback", 1, WRONG),
    ("verifier.findings_tokens", 900, WRONG),
    ("verifier.redo", 1, WRONG),
    *(("faults", [{"kind": kind}], FAULT_NEEDS.get(kind, {})) for kind in KINDS),
    ("faults.0.model", "other", ERROR | {"models.other": {"accuracy": 1}}),
    ("faults.0.tool", "search", {"faults": [{"kind": "tool_error"}], "tools.search": {}}),
    (
        "faults.0.verifier",
        "tests",
        {"faults": [{"kind": "false_reject"}], "verifier.checks": {"lint": {}, "tests": {}}},
    ),
    ("faults.0.class", "other", ERROR | CLASSES),
    ("faults.0.rate", 0, ERROR),
    ("faults.0.per", "run", {"faults": [{"kind": "server_error", "rate": 0.5}]}),
    ("faults.0.burst", "1h", {"faults": [{"kind": "server_error", "rate": 0.5}]}),
    ("faults.0.calls", 2, ERROR),
    ("faults.0.first", 1, ERROR),
    ("faults.0.during", ["3s", "1h"], ERROR),
    ("faults.0.with", {"kind": "overloaded"}, {"faults": [{"kind": "thorough:own_fault"}]}),
    ("defaults.promises.cost", 0.001, {}),
    (f"{P}.answer_tool", "final_result", {}),
    (f"{P}.handoffs", "transfer_to_*", TRIAGE),
    (f"{P}.asides", {"Pick a queue": "billing"}, TRIAGE),
    (f"{P}.handoff.delay", "1h", WRONG),
    (f"{P}.handoff.cost", 5, WRONG),
    (f"{P}.promises.cost", 0.001, {}),
    (f"{P}.promises.steps", 1, {}),
    (f"{P}.promises.output_tokens", 1, {}),
    (f"{P}.promises.deadline", "1s", {}),
    (f"{P}.promises.tries", 1, ERROR),
    (f"{P}.promises.steps_without_progress", 1, STUCK),
    (f"{P}.promises.repeats", 1, STUCK),
    (
        f"{P}.promises.fallback_time",
        "1s",
        {
            f"{JOB}.prompt": "Fall back.",
            "models.other": {"accuracy": 0.9},
            "faults": [{"kind": "server_error", "model": "m"}],
        },
    ),
    (f"{P}.promises.tier", "frontier", {}),
    (f"{P}.promises.trivial_effort", "low", EFFORTS | {f"{JOB}.complexity": "trivial"}),
    (f"{P}.horizon.requests", 2, {}),
]
ONLY_SERVED = {  # test_served_load.py shows them at work.
    "workload.fleet_budget": 1,
    f"{M}.rate_limits.concurrency": 1,
    f"{READ}.pool": 1,
    "verifier.pool": 1,
}
ONLY_IN_PROCESS = {  # test_agent_behaviour.py shows them at work.
    "trials": 2,
    "workload.tasks": 9,
    "expect.p": {"holds": "terminates"},
    f"{READ}.replaces": "a:b",
    f"{READ}.wraps": "a:b",
    f"{READ}.raises": {"error": "builtins:OSError"},
    "verifier.replaces": "a:b",
    "verifier.wraps": "a:b",
    **{
        f"{holder}.{key}": value
        for holder in (P, "defaults")
        for key, value in {
            "with": {"a": 1},
            "stops": "Stop",
            "reset": "a:b",
            "sandbox": {"allow_subprocess": True},
            "wall_timeout": 1,
            "horizon.time": "1h",
        }.items()
    },
}
LOOP_SETTINGS = {
    **dict.fromkeys(("interrupt", "evidence_gate", "clarify", "compaction"), True),
    "route": "m",
    "floor": {"tier": "mid"},
    "ceiling": {"tier": "mid"},
    "fallback": {"routes": "m"},
    "router": {"cost": 1},
    "escalation": {"stalled": "iterate"},
    "downshift": {"route": "m"},
    "subagent_defaults": {"part": "m"},
    "subagents": {"attempts": 2},
    "reserve": False,
    "controls": "recommended",
    "retry": "restart",
    "limits": {"cost": 1},
    "tools": {"timeout": 1},
    "provider": {"retries": 1},
    "progress": {"cycles": False},
    "checks": {"rechecks": 1},
    "on_empty": "resend",
    "metering": "skip_reasoning",
    "person": {"cost": 1},
}
IN_NEITHER = {
    "subagent_defaults": {"part": "m"},
    "workload.arrivals": {"rate": "1/s"},
    "workload.roles": {"part": {}},
    "workload.trajectory_clustering": 0.9,
    f"{JOB}.verifiability": "low",
    f"{JOB}.ambiguity": "high",
    f"{JOB}.spawns": {"role": "part"},
    f"{JOB}.decomposition": {"spawns": {"role": "part"}},
    "verifier.returns": {"pass": "ok"},
    **{
        f"{holder}.{key}": value
        for holder in (P, "defaults")
        for key, value in (LOOP_SETTINGS | {"handoff.pool": 1}).items()
    },
}
# What describes the file, or is read only once the runs are over.
NOT_OF_A_RUN = [
    *("format_version", "name", "description", "include", "uncertainty", "workload.volume"),
    *(f"{M}.basis", f"{READ}.basis", "verifier.basis", "verifier.audited"),
    *(f"{P}.agent", f"{P}.description", "faults.0.kind"),
]


def figures(columns, seen):
    numbers = {name: (1.0 * column).round(4).tolist() for name, column in columns.items()}
    return numbers | {"seen": [sorted(map(str, of_run)) for of_run in seen]}


def in_process(settings, tasks, notes):
    notes.write_text("")
    scenario = simlab.load(OWN, settings | {f"{P}.with": {"notes": notes}})
    rows = agent_pool.play(scenario, "p", [(task, 0) for task in range(tasks)], tracing=False)
    seen = [json.loads(line) for line in notes.read_text().splitlines()]
    return figures(unpack(*map(b"".join, zip(*rows, strict=True))), seen)


def served(settings, tasks):
    async def in_turn(server):
        return [await thorough.solve_served(server, task) for task in range(tasks)]

    server = InstantServer(REMOTE, settings)
    (seen,) = server.play(in_turn)
    return figures(server.columns(), seen)


@pytest.mark.parametrize(
    ("key", "value", "needs"), WORK_IN_BOTH, ids=[f"{row[0]}={row[1]}" for row in WORK_IN_BOTH]
)
def test_a_setting_has_the_same_effect_in_both_modes(key, value, needs, tmp_path):
    is_chancy = re.search(r"0\.[59]|other", str(needs))
    tasks, changed = 8 if is_chancy else 1, needs | {key: value}
    with_it = served(changed, tasks)
    assert with_it != served(needs, tasks)
    own = in_process(changed, tasks, tmp_path / "notes")
    if "arrived" in own:  # Only served runs share a clock.
        with_it["arrived"] = own["arrived"]
    assert own == with_it


def refusal(mode, key, value):
    roles = {"workload.roles": {"part": {}}} if "role" in str(value) else {}
    scenario = simlab.load(REMOTE if mode == "served" else OWN).with_settings(roles)
    try:
        if mode == "served":
            served_scenario(scenario, {key: value}, None, None)
        else:
            simlab.load(scenario, {key: value})
    except simlab.ScenarioError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("mode", "accepted", "refused"),
    [("served", ONLY_SERVED, ONLY_IN_PROCESS), ("in process", ONLY_IN_PROCESS, ONLY_SERVED)],
)
def test_the_other_settings_are_refused_by_name(mode, accepted, refused):
    for key, value in accepted.items():
        assert refusal(mode, key, value) is None
    for key, value in (refused | IN_NEITHER).items():
        message = refusal(mode, key, value) or f"{key} was ignored"
        assert re.search("can't apply|reference loop", message)
        assert key.rpartition(".")[2] in message


def test_the_tables_leave_no_key_out():
    sections = {
        "": root.ScenarioSpec,
        "workload.": workload.WorkloadSpec,
        f"{JOB}.": workload.ClassSpec,
        f"{M}.": fakes.ModelSpec,
        f"{M}.rate_limits.": fakes.RateLimitsSpec,
        f"{READ}.": fakes.ToolSpec,
        "verifier.": fakes.VerifierSpec,
        "faults.0.": faults.FaultSpec,
        f"{P}.": policy.PolicySpec,
        f"{P}.promises.": policy.PromisesSpec,
        f"{P}.horizon.": policy.HorizonSpec,
        f"{P}.handoff.": policy.HandoffSpec,
    }
    keys = {
        f"{prefix}{field.alias or name}."
        for prefix, spec in sections.items()
        for name, field in spec.model_fields.items()
        if spec is not faults.FaultSpec or name not in faults.EffectSpec.model_fields
    }
    tried = [row[0] for row in WORK_IN_BOTH] + [*ONLY_SERVED, *ONLY_IN_PROCESS, *IN_NEITHER]
    covered = [f"{key}." for key in tried + NOT_OF_A_RUN]
    assert {key for key in keys if not any(each.startswith(key) for each in covered)} == set()


def test_a_file_keeps_what_its_other_policies_use():
    loop = {"route": {"vote": {"k": 2, "thinker": "m"}}}
    data = world(
        policy=loop,
        workload={"trajectory_clustering": 0.9},
        tools={"read": {"replaces": "a:b", "pool": 1}},
        defaults={"limits": {"cost": 1}, "stops": "Stop", "horizon": {"time": "1h"}},
        policies={"own": {"agent": "a:b", "wall_timeout": 1}},
        trials=2,
    )
    assert simlab.load(data).plan("p").policy.limits.cost == 1
    for name in (None, "own"):
        assert served_scenario(data, {}, name, None).policies == [name or "served"]
    for key, value in {"defaults.limits.cost": 2, "policies.p.promises.cost": 2}.items():
        with pytest.raises(simlab.ScenarioError, match=f"{key}.*can't apply"):
            served_scenario(data, {key: value}, None, None)


def test_the_only_remote_policy_is_served_and_among_several_one_must_be_named():
    assert served_scenario(REMOTE, {}, None, None).policies == ["p"]
    with pytest.raises(simlab.ScenarioError, match="`--policy` to serve: p, q"):
        served_scenario(REMOTE, {"policies.q": {"agent": "remote"}}, None, None)


def test_the_bundled_scenarios_can_be_served():
    for name in bundled.scenarios():
        spec = simlab.load(name).spec
        if not any(each.spawns for each in spec.workload.classes.values()):
            paced_by_clients = {"workload.arrivals": "off"} if spec.workload.arrivals else {}
            assert served_scenario(name, paced_by_clients, None, None).policies == ["served"]
