"""Tracebacks and stacks, cut down to the frames that the user wrote."""

import functools
import os
import traceback
from collections import Counter
from collections.abc import Iterable
from types import FrameType

_SIMLAB = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_RUNTIME = os.path.join(os.path.dirname(__file__), "runtime.py")
_LIBRARY_FRAMES_SHOWN = 3
_CAUSES_SHOWN = 5

Place = tuple[FrameType, int]


def _is_installed(filename: str) -> bool:
    return "site-packages" in filename or "dist-packages" in filename


@functools.cache
def is_application_file(filename: str) -> bool:
    """The user's code or a library's, as opposed to Python's and simlab's."""
    if filename.startswith((_SIMLAB, "<frozen")):
        return False
    return _is_installed(filename) or not filename.startswith(_STANDARD_LIBRARY)


def stack_of(frame: FrameType | None) -> list[FrameType]:
    """Outermost first, leaving out whatever started the run."""
    frames = []
    while frame is not None:
        if frame.f_code.co_filename == _RUNTIME and frame.f_code.co_name == "run":
            break
        frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def stack_of_coroutine(awaitable: object) -> list[FrameType]:
    frames = []
    while frame := getattr(awaitable, "cr_frame", None) or getattr(awaitable, "gi_frame", None):
        frames.append(frame)
        awaitable = getattr(awaitable, "cr_await", None) or getattr(awaitable, "gi_yieldfrom", None)
    return frames


def describe_stacks(stacks: Iterable[tuple[str, list[FrameType]]]) -> str:
    """Titled stacks, with identical ones counted and not repeated."""
    places = [(title, [(frame, frame.f_lineno) for frame in frames]) for title, frames in stacks]
    with_user_code = [(title, stack) for title, stack in places if _written_by_user(stack)]
    counts = Counter((title, _format(stack)) for title, stack in with_user_code or places)
    return "".join(
        f"{title}{f' ({count} alike)' if count > 1 else ''}:\n{text}"
        for (title, text), count in counts.items()
        if text
    ).rstrip()


def describe_error(error: BaseException) -> str:
    text = "Traceback (most recent call last):\n" + _format_error(error)
    cause: BaseException | None = error
    for _ in range(_CAUSES_SHOWN):
        if cause is None or (cause := _cause_of(cause)) is None:
            break
        text += "Caused by " + "".join(traceback.format_exception_only(cause))
    return text.rstrip()


def _cause_of(error: BaseException) -> BaseException | None:
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _format_error(error: BaseException) -> str:
    text = _format(list(traceback.walk_tb(error.__traceback__)))
    text += "".join(traceback.format_exception_only(error))
    if isinstance(error, BaseExceptionGroup):
        text += "".join("In that group:\n" + _format_error(inner) for inner in error.exceptions)
    return text


def _written_by_user(places: list[Place]) -> list[Place]:
    return [p for p in _in_application(places) if not _is_installed(p[0].f_code.co_filename)]


def _in_application(places: list[Place]) -> list[Place]:
    return [place for place in places if is_application_file(place[0].f_code.co_filename)]


def _format(places: list[Place]) -> str:
    # An agent that is itself installed can't be told from its libraries.
    shown = _written_by_user(places) or _in_application(places)[-_LIBRARY_FRAMES_SHOWN:]
    return "".join(
        traceback.format_list(
            [traceback.FrameSummary(f.f_code.co_filename, n, f.f_code.co_name) for f, n in shown]
        )
    )
