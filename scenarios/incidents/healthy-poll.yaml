description: A guard kills a slow but healthy job. Pairs with busy-poll.
include: support-agent

faults:
  - {kind: slow_job, tool: search, calls: [1], duration: 4m}

policies:  # Both start from `controls: recommended`.
  naive:
    progress: {poll_allowance: 0s}
  guarded: {}

expect:
  naive: {breaks: no_false_stop}
  guarded: {holds: no_false_stop, success_rate: {at_least: 80%}}
