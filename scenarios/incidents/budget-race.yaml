description: Parallel calls all see the same balance, and together overshoot the cap.
include: support-agent

workload:
  tasks: 50
  classes:
    ticket: {tool_calls: 0, spawns: {role: reviewer, count: 12, needs: advisory}}
  roles:
    reviewer: {prompt_tokens: 40k}

defaults:
  limits: {cost: $1}
  promises: {cost: $1.30}  # The limit, and one more call.

policies:  # Both start from `controls: recommended`.
  naive: {reserve: false}
  guarded: {}

expect:
  naive: {breaks: budget_holds}
  guarded: {holds: budget_holds}
