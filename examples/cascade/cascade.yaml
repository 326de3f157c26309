description: Does trying the small model first pay? The log behind it is illustrative.
include: [fitted.yaml]  # Written by `simlab fit runs.csv`.
workload: {volume: 20k}
policies:
  large: {route: large}
  cascade: {route: {ladder: [small, large]}}
