description: Which effort is cheapest per success? All figures are illustrative.
include: [coding-models, coding-tools, test-suite]

workload:
  tasks: 5000
  volume: 50k
  classes:
    small_fix: {share: 60%, difficulty: -0.3, tool_calls: 4, prompt_tokens: 4k}
    feature: {share: 40%, difficulty: 0.4, tool_calls: 7, prompt_tokens: 8k}

faults:
  - {kind: tool_timeout, rate: 2%}

defaults:
  controls: recommended
  limits: {attempts: 3}

policies:
  low: {route: mid@low}
  high: {route: mid@high}
  ladder: {route: {ladder: [mid@low, mid@medium, mid@high]}}
