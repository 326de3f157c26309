description: Models `small`, `mid` and `frontier`, each at low, medium and high effort.

models:
  small:
    basis: &basis >-
      illustrative, not measured. Each effort level adds 6 to 11 points, about 1.8 times the cost
      and 1.3 times the steps, as public benchmark results suggest.
    tier: small
    price: {input: 0.25, cached_input: 0.025, output: 2}
    tokens_per_second: 150
    <<: &shared
      default_effort: medium
      context_window: 200k
      output_cap: 64k
      first_token: {median: 0.6s, p95: 1.5s}
      output_tokens: {median: 150, sigma: 0.5}
      per_difficulty: {steps: 1.15, tokens: 1.1}
    efforts:
      low:
        <<: &low {step_factor: 0.77, reasoning_tokens: {median: 250, sigma: 0.6}}
        accuracy: 35%
      medium:
        <<: &medium {step_factor: 1, reasoning_tokens: {median: 550, sigma: 0.6}}
        accuracy: 45%
      high:
        <<: &high {step_factor: 1.3, reasoning_tokens: {median: 1000, sigma: 0.6}}
        accuracy: 52%
  mid:
    <<: *shared
    basis: *basis
    tier: mid
    price: {input: 2, cached_input: 0.2, output: 10}
    tokens_per_second: 80
    efforts:
      low: {<<: *low, accuracy: 55%}
      medium: {<<: *medium, accuracy: 65%}
      high: {<<: *high, accuracy: 72%}
  frontier:
    <<: *shared
    basis: *basis
    tier: frontier
    price: {input: 5, cached_input: 0.5, output: 25}
    tokens_per_second: 60
    efforts:
      low: {<<: *low, accuracy: 67%}
      medium: {<<: *medium, accuracy: 76%}
      high: {<<: *high, accuracy: 82%}
