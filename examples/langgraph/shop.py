def refund(order_id, idempotency_key=None, timeout=None):
    raise NotImplementedError("moves money; a fake stands in for it")
