description: The model sends one command again after every result.
include: support-agent

faults:
  - {kind: stuck_call, calls: [2]}

policies:  # Both start from `controls: recommended`.
  naive:
    limits: {repeats: none, steps_without_progress: none}
  guarded: {}

expect:
  naive: {breaks: bounded_no_progress}
  guarded: {holds: bounded_no_progress}
