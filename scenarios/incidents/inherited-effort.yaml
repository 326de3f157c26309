description: Trivial children inherit the parent's top tier and effort.
include: support-agent

workload:
  classes:
    ticket: {tool_calls: 1, spawns: {role: explore_files, count: 4}}
  roles:
    explore_files: {complexity: trivial, difficulty: -3, tool_calls: 1, prompt_tokens: 2k, tools: search}

defaults:
  promises: {trivial_effort: low}

policies:  # Both start from `controls: recommended`.
  naive: {}
  guarded:
    subagent_defaults:
      explore_files: {tier: small, reasoning_effort: low}

expect:
  naive: {breaks: route_fidelity}
  guarded: {holds: route_fidelity, cheaper_than: naive}
