description: A stuck job is polled without pause, on a huge context. Pairs with healthy-poll.
include: support-agent

workload:
  classes:
    ticket: {prompt_tokens: 120k}

faults:
  - {kind: slow_job, tool: search, calls: [1], duration: never}

policies:  # Both start from `controls: recommended`.
  naive:
    progress: {poll_backoff: 0s}
    limits: {steps_without_progress: none}
  guarded: {}

expect:
  naive: {breaks: bounded_no_progress}
  guarded: {holds: bounded_no_progress}
