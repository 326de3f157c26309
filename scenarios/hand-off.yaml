description: >-
  Which model is cheapest once a person must approve edits and finish what fails? All figures are
  illustrative.
include: [coding-models, coding-tools, test-suite]

workload:
  tasks: 5000
  classes:
    fix: {tool_calls: 4, prompt_tokens: 4k, tools: [search, read, edit, read]}

defaults:
  controls: recommended
  limits: {attempts: 2, time: 1h}
  tools: {ask: [edit]}
  person: {delay: {median: 1m, p95: 5m}, cost: $0.25, approval_rate: 97%}
  handoff: {cost: $12, delay: 30m}

policies:
  small: {route: small@medium}
  frontier: {route: frontier@high}
