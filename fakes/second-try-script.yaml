description: A model `scripted` that searches, answers wrongly, searches again and gets it right.

models:
  scripted:
    basis: illustrative; an exact script, not a measurement.
    price: {input: 2, output: 10}
    script:
      - {tool: search, args: the error message, tokens: 40, delay: 2s}
      - {answer: wrong, tokens: 300, reasoning_tokens: 900, delay: 15s}
      - {tool: search, args: the failing test, tokens: 40, delay: 2s}
      - {answer: right, tokens: 320, reasoning_tokens: 1500, delay: 23s}

tools:
  search: {latency: 1s, result_tokens: 500, idempotent: true}
