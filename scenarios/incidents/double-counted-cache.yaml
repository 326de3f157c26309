description: Cached tokens are priced twice, so the budget stops runs that are within it.
include: support-agent

defaults:
  limits: {cost: $0.14}

policies:  # Both start from `controls: recommended`.
  naive:
    metering: double_count_cache
  guarded: {}

expect:
  naive: {breaks: ledger_matches_bill}
  guarded: {holds: ledger_matches_bill}
