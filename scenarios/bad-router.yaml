description: >-
  How bad may a router be before it loses to sending everything to the frontier model at low effort,
  which succeeds about as often? At 20% it only guesses. All figures are illustrative.
include: [coding-models, coding-tools, test-suite, task-classes]

workload: {tasks: 4000}

defaults:
  controls: recommended
  limits: {attempts: 3, steps: 60, time: 30m}
  route:
    by_class:  # The routes of the included policy `by_class`, whose router is perfect.
      mechanical: small@low
      surgical: {ladder: [small@low, mid@medium]}
      exploratory: {ladder: [mid@medium, mid@high]}
      critical: frontier@high
    default: mid@medium

policies:
  right_90: {router: {accuracy: 90%, cost: $0.001, latency: 0.5s}}
  right_60: {router: {accuracy: 60%, cost: $0.001, latency: 0.5s}}
  right_20: {router: {accuracy: 20%, cost: $0.001, latency: 0.5s}}
  uniform: {route: frontier@low}
