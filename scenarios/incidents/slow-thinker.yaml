description: >-
  High effort is silent for longer than the idle timeout, and each restart is billed. Pairs with
  dead-stream.
include: support-agent

models:
  main:
    efforts:
      high: {reasoning_tokens: {median: 7000, sigma: 0.2}}

policies:  # Both start from `controls: recommended`.
  naive:
    provider: {allow_for_thinking: false}
  guarded: {}

expect:
  naive: {breaks: no_false_stop}
  guarded: {holds: no_false_stop, success_rate: {at_least: 80%}}
