description: A fallback model rejects the effort carried over to it, and the 400 is retried.
include: support-agent

faults:
  - {kind: overloaded, model: main}

defaults:
  fallback: {routes: [backup]}

policies:  # Both start from `controls: recommended`.
  naive:
    fallback: {map_effort: false}
    provider: {classify: false}
  guarded: {}

expect:
  naive: {breaks: [no_futile_retry, valid_request]}
  guarded: {holds: valid_request, success_rate: {at_least: 50%}}
