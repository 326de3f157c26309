description: A test suite as the verifier. It flakes a little and has a few blind spots.

verifier:
  basis: >-
    the 1.5% of false rejections is Google's published share of flaky test runs; the other figures
    are illustrative.
  false_reject: 1.5%
  false_accept: 3%
  latency: {median: 20s, p95: 60s}
  tests: 20
  partial_credit: 80%
  feedback: 25%
  findings_tokens: 800
  redo: 50%
