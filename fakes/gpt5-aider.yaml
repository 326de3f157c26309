description: GPT-5 at three efforts, calibrated on Aider's polyglot benchmark.

# Source: the Aider leaderboard (github.com/Aider-AI/aider, Apache-2.0), runs of 23 and 25 August
# 2025, 225 exercises each. An exercise gets a second try that has seen the test output.
#
# Measured there: accuracy (pass_rate_1); mean completion tokens for each try; tokens a second.
# Solved so as to match it: feedback (to pass_rate_2, at the default correlation); prompt and
#   findings sizes (to prompt tokens and total cost).
# Published: prices, as genai-prices lists them for that date.
# Illustrative: the spread of tokens, and their split into reasoning and visible output.

workload:
  classes:
    exercise: {tool_calls: 0, prompt_tokens: 4100}

models:
  gpt-5:
    basis: >-
      pass rates, mean tokens and speed are measured on the Aider polyglot leaderboard (225
      exercises, so each rate is good to about 6 points); feedback and prompt sizes are solved to
      match it; token spread and correlation are illustrative.
    tier: frontier
    price: {input: 1.25, cached_input: 0.125, output: 10}
    default_effort: medium
    output_tokens: 700
    efforts:
      low:
        accuracy: 43.1%
        feedback: 64.8%
        reasoning_tokens: {median: 1331, sigma: 0.5}
        tokens_per_second: 55.5
      medium:
        accuracy: 49.8%
        feedback: 71.3%
        reasoning_tokens: {median: 3218, sigma: 0.5}
        tokens_per_second: 55.0
      high:
        accuracy: 52.0%
        feedback: 72.9%
        reasoning_tokens: {median: 6335, sigma: 0.5}
        tokens_per_second: 60.1

verifier: {findings_tokens: 9300}
