description: A stream goes silent for good. Pairs with slow-thinker.
include: support-agent

faults:
  - {kind: stream_stall, calls: [2]}

policies:  # Both start from `controls: recommended`.
  naive:
    provider: {idle_timeout: none}
    interrupt: false
  guarded: {}

expect:
  naive: {breaks: [deadline_holds, terminates]}
  guarded: {holds: [deadline_holds, terminates], success_rate: {at_least: 80%}}
