description: Switching effort mid-run misses the prompt cache, so the cheaper route costs more.
include: support-agent

workload:
  tasks: 1000
  classes:
    ticket: {prompt_tokens: 60k}

policies:  # Both start from `controls: recommended`.
  naive:
    route:
      steps: {plan: main@high, execute: main@low, replan_every: 3}
  guarded: {route: main@high}

expect:
  guarded: {cheaper_than: naive}
