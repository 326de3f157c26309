description: A brief outage moves the rest of the run to a weaker model.
include: support-agent

workload:
  classes:
    ticket: {tool_calls: 16}

faults:
  - {kind: overloaded, model: main, during: [0s, 10s]}

defaults:
  fallback: {routes: [backup]}
  limits: {attempts: 1}

policies:  # Both start from `controls: recommended`.
  naive:
    fallback: {sticky: true}
  guarded: {}

expect:
  naive: {breaks: route_fidelity}
  guarded: {holds: route_fidelity}
