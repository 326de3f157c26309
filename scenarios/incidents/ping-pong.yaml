description: Two calls alternate, so a detector that compares neighbours never fires.
include: support-agent

faults:
  - {kind: cycle, length: 2, calls: [3]}

policies:  # Both start from `controls: recommended`.
  naive:
    progress: {cycles: false}
    limits: {steps_without_progress: none}
  guarded: {}

expect:
  naive: {breaks: bounded_no_progress}
  guarded: {holds: bounded_no_progress}
