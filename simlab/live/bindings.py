"""Stand a fake in for a function of the user's, or wrap it, with no change to their code."""

import gc
import importlib
import inspect
import types
from annotationlib import Format
from collections.abc import Callable
from typing import Any

from simlab.live.catalog import Catalog
from simlab.live.check_calls import answer_among, run_check
from simlab.live.session import Session, Steps
from simlab.live.tool_calls import is_idempotency_key, try_tool
from simlab.live.waiting import real_call, run_async, run_blocking
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.schema.own_code import BindingSpec

Original = Callable[[], Any]
StandIn = Callable[[Session, dict[str, Any], Original | None], Steps[Any]]


def bind_all(catalog: Catalog, current: Callable[[], Session | None]) -> None:
    for name, tool in catalog.tools.items():
        _bind(tool, _tool(name), current)
    for index, check in enumerate(catalog.names.checks.values()):
        _bind(check, _check(index), current)


def _tool(name: str) -> StandIn:
    def stand_in(session: Session, arguments: dict[str, Any], real: Original | None) -> Steps[Any]:
        timeout = arguments.get("timeout")
        key = next((value for key, value in arguments.items() if is_idempotency_key(key)), None)
        return try_tool(
            session,
            name,
            arguments,
            timeout if isinstance(timeout, int | float) else None,
            key,
            None if real is None else lambda: real_call(real),
        )

    return stand_in


def _check(index: int) -> StandIn:
    def stand_in(session: Session, arguments: dict[str, Any], real: Original | None) -> Steps[Any]:
        check = session.plan.checks[index]
        returns = session.catalog.names.checks[check.name].returns
        turn = answer_among(session, arguments.values())
        own = None if real is None else (yield from real_call(real))
        passes = None if real is None else bool(own)
        report = yield from run_check(session, check, turn, None, passes)
        if report.verdict == "timeout":
            raise TimeoutError(f"{check.name} timed out")
        if report.verdict not in ("pass", "fail"):
            return returns.unknown
        return own if report.passed == passes else returns.passed if report else returns.failed

    return stand_in


def _bind(spec: BindingSpec, stand_in: StandIn, current: Callable[[], Session | None]) -> None:
    reference = spec.replaces or spec.wraps
    if reference is None:
        return
    function = _find_function(reference)
    # An annotation may name what is imported only for a type checker.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    original = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    wait = run_async if inspect.iscoroutinefunction(function) else run_blocking

    def dispatch(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        session = current()
        if session is None:
            raise ScenarioError(f"`{reference}` was called outside a run")
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = bound.arguments | bound.kwargs
        real = None if spec.replaces else lambda: original(*args, **kwargs)
        return wait(stand_in(session, arguments, real))

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__code__ = _forwarding_code(function, dispatch)


def _find_function(reference: str) -> types.FunctionType:
    """The function as written, whatever decorators have since put in its place."""
    module_name, _, name = reference.partition(":")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ScenarioError(f"can't load `{reference}`: {type(error).__name__}: {error}") from error
    functions = {
        each.__code__.co_qualname: each
        for each in gc.get_objects()
        if type(each) is types.FunctionType
        and each.__globals__ is vars(module)
        and each.__code__.co_name != "__annotate__"
    }
    found = functions.get(name) or getattr(module, name, None)
    if not isinstance(found, types.FunctionType):
        raise ScenarioError(f"`{reference}`: {unknown('function', name, functions)}")
    if inspect.isgeneratorfunction(found) or inspect.isasyncgenfunction(found):
        raise ScenarioError(f"`{reference}` is a generator, which a fake can't stand in for")
    return found


def _forwarding_code(function: types.FunctionType, dispatch: Callable[..., Any]) -> types.CodeType:
    """New code for the same function object, so that every reference to it reaches the fake.

    It must close over as many variables as the old code did.
    """
    free = [f"free{index}" for index in range(len(function.__code__.co_freevars))]
    is_async = inspect.iscoroutinefunction(function)
    source = f"""
def outer({", ".join(free)}):
    {"async " * is_async}def forward(*args, **kwargs):
        ({"".join(f"{name}," for name in free)})
        dispatch = "placeholder"
        return {"await " * is_async}dispatch(args, kwargs)
    return forward
"""
    namespace: dict[str, Any] = {}
    exec(compile(source, __file__, "exec"), namespace)
    code: types.CodeType = namespace["outer"](*free).__code__
    constants = tuple(dispatch if each == "placeholder" else each for each in code.co_consts)
    return code.replace(co_consts=constants, co_name=function.__name__)
