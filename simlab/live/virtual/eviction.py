"""Get the main thread out of a loop that swallows every exception with a bare `except:`."""

import sys
from types import FrameType
from typing import Any

from simlab.live.virtual.stacks import is_application_file, stack_of


def evict_current_thread(error: type[BaseException]) -> None:
    """Raise `error` at the next line of each calling frame, which is a line of its handler."""
    frames = [f for f in stack_of(sys._getframe()) if is_application_file(f.f_code.co_filename)]

    def raise_at_line(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            raise error
        return raise_at_line

    def arm(*_: object) -> None:
        sys.settrace(_trace_nothing)
        for frame in frames:
            frame.f_trace = raise_at_line

    arm()
    # Python drops a trace function that raises, so the profile hook puts it back.
    sys.setprofile(arm)


def stop_evicting() -> None:
    if getattr(sys.getprofile(), "__module__", None) == __name__:
        sys.setprofile(None)
        sys.settrace(None)


def _trace_nothing(frame: FrameType, event: str, argument: object) -> None:
    return None
