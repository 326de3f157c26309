description: >-
  At about equal cost, is heavy thinking better than a vote, best-of-N, or one call at higher effort?
  The model's figures are illustrative, and so is deliberation's small lead over voting.

workload:
  tasks: 2000
  classes:
    problem: {prompt_tokens: 500}

models:
  solver:
    price: {input: 1.25, output: 10}
    tokens_per_second: 80
    output_tokens: 200
    efforts:
      medium: {accuracy: 60%, reasoning_tokens: {median: 3000, sigma: 0.4}}
      xhigh: {accuracy: 76%, reasoning_tokens: {median: 27000, sigma: 0.4}}

# A weak judge that reads each answer. Only best_of asks it; the others hand in what they have.
verifier:
  checks:
    hand_in: {false_accept: 100%}
    judge: {false_reject: 10%, false_accept: 40%, cost: $0.02}

defaults:
  limits: {attempts: 1}
  checks: {run: hand_in}

policies:
  heavy: {route: {heavy: {k: 7, thinker: solver@medium, deliberator: solver@medium}}}
  vote: {route: {vote: {k: 9, thinker: solver@medium}}}
  best_of: {route: {best_of: {k: 8, thinker: solver@medium}}, checks: {run: judge}}
  one_long_call: {route: solver@xhigh}
