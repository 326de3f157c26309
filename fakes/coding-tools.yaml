description: Tools `search`, `read` and `edit`. Only `edit` is unsafe to repeat.

tools:
  search:
    basis: &basis illustrative, not measured.
    latency: {median: 1.5s, p95: 6s}
    result_tokens: {median: 400, p95: 1500}
    idempotent: true
  read:
    basis: *basis
    latency: {median: 100ms, p95: 400ms}
    result_tokens: {median: 1200, p95: 5000}
    idempotent: true
  edit:
    basis: *basis
    latency: {median: 200ms, p95: 1s}
    result_tokens: 60
