description: A right answer fails its check, and the loop escalates to a dearer model.
include: support-agent

workload: {tasks: 2000}

verifier: {false_reject: 25%, latency: 10s, cost: $0.002}

defaults:
  route: {ladder: [main@low, main@high]}

policies:  # Both start from `controls: recommended`.
  naive:
    checks: {rechecks: 0}
  guarded: {}

expect:
  guarded: {cheaper_than: naive}
