description: What does an SDK agent gain by following the skill? The model's figures are illustrative.

workload:
  tasks: 400
  clustering: 50%
  classes:
    problem: {share: 80%, prompt_tokens: 500}
    small_talk: {difficulty: -4, prompt_tokens: 100}

models:
  solver:
    price: {input: 1.25, output: 10}
    accuracy: 60%
    tokens_per_second: 80
    reasoning_tokens: {median: 3000, sigma: 0.4}
    output_tokens: 200

policies:
  once: {agent: "agent:solve_once"}
  heavy: {agent: "agent:solve"}
