"""Repeated trials on tau-bench, and a retry policy that was really run on HumanEval."""

from math import comb

import polars as pl
from predictions import simulate

TRIALS = 4
RETRY_ATTEMPTS = 5
# The study's check runs a task's example tests, which a wrong answer often passes.
CHECK = {"false_accept": "50%", "false_reject": "2%"}


def pass_all(rows, outcome):
    """pass^k: the chance that k trials of one task all succeed."""
    wins = rows.group_by("task").agg(pl.col(outcome).sum())[outcome].to_list()
    return [sum(comb(n, k) for n in wins) / comb(TRIALS, k) / len(wins) for k in range(1, 5)]


def tau_bench(folder):
    log = folder / "tau_bench_airline.csv"
    result = simulate(
        log, {"agent": {"route": "agent"}}, tasks=400_000, scenario={"trials": TRIALS}
    )
    true, fitted = pass_all(pl.read_csv(log), "reward"), pass_all(result.table(), "success")
    print("tau-bench airline, pass^1 to pass^4:")
    for title, rates in {
        "recorded": true,
        "fitted": fitted,
        "independence": [true[0] ** k for k in range(1, 5)],
    }.items():
        print(f"  {title:14}" + "".join(f"{rate:8.1%}" for rate in rates))


def humaneval(folder):
    rows = pl.read_csv(folder / "humaneval_policies.csv")
    single, retried = (rows.filter(policy=f"{name}_gpt4turbo") for name in ("single", "retry"))
    ends = retried.filter(is_last_attempt=1)
    policy = {"route": single["model"][0], "limits": {"attempts": RETRY_ATTEMPTS}}
    print("HumanEval, GPT-4 Turbo with up to 5 attempts, predicted from its single calls:")
    print(f"  {'one call':44}{single['task_solved'].mean():7.1%} solved")
    print(f"  {'recorded':44}{ends['task_solved'].mean():7.1%} {ends['attempt'].mean():6.2f} calls")
    for check in (CHECK, {"false_accept": "0%", "false_reject": "0%"}):
        result = simulate(single, {"retry": policy}, scenario={"verifier": check})
        # The study hands in its last answer even if the check failed it.
        solved, calls = result.table().select(pl.col("correct", "model_calls").mean()).row(0)
        title = f"{check['false_accept']} false accepts, {check['false_reject']} false rejects"
        print(f"  {title:44}{solved:7.1%} {calls:6.2f} calls")


def main(folder):
    tau_bench(folder)
    humaneval(folder)
