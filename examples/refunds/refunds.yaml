description: Does a hand-written SDK loop keep its promises? All figures are illustrative.

workload:
  tasks: 200
  classes:
    ticket: {tool_calls: 2, prompt_tokens: 2000, tools: [look_up_order, refund]}

models:
  support:
    price: {input: 2, output: 10}
    accuracy: 85%
    first_token: 0.5s
    tokens_per_second: 100
    reasoning_tokens: {median: 1800, sigma: 0.2}
    output_tokens: 60

tools:
  look_up_order: {replaces: "shop:look_up_order", latency: 1s, result_tokens: 300, idempotent: true}
  refund: {replaces: "shop:refund", latency: 2s, result_tokens: 30}

defaults:
  promises: {tries: 3, output_tokens: 20k}

policies:
  buggy: {agent: "buggy:solve"}
  mended: {agent: "mended:solve"}
