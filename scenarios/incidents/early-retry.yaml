description: The client ignores the provider's wait hint. Pairs with dead-quota.
include: support-agent

faults:
  - {kind: rate_limit, calls: [2], retry_after: 20s}

policies:  # Both start from `controls: recommended`.
  naive:
    provider: {honour_retry_after: false}
  guarded: {}

expect:
  naive: {breaks: no_futile_retry}
  guarded: {holds: no_futile_retry, success_rate: {at_least: 80%}}
