"""Changes to a model that other threads use too. Each reaches only the code that made it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, update_wrapper
from threading import RLock
from typing import Any, TypeVar

Value = TypeVar("Value")


class Confined:
    """A function that acts only inside its `with`, in the thread or asyncio task that entered."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __enter__(self) -> "Confined":
        _ENTERED.set(_ENTERED.get() | {self})
        return self

    def __exit__(self, *_: object) -> None:
        _ENTERED.set(_ENTERED.get() - {self})

    @property
    def acts_here(self) -> bool:
        return self in _ENTERED.get()

    def __call__(self, *arguments: Any, **keys: Any) -> Any:
        return self._function(*arguments, **keys) if self.acts_here else None


class Switch:
    """Stands in for a method, and takes each call through its caller's own wrappers."""

    def __init__(self, method: Callable[..., Any]) -> None:
        update_wrapper(self, method, updated=())
        self._method = method
        self.wrappers: list[Confined] = []

    def resolved(self) -> Callable[..., Any]:
        call = self._method
        for wrapper in self.wrappers.copy():
            call = partial(wrapper, call) if wrapper.acts_here else call
        return call

    def __call__(self, *arguments: Any, **keys: Any) -> Any:
        return self.resolved()(*arguments, **keys)


@dataclass
class _Change:
    value: Any
    undo: Callable[[], None]
    users: int = 0


_ENTERED: ContextVar[frozenset[Confined]] = ContextVar("entered", default=frozenset())
_CHANGES: dict[Hashable, _Change] = {}
_LOCK = RLock()


@contextmanager
def after_forward(module: Any, hook: Callable[..., Any], prepend: bool = False) -> Iterator[None]:
    """A forward hook that other threads' passes do not meet."""
    with Confined(hook) as own, module.register_forward_hook(own, prepend=prepend):
        yield


@contextmanager
def before_forward(module: Any, hook: Callable[..., Any]) -> Iterator[None]:
    with Confined(hook) as own, module.register_forward_pre_hook(own):
        yield


@contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """This thread's calls of a method go to `wrapper`, with the method as their first argument."""
    switching = shared((owner, name), partial(_switched, owner, name))
    with switching as switch, Confined(wrapper) as own:
        switch.wrappers.append(own)
        try:
            yield
        finally:
            switch.wrappers.remove(own)


@contextmanager
def shared(key: Hashable, make: Callable[[], AbstractContextManager[Value]]) -> Iterator[Value]:
    """For a change that cannot be confined: the first to come makes it, and the last undoes it."""
    with _LOCK:
        if key not in _CHANGES:
            stack = ExitStack()
            _CHANGES[key] = _Change(stack.enter_context(make()), stack.close)
        change = _CHANGES[key]
        change.users += 1
    try:
        yield change.value
    finally:
        with _LOCK:
            change.users -= 1
            if not change.users:
                _CHANGES.pop(key).undo()


@contextmanager
def _switched(owner: Any, name: str) -> Iterator[Switch]:
    # accelerate, for one, has put a method of its own on the instance.
    earlier = vars(owner).get(name)
    vars(owner)[name] = switch = Switch(getattr(owner, name))
    try:
        yield switch
    finally:
        if earlier:
            vars(owner)[name] = earlier
        else:
            vars(owner).pop(name, None)
