description: >-
  How does each class of failure look? Try `simlab replay failure-classes --first tool`, and likewise
  reasoning, orchestration, verification and evidence. All figures are illustrative.
include: support-agent

workload: {tasks: 2000}

verifier: {latency: 10s}

faults:
  - {kind: tool_error, tool: search, rate: 4%, per: run}
  - {kind: stuck_call, rate: 1%}
  - {kind: false_accept, rate: 20%}
  - {kind: missing_evidence, rate: 4%}

policies:
  agent: {limits: {attempts: 2}}
