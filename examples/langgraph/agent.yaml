workload: {tasks: 20, classes: {ticket: {tool_calls: 1}}}
models: {gpt-5-mini: {accuracy: 100%}}
tools: {refund: {replaces: "shop:refund"}}
policies: {mine: {agent: "agent:solve", promises: {steps: 10, tries: 3}}}
