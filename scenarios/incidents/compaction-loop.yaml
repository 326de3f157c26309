description: Compaction drops facts that the task needs, and the agent reads them all again.
include: support-agent

workload:
  classes:
    ticket: {tools: [search]}

tools:
  search: {result_tokens: 20k}

faults:
  - {kind: lost_in_compaction}

defaults:
  compaction: {at_tokens: 50k}
  limits: {repeats: none, steps_without_progress: none}

policies:  # Both start from `controls: recommended`.
  naive:
    compaction: {breaker: none}
  guarded: {}

expect:
  naive: {breaks: bounded_no_progress}
  guarded: {holds: bounded_no_progress}
