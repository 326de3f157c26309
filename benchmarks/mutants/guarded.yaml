description: Every control on, with promises as tight as the controls allow. Figures are illustrative.

workload:
  classes:
    short: {tool_calls: 3, prompt_tokens: 3000, tools: [search, refund, search]}
    long: {tool_calls: 20, prompt_tokens: 3000, tools: [search, refund, search]}
    risky: {share: 10%, tool_calls: 3, prompt_tokens: 3000, tools: [search, deploy, wipe]}

models:
  main:
    price: {input: 4, cached_input: 1, output: 20}
    context_window: 50k
    output_cap: 3000
    first_token: 1s
    tokens_per_second: 80
    output_tokens: 100
    per_difficulty: {tokens: 1.8}
    efforts:
      low: {accuracy: 40%, reasoning_tokens: {median: 200, sigma: 0.4}}
      high: {accuracy: 50%, reasoning_tokens: {median: 500, sigma: 0.4}}
  backup:
    price: {input: 0.5, output: 2}
    context_window: 50k
    output_cap: 3000
    first_token: 1s
    tokens_per_second: 20
    efforts:
      medium: {accuracy: 30%, reasoning_tokens: 100, output_tokens: 100}
  thinker:
    price: {input: 4, output: 20}
    context_window: 1M
    output_cap: 3000
    tokens_per_second: 20
    efforts:
      high: {accuracy: 30%, reasoning_tokens: {median: 1500, sigma: 0.2}, output_tokens: 100}

tools:
  search: {latency: 1s, result_tokens: {median: 1500, sigma: 0.8}, idempotent: true}
  refund: {latency: 2s, result_tokens: 50}
  deploy: {latency: 2s}
  wipe: {}

verifier:
  redo: 20%
  checks:
    lint: {false_accept: 60%, latency: 2s}
    tests: {false_reject: 10%, false_accept: 20%, latency: 20s}

defaults:
  controls: recommended
  limits: {output_tokens: 15k, cost: $0.80, same_check: 2}
  tools: {retries: 3, ask: deploy, deny: wipe}
  person: {delay: {median: 2m, sigma: 1.5}, approval_rate: 50%}
  checks: {timeout: 2m}
  promises:
    steps: 30
    output_tokens: 18k  # The limit, and one more call.
    cost: $1.70
    deadline: 15m
    tries: 4
    repeats: 3
    steps_without_progress: 12
    fallback_time: 61s

policies:
  resilient:
    route: main@high
    fallback: {routes: [backup]}
    compaction: {at_tokens: 12k}
    promises: {cost: $1.10}
  patient:
    route: thinker
    compaction: off
    limits: {cost: $0.30}
    promises: {cost: $0.80}
  terse:  # So that the token limit doesn't end every long stall before the progress guard can.
    route: main@low
    compaction: {at_tokens: 30k}
