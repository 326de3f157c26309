# Fitted by simlab from table: 400 rows, 200 tasks. List this file under `include` in a scenario,
# and route to its models.

format_version: 1

workload:
  tasks: 40k
  correlation:
    task: 69.35%  # measured, n=200
    model_of_rest: 40%  # assumed
    size: 2.99%  # measured, n=200

models:
  cheap:
    accuracy: 59.5%  # measured, n=200
    attempt:
      cost: {mean: 0.1968, sigma: 0.7303, per_difficulty: 1.552}  # measured, n=200
  strong:
    accuracy: 79.5%  # measured, n=200
    attempt:
      cost: {mean: 1.059, sigma: 0.8139, per_difficulty: 1.561}  # measured, n=200

verifier: {audited: false}

defaults:
  retry: restart
  limits: {default_attempts: 1}

# How far the values above may be off. Each list holds standard errors, on the probit scale for a
# probability and else on the log scale. The first is the value's own; the others go with draws
# that all values share. `--set uncertainty=off` takes the values as exact.
uncertainty:
  table:
    notes:
      - "No model tried a task twice, so how far a retry repeats a failure is assumed, within a wide range. Log a second trial of 100 tasks."
      - "Each row is taken as one attempt, with any retries of its own inside it. If runs were retried, log an attempt column, or simulated retries will come on top of them."
      - "To measure escapes, audit some runs that passed, and log that as `correct`."
      - "Steps are unknown. To ask about step limits or tool faults, log `model_calls`."
      - "Latency is not measured. To ask about it, log `seconds`."
    errors:
      workload:
        correlation:
          task: [0.21, 0.04, 0.01, 0, 0.02, -0.06]
          model_of_rest: [0, 0, 0, 0.8, 0, 0]
          size: [1.16, -0.17, 0.13, 0, -0.04, -0.03]
      models:
        cheap:
          accuracy: [0.05, -0.053, 0.039, 0, 0.029, -0.022]
          attempt:
            cost:
              mean: [0.042, 0.009, -0.037, 0, -0.001, 0.003]
              sigma: [0.041, -0.015, -0.042, 0, 0.05, -0.005]
              per_difficulty: [0.051, -0.012, -0.019, 0, 0.014, 0.009]
        strong:
          accuracy: [0.072, -0.052, 0.038, 0, 0.011, 0.026]
          attempt:
            cost:
              mean: [0.043, 0.05, 0.003, 0, 0.003, -0.006]
              sigma: [0.05, 0.046, 0.025, 0, 0.029, 0.011]
              per_difficulty: [0.045, 0.03, 0.022, 0, 0.019, 0.005]
