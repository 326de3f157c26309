description: >-
  What do eight children, each with eight of its own, cost at each depth? All figures are
  illustrative.
include: [coding-models, coding-tools]

workload:
  tasks: 40
  classes:
    survey:
      prompt_tokens: 6k
      spawns: {role: explore_area, count: 8, needs: advisory, helps: 0.6}
  roles:
    explore_area:
      {difficulty: -1, tool_calls: 1, prompt_tokens: 3k, complexity: simple, tools: search,
       spawns: {role: explore_files, count: 8, needs: advisory, helps: 0.3}}
    explore_files: {difficulty: -1.5, tool_calls: 1, prompt_tokens: 2k, complexity: trivial, tools: read}

defaults:
  route: frontier@high
  limits: {attempts: 1}

policies:
  depth_1: {subagents: {max_depth: 1}}
  depth_2: {}
  depth_2_routed:
    subagent_defaults:
      explore_area: {tier: mid, reasoning_effort: low}
      explore_files: {tier: small, reasoning_effort: low}
