"""Makes a context manager a decorator that is in force only while the function's own code runs.

What the profiler keeps belongs to a thread. A generator or a coroutine gives its thread to other
code at each yield or await, so the scope is left there, and entered again when it resumes.
"""

from __future__ import annotations

import abc
import functools
import sys
import types

from ._native import hide_calls, show_calls

# Every traced process imports this package, so it does without typing, inspect and threading.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from threading import local
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])
    Self = TypeVar("Self", bound="Scope")
else:
    from _thread import _local as local

_CO_GENERATOR, _CO_COROUTINE, _CO_ITERABLE_COROUTINE, _CO_ASYNC_GENERATOR = 32, 128, 256, 512


class _Thread(local):
    # The scopes of the decorated generator or coroutine that is running, outermost first.
    scopes: list[Scope] | None = None


_thread = _Thread()


class Scope(abc.ABC):
    """A context manager and decorator. It may be in force many times at once, on any threads."""

    @abc.abstractmethod
    def _begin(self) -> None: ...

    @abc.abstractmethod
    def _end(self) -> None: ...

    def __enter__(self: Self) -> Self:
        self._begin()
        if (scopes := _thread.scopes) is not None:
            scopes.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if (scopes := _thread.scopes) and self in scopes:
            del scopes[-1 - scopes[::-1].index(self)]
        self._end()

    def __call__(self, function: Function) -> Function:
        # What decorating calls is not the program's doing.
        hide_calls()
        try:
            decorated: Function = _decorate(function, self)
        finally:
            show_calls()
        return decorated


def _code_flags(function: Any) -> int:
    while isinstance(function, functools.partial):
        function = function.func
    return int(function.__code__.co_flags) if hasattr(function, "__code__") else 0


def _decorate(function: Any, scope: Scope) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(scope(function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"only a function or a method can be decorated, and {function!r} is not")

    flags = _code_flags(function)
    if flags & _CO_ASYNC_GENERATOR:
        wrapper = _wrap_async_generator(function, scope)
    elif flags & _CO_COROUTINE:
        wrapper = _wrap_coroutine(function, scope)
    elif flags & _CO_ITERABLE_COROUTINE:
        wrapper = types.coroutine(_wrap_generator(function, scope))
    elif flags & _CO_GENERATOR:
        wrapper = _wrap_generator(function, scope)
    else:
        wrapper = _wrap_function(function, scope)
    return functools.update_wrapper(wrapper, function)


@types.coroutine
def _in_steps(resumable: Any, scopes: list[Scope]) -> Generator[Any, Any, Any]:
    """As `yield from resumable`, with `scopes` in force during each of its steps."""
    resume, value = resumable.send, None
    while True:
        for scope in scopes:
            scope._begin()
        outer, _thread.scopes = _thread.scopes, scopes
        try:
            # In a list, so that no name here keeps it alive once it has been handed on.
            produced = [resume(value)]
        except StopIteration as stop:
            return stop.value
        finally:
            value = None
            for scope in reversed(scopes):
                scope._end()
            _thread.scopes = outer
        try:
            resume, value = resumable.send, (yield produced.pop())
        except BaseException as thrown:
            resume, value = resumable.throw, thrown


def _wrap_function(function: Callable[..., Any], scope: Scope) -> Callable[..., Any]:
    begin, end = scope._begin, scope._end

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        begin()
        try:
            return function(*args, **kwargs)
        finally:
            end()

    return wrapper


def _wrap_generator(function: Callable[..., Any], scope: Scope) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _in_steps(function(*args, **kwargs), [scope]))

    return wrapper


def _wrap_coroutine(function: Callable[..., Any], scope: Scope) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        return await _in_steps(function(*args, **kwargs), [scope])

    return wrapper


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Keeps the generator from the event loop, which would close it at once with its wrapper."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(function: Callable[..., Any], scope: Scope) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator, scopes = function(*args, **kwargs), [scope]
        step = _first_step(generator)
        while True:
            try:
                produced = [await _in_steps(step, scopes)]
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield produced.pop()))
            except BaseException as thrown:
                step = generator.athrow(thrown)

    return wrapper
