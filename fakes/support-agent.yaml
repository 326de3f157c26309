description: The small world of the incident scenarios, with its promises.

workload:
  tasks: 200
  classes:
    ticket: {tool_calls: 4, prompt_tokens: 3000, tools: [search, search, refund, search]}

models:
  main:
    basis: &basis illustrative, not measured.
    tier: frontier
    price: {input: 4, cached_input: 0.4, output: 20}
    context_window: 200k
    first_token: {median: 0.6s, p95: 1.5s}
    tokens_per_second: 80
    output_tokens: 150
    default_effort: high
    efforts:
      low: {accuracy: 80%, reasoning_tokens: {median: 200, sigma: 0.4}}
      high: {accuracy: 90%, reasoning_tokens: {median: 800, sigma: 0.4}}
  backup:
    basis: *basis
    tier: small
    price: {input: 0.5, output: 2}
    context_window: 200k
    first_token: 0.4s
    tokens_per_second: 150
    output_tokens: 150
    efforts:
      low: {accuracy: 45%, reasoning_tokens: 200}
      medium: {accuracy: 55%, reasoning_tokens: 800}

tools:
  search: {basis: *basis, latency: {median: 1s, p95: 3s}, result_tokens: 500, idempotent: true}
  refund: {basis: *basis, latency: 2s, result_tokens: 50}

defaults:
  route: main@high
  controls: recommended
  promises:
    cost: $10
    steps: 30
    deadline: 15m
    tries: 4
    steps_without_progress: 12
    repeats: 3
    fallback_time: 90s
