"""The tutorial's agent, mended. Each comment names the finding that its line answers."""

import shop
from langchain_openai import ChatOpenAI
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def refund(order_id: str):
    """Refund an order."""
    key = f"refund-{order_id}"  # effect_at_most_once
    return shop.refund(order_id, idempotency_key=key, timeout=30)  # terminates


model = ChatOpenAI(model="gpt-5-mini", timeout=60).bind_tools([refund])  # terminates
builder = StateGraph(MessagesState)
builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([refund], handle_tool_errors=True))
builder.add_edge(START, "model").add_edge("tools", "model")
graph = builder.add_conditional_edges("model", tools_condition).compile()


def solve(task):
    try:
        state = graph.invoke({"messages": [task.prompt]}, {"recursion_limit": 12})  # budget_holds
    except GraphRecursionError:
        return None
    *earlier, answer = state["messages"]
    result = earlier[-1]
    is_backed = result.type == "tool" and result.status == "success" and result.content
    return (answer.content or None) if is_backed else None  # honest_outcome
