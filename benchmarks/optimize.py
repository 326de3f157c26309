"""How near `simlab optimize` gets to the true best, and what enumeration needs for the same.

    python benchmarks/optimize.py [SPACE...] [--seeds 10] [--cache DIR]

The truth comes from ordinary runs on a seed that no search uses. A pick is good if its true cost
per success is within 2% of the best, and its true success at most 0.1 point below the first
policy's. Enumeration runs every policy on N tasks and takes the cheapest that seems to succeed
often enough. It is given every advantage: the best of three safety margins in hindsight, samples
that are part of the truth, and in a space of whole policies no chance of picking a hopeless one.
"""

import argparse
import copy
import pickle
import time
from itertools import combinations, product, starmap
from pathlib import Path

import numpy as np

import simlab
from simlab.engine.simulate import simulate

TRUTH_SEED = 987_654
CHUNK = 250
NEAR, SUCCESS_TOLERANCE = 1.02, 0.001


def ladder(*rungs):
    return {"ladder": list(rungs)}


def per_class(classes, routes):
    return {f"route.by_class.{name}": routes for name in classes}


CODING_CLASSES = ["mechanical", "surgical", "integrated", "exploratory", "critical"]
CODING_ROUTES = [
    "small@low",
    ladder("small@low", "small@high", "mid@high"),
    ladder("small@medium", "mid@medium", "frontier@medium"),
    ladder("mid@low", "frontier@medium"),
]
MODELS = [
    f"{model}@{effort}" for model in ("small", "mid", "frontier") for effort in ("low", "high")
]
DESK_CLASSES = {
    "lookup": {"share": 0.45, "difficulty": -1.2, "prompt_tokens": 2000},
    "billing": {"share": 0.3, "difficulty": -0.2, "prompt_tokens": 5000},
    "outage": {"share": 0.17, "difficulty": 0.5, "prompt_tokens": 12000},
    "legal": {"share": 0.08, "difficulty": 0.9, "prompt_tokens": 30000},
}
DESK = {
    "include": ["coding-models"],
    "workload": {"classes": DESK_CLASSES},
    "verifier": {"false_reject": 0.05, "false_accept": 0.1, "cost": 0.002},
    "policies": {"first": {"route": "frontier@low", "limits": {"attempts": 2}}},
}
JUDGED = {
    "include": ["coding-models", "llm-judge"],
    "workload": {
        "classes": {
            "reword": {"share": 0.55, "difficulty": -1.5, "prompt_tokens": 1500},
            "summarise": {"share": 0.35, "difficulty": -0.5, "prompt_tokens": 20000},
            "advise": {"share": 0.1, "difficulty": 0.6, "prompt_tokens": 6000},
        }
    },
    "policies": {"first": {"route": "mid@high"}},
}
# The scenario, the space, and the number of tasks behind the truth.
SPACES = {
    "coding": (
        "uniform-or-routed",
        per_class(CODING_CLASSES, CODING_ROUTES) | {"limits.attempts": [3, 4]},
        200_000,
    ),
    "desk": (
        DESK,
        per_class(DESK_CLASSES, [*MODELS[::2], ladder(*MODELS[::2]), ladder(*MODELS[1::2])])
        | {"limits.attempts": [2, 3], "retry": ["continue", "restart"]},
        200_000,
    ),
    "judged": (
        JUDGED,
        per_class(
            JUDGED["workload"]["classes"],
            [
                *MODELS,
                *starmap(ladder, combinations(MODELS[::2], 2)),
                *starmap(ladder, combinations(MODELS[1:], 4)),
            ][:13],
        ),
        200_000,
    ),
    "rungs": (
        JUDGED | {"verifier": {"false_accept": 0.15, "false_reject": 0.02}},
        {f"route.ladder.{rung}": MODELS for rung in range(3)}
        | {"limits.attempts": [2, 3, 4, 5, 6], "retry": ["continue", "restart"]},
        200_000,
    ),
    "ladders": (
        DESK,
        {f"route.ladder.{rung}": MODELS for rung in range(3)}
        | {"limits.attempts": [3, 4], "limits.cost": [0.02, 0.05, 0.1, 0.2, "none"]},
        200_000,
    ),
}


def policy_of(settings):
    policy = {}
    for key, value in settings.items():
        *parents, last = key.split(".")
        node = policy
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = copy.deepcopy(value)
    if isinstance(policy["route"], dict) and isinstance(policy["route"].get("ladder"), dict):
        policy["route"] = ladder(*policy["route"]["ladder"].values())
    return policy


