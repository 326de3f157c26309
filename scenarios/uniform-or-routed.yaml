description: Is one route for everything worse than routing by class? All figures are illustrative.
include: [coding-models, coding-tools, test-suite, task-classes]

workload: {tasks: 5000, volume: 50k}

defaults:
  controls: recommended
  limits: {attempts: 3, steps: 60, time: 30m}

policies:
  uniform_mid: {route: mid@medium}
  uniform_top: {route: frontier@high}
