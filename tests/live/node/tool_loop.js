// A tool loop on the Node SDK. The SDK reads OPENAI_BASE_URL.
import OpenAI from "openai";

const headers = { "x-simlab-run": "7" };
const client = new OpenAI({ defaultHeaders: headers });
const simlab = (path, body) =>
  fetch(new URL(`/simlab/${path}`, process.env.OPENAI_BASE_URL), {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  }).then((response) => response.json());

const parameters = { type: "object", properties: { query: { type: "string" } } };
const tools = [{ type: "function", function: { name: "read", parameters } }];
const messages = [{ role: "user", content: "Find it out." }];
for (;;) {
  const stream = client.chat.completions.stream({ model: "m", messages, tools });
  const message = await stream.finalMessage();
  if (!message.tool_calls?.length) {
    console.log(JSON.stringify(await simlab("finish", { answer: message.content })));
    break;
  }
  messages.push(message);
  for (const call of message.tool_calls) {
    const { result, error } = await simlab("tools/read", { arguments: call.function.arguments });
    messages.push({ role: "tool", tool_call_id: call.id, content: result ?? error.message });
  }
}
