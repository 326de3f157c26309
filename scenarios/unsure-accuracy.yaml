description: Does a cheap first try still pay if its accuracy is a guess? All figures are illustrative.

workload:
  tasks: 10000
  classes:
    question: {prompt_tokens: 6k}

models:
  cheap:
    price: {input: 0.8, output: 4}
    accuracy: {between: [25%, 65%]}
    output_tokens: 1500
  strong:
    price: {input: 2, output: 10}
    accuracy: 80%
    output_tokens: 1500

verifier: {false_accept: {between: [0%, 5%]}}

defaults: {retry: restart}

policies:
  strong: {route: strong, limits: {attempts: 1}}
  cascade: {route: {ladder: [cheap, strong]}}
