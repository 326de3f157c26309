description: Faults that fail about 3% of provider calls, a third of them in outages.

# The total is within the 2 to 5% that Datadog is reported to have measured in 2026. The mix of
# errors, the wait hint and the length of an outage are illustrative.
faults:
  - {kind: rate_limit, rate: 1.5%, retry_after: 10s}
  - {kind: server_error, rate: 0.5%}
  - {kind: overloaded, rate: 1%, burst: 30s}
