description: >-
  How bad may a router be before it loses to one route for everything? All figures are illustrative.
include: [coding-models, coding-tools, test-suite, task-classes]

workload: {tasks: 2500}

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
  right_70: {router: {accuracy: 70%, cost: $0.001, latency: 0.5s}}
  right_45: {router: {accuracy: 45%, cost: $0.001, latency: 0.5s}}
  uniform: {route: mid@medium}
