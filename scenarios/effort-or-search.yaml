description: >-
  When a quarter of tasks lack a fact, does more effort or a search tool help? All figures are
  illustrative.
include: [coding-models, test-suite]

workload:
  tasks: 5000
  classes:
    fix: {tool_calls: 4, prompt_tokens: 4k}

tools:
  read: {latency: 0.2s, result_tokens: 1200, idempotent: true}
  search: {latency: 3s, result_tokens: 2000, cost: $0.01, idempotent: true}

faults:
  - {kind: missing_evidence, rate: 25%, found_by: search}

defaults:
  controls: recommended
  route: mid@low
  tools: {held_back: search}

policies:
  more_effort: {escalation: {failed_check: [raise_effort, raise_effort]}}
  search_on_failure: {escalation: {failed_check: [gather, raise_effort]}}
  search_always: {escalation: {failed_check: [raise_effort, raise_effort]}, tools: {held_back: []}}
