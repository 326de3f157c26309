description: Reasoning uses the whole output cap, and the empty reply is taken as done.
include: support-agent

models:
  main:
    output_cap: 2000
    efforts:
      high: {reasoning_tokens: {median: 1200, sigma: 0.5}}

verifier: {false_accept: 75%}

policies:  # Both start from `controls: recommended`.
  naive:
    on_empty: accept
  guarded: {}

expect:
  naive: {breaks: honest_outcome}
  guarded: {holds: honest_outcome, success_rate: {at_least: 80%}}
