"""Agents on three frameworks, around one plain function that the scenario replaces."""

import agents
import pydantic
import pydantic_ai
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def read(query: str) -> str:
    """Read the knowledge base."""
    raise AssertionError("the real tool ran")


OPENAI_AGENT = agents.Agent(name="support", model="m", tools=[agents.function_tool(read)])


async def on_openai_agents(task):
    return (await agents.Runner.run(OPENAI_AGENT, task.prompt)).final_output


class Resolution(pydantic.BaseModel):
    confidence: float
    summary: str


def on_pydantic_ai(task):
    agent = pydantic_ai.Agent("openai-chat:m", output_type=Resolution)

    @agent.tool_plain(retries=5)
    def read(query: str) -> str:
        try:
            return globals()["read"](query)
        except TimeoutError as error:
            raise pydantic_ai.ModelRetry(str(error)) from error

    return agent.run_sync(task.prompt).output


TOOLS = [tool(read)]


def on_langgraph(task):
    model = ChatOpenAI(model="m").bind_tools(TOOLS)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(TOOLS, handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return graph.compile().invoke({"messages": [("user", task.prompt)]})["messages"][-1].content
