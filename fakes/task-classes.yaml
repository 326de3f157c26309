description: Five classes of coding task, and a policy `by_class` that gives each its usual route.

# Shares, difficulties, sizes and the cost of an escape are illustrative.
workload:
  classes:
    mechanical:
      {share: 30%, difficulty: -1.8, tool_calls: 2, prompt_tokens: 3k, complexity: trivial,
       verifiability: high, ambiguity: low}
    surgical:
      {share: 30%, difficulty: -0.7, tool_calls: 4, prompt_tokens: 4k, complexity: simple,
       verifiability: high, ambiguity: low}
    integrated: {share: 20%, difficulty: 0, tool_calls: 6, prompt_tokens: 6k, risk: medium}
    exploratory:
      {share: 15%, difficulty: 0.4, tool_calls: 8, prompt_tokens: 6k, complexity: complex,
       verifiability: low, ambiguity: high}
    critical:
      {share: 5%, difficulty: 0.6, tool_calls: 6, prompt_tokens: 8k, complexity: complex,
       risk: high, topics: [auth, payments], escape_cost: $2}

policies:
  by_class:
    route:
      by_class:
        mechanical: small@low
        surgical: {ladder: [small@low, mid@medium]}
        integrated: mid@medium
        exploratory: {ladder: [mid@medium, mid@high]}
        critical: frontier@high
      default: mid@medium
