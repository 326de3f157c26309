description: The SDK and the loop both retry, and their counts multiply.
include: support-agent

faults:
  - {kind: server_error, first: 20}

policies:  # Both start from `controls: recommended`.
  naive:
    provider: {client_retries: 2}
  guarded: {}

expect:
  naive: {breaks: bounded_attempts}
  guarded: {holds: bounded_attempts}
