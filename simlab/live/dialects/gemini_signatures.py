"""Thought signatures that carry a handle, since clients may drop a call's id but not these."""

import base64

MARK = b"simlab:"


def sign(handle: str) -> str:
    return base64.b64encode(MARK + handle.encode()).decode()


def handle_in(signature: str) -> str:
    """Empty for a signature that is not ours."""
    try:
        content = base64.urlsafe_b64decode(signature + "==")
    except ValueError:
        return ""
    handle = content.removeprefix(MARK)
    return handle.decode() if handle != content and handle.isalnum() else ""
