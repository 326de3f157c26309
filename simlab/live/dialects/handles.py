"""Dress the world's handles as provider ids, and recognise them when they come back."""

# Tells our ids from those in a recorded or hand-written history, such as "call_1".
MARK = "_sim"


def wrap(prefix: str, handle: str) -> str:
    return f"{prefix}{MARK}{handle}"


def unwrap(wire_id: str) -> str:
    """Takes any prefix, since a history can move between providers. Foreign ids are unchanged."""
    prefix, _, handle = wire_id.partition(MARK)
    return handle if handle.isalnum() and prefix.isalnum() else wire_id
