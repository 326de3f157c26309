description: A spent quota is retried as if it were a brief throttle. Pairs with early-retry.
include: support-agent

faults:
  - {kind: quota_exhausted, calls: [2]}

policies:  # Both start from `controls: recommended`.
  naive:
    provider: {classify: false, backoff: 5m}
    limits: {time: none}
  guarded: {}

expect:
  naive: {breaks: [no_futile_retry, deadline_holds]}
  guarded: {holds: [no_futile_retry, deadline_holds], latency_p95: {at_most: 1m}}
