description: >-
  What would low-then-high escalation cost GPT-5 on Aider's polyglot benchmark? The rows low, medium
  and high are calibration: they are set to match the leaderboard, and prove nothing. The row
  low-then-high is an unvalidated prediction.
include: gpt5-aider

workload: {tasks: 10000}

defaults:
  limits: {attempts: 2}

policies:
  low: {route: gpt-5@low}
  medium: {route: gpt-5@medium}
  high: {route: gpt-5@high}
  low-then-high: {route: {ladder: [gpt-5@low, gpt-5@high]}}
