description: >-
  When arrivals outrun a rate limit, what do hasty retries do to throughput? All figures are
  illustrative.

workload:
  tasks: 2000
  arrivals: {rate: 24/min, replications: 10}
  classes:
    job: {tool_calls: 2, prompt_tokens: 3k}

models:
  m:
    price: {input: 2, output: 10}
    accuracy: 90%
    first_token: {median: 2s, p95: 5s}
    output_tokens: 200
    rate_limits: {requests_per_minute: 60}

defaults:
  route: m
  limits: {attempts: 1, time: 10m}

policies:
  hasty: {provider: {retries: 8, backoff: 200ms, max_backoff: 1s, honour_retry_after: false}}
  patient: {provider: {retries: 8, backoff: 4s, max_backoff: 2m, jitter: 100%}}
  no_retries: {}
