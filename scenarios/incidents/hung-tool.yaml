description: A tool never returns, and a cost cap can't fire while nothing is spent.
include: support-agent

faults:
  - {kind: tool_hang, tool: search}

defaults:
  limits: {cost: $1}
  tools: {timeout: none}

policies:  # Both start from `controls: recommended`.
  naive:
    interrupt: false
  guarded: {}

expect:
  naive: {breaks: [deadline_holds, terminates]}
  guarded: {holds: [deadline_holds, terminates]}
