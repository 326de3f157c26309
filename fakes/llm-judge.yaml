description: A lenient model as the verifier.

verifier:
  basis: >-
    error rates are the bounds that one study measured (arXiv 2510.11822: over 96% of valid outputs
    accepted, under 25% of invalid ones caught); cost and latency are illustrative.
  false_reject: 4%
  false_accept: 75%
  latency: {median: 4s, p95: 12s}
  cost: $0.01
  findings_tokens: 200