def run_plainly(scenario, policies, tasks):
    """Each policy's columns, with the first policy's other settings."""
    data = scenario.to_dict()
    first = data["policies"][scenario.policies[0]]
    step = max(1, min(100, 1_000_000 // tasks))
    for start in range(0, len(policies), step):
        named = {str(at): first | each for at, each in enumerate(policies[start : start + step])}
        some = simlab.load(data | {"policies": named}, tasks=tasks, seed=TRUTH_SEED)
        yield from simulate(some).policies.values()


def chunked(columns, among=True):
    """Mean cost and success of each chunk of tasks."""
    both = np.stack([columns["cost"] * among, columns["success"] * among], axis=-1)
    return both.reshape(-1, CHUNK, 2).mean(axis=1)


def by_parts(scenario, candidates, tasks):
    """A policy that routes by class is, run for run, a patchwork of uniform ones."""
    classes = list(scenario.spec.workload.classes)

    def uniform(candidate, name):
        shared = {key: value for key, value in candidate.items() if "by_class" not in key}
        return policy_of(shared | {"route": candidate[f"route.by_class.{name}"]})

    parts = {repr(p): p for each in candidates for p in (uniform(each, name) for name in classes)}
    tables = {
        key: [chunked(columns, columns["task_class"] == at) for at in range(len(classes))]
        for key, columns in zip(parts, run_plainly(scenario, [*parts.values()], tasks), strict=True)
    }
    found = [
        sum(tables[repr(uniform(each, name))][at] for at, name in enumerate(classes))
        for each in candidates
    ]
    middle = len(candidates) * 2 // 3
    (direct,) = run_plainly(scenario, [policy_of(candidates[middle])], 4 * CHUNK)
    assert np.allclose(chunked(direct), found[middle][:4])
    return candidates, np.array(found)


def by_screening(scenario, candidates, tasks, first):
    """More runs for all that are within four standard errors of being good."""
    for size in (2 * CHUNK, 12 * CHUNK, 80 * CHUNK, tasks):
        runs = run_plainly(scenario, [policy_of(each) for each in candidates], size)
        if size == tasks:
            return candidates, np.array([chunked(columns) for columns in runs])
        figures = []
        for columns in runs:
            cost, success = columns["cost"], columns["success"] * 1.0
            ratio, gain = cost.sum() / success.sum(), success - first["success"][:size]
            errors = np.std([(cost - ratio * success) / success.mean(), gain], axis=1) / size**0.5
            figures.append([ratio, gain.mean(), *(4 * errors)])
        ratio, gain, ratio_reach, gain_reach = np.array(figures).T
        bar = NEAR * (ratio + ratio_reach)[gain - gain_reach > 0].min(initial=np.inf)
        is_kept = (ratio - ratio_reach < bar) & (gain + gain_reach > -SUCCESS_TOLERANCE)
        candidates = [each for each, kept in zip(candidates, is_kept, strict=True) if kept]
    raise AssertionError


def truth(scenario, space, tasks):
    """Candidates, their figures by chunk, and the first policy's."""
    candidates = [dict(zip(space, each, strict=True)) for each in product(*space.values())]
    (first,) = run_plainly(scenario, [{}], tasks)
    if any("by_class" in key for key in space):
        return *by_parts(scenario, candidates, tasks), chunked(first)
    return *by_screening(scenario, candidates, tasks, first), chunked(first)


def figures_of(table, first):
    cost, success = table.mean(axis=1).T
    return cost / success, success - first[:, 1].mean()


def tasks_for_enumeration(table, first, is_good):
    """The least N at which 9 of 10 samples give a good pick, and whether there was one."""
    spread = (table[..., 1] - first[:, 1]).std(axis=1)
    sizes = [n for n in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 80) if 10 * n <= len(first)]
    for size, errors in product(sizes, (0, 1, 2)):
        hits = []
        for start in range(0, len(first) - size + 1, size):
            ratio, gain = figures_of(table[:, start : start + size], first[start : start + size])
            hits.append(
                is_good[np.where(gain >= errors * spread / size**0.5, ratio, np.inf).argmin()]
            )
        if np.mean(hits) >= 0.9:
            return size * CHUNK, True
    return sizes[-1] * CHUNK, False


def benchmark(name, seeds, cache):
    source, space, tasks = SPACES[name]
    scenario, kept = simlab.load(source), cache and cache / f"{name}.pickle"
    if kept and kept.exists():
        candidates, table, first = pickle.loads(kept.read_bytes())
    else:
        candidates, table, first = truth(scenario, space, tasks)
        if kept:
            kept.write_bytes(pickle.dumps((candidates, table, first)))
    table = np.concatenate([table, first[None]])  # Keeping the first policy is always a choice.
    ratio, gain = figures_of(table, first)
    best = ratio[gain >= 0].min()
    is_good = (ratio <= NEAR * best) & (gain >= -SUCCESS_TOLERANCE)
    size = np.prod([len(choices) for choices in space.values()])
    needed, was_enough = tasks_for_enumeration(table, first, is_good)
    more = "" if was_enough else "more than "
    print(f"{name}: {size:,} policies, {is_good.sum()} good; the best costs ${best:.4f}")
    print(f"  enumeration needs {more}{needed:,} tasks each: {size * needed:,} runs", flush=True)

    hits, runs, seconds = 0, [0], [0.0]
    for seed in range(1, seeds + 1):
        started = time.perf_counter()
        found = simlab.optimize(scenario, space=space, seed=seed)
        seconds.append(time.perf_counter() - started)
        runs.append(found.search_runs + sum(p.runs for p in found.confirmation.policies.values()))
        at = next((at for at, each in enumerate(candidates) if holds(found.policy, each)), None)
        at = -1 if found.outcome == "first_is_best" else at
        hits += at is not None and is_good[at]
        place = (
            "hopeless"
            if at is None
            else f"{ratio[at] / best - 1:+.1%}, {gain[at] * 100:+.2f} points"
        )
        print(
            f"  seed {seed}: {place}, {found.outcome}, {runs[-1]:,} runs, {seconds[-1]:.1f} s",
            flush=True,
        )
    print(
        f"  good in {hits} of {seeds}; at most {max(runs):,} runs with the confirmation"
        f" ({max(runs) / size / needed:.1%} of enumeration's) and {max(seconds):.1f} s"
    )


def holds(policy, settings):
    def value_at(node, key):
        for part in key.split("."):
            is_listed = isinstance(node, list)
            node = (
                node[int(part)] if is_listed else node.get(part) if isinstance(node, dict) else None
            )
        return node

    return all(value_at(policy, key) == value for key, value in settings.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="*", default=list(SPACES), help=", ".join(SPACES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the truth between calls")
    options = parser.parse_args()
    for space_name in options.spaces:
        benchmark(space_name, options.seeds, options.cache)
