"""The shop's own code. The scenario stands fakes in for these functions, so they never run."""


def look_up_order(order_id: str, timeout: float = 30) -> str:
    raise NotImplementedError("reads the orders database")


def refund(order_id: str, idempotency_key: str | None = None, timeout: float = 30) -> str:
    raise NotImplementedError("moves money")


def offer(name, description):
    order = {"order_id": {"type": "string"}}
    parameters = {"type": "object", "properties": order, "required": ["order_id"]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [offer("look_up_order", "Read an order."), offer("refund", "Refund an order in full.")]
