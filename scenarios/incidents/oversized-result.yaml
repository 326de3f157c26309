description: One tool result overflows the context window.
include: support-agent

faults:
  - {kind: oversized_result, tool: search, calls: [2], tokens: 500k}
  - {kind: lost_in_truncation, rate: 50%}

policies:  # Both start from `controls: recommended`.
  naive:
    tools: {max_result_tokens: none}
    compaction: off
  guarded: {}

expect:
  naive: {breaks: valid_request}
  guarded: {holds: valid_request, success_rate: {at_least: 80%}}
