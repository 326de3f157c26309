description: Children spawn children, and keep spending after the root has ended.
include: support-agent

workload:
  tasks: 10
  classes:
    ticket: {spawns: {role: helper, count: 3, needs: advisory}}
  roles:
    helper: {prompt_tokens: 2k, spawns: {role: helper, count: 2, needs: advisory}}

defaults:
  limits: {time: 70s}

policies:  # Both start from `controls: recommended`.
  naive:
    subagents: {max_depth: 6, share_budget: false, cancel: false}
  guarded: {}

expect:
  naive: {breaks: budget_holds}
  guarded: {holds: budget_holds}
