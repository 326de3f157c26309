description: A write commits, its reply times out, and the next try commits again.
include: support-agent

faults:
  - {kind: tool_timeout, tool: refund, calls: [1], committed: true}

policies:  # Both start from `controls: recommended`.
  naive:
    tools: {idempotency_keys: false}
  guarded: {}

expect:
  naive: {breaks: effect_at_most_once}
  guarded: {holds: effect_at_most_once, success_rate: {at_least: 80%}}
