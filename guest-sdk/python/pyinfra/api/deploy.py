"""`@deploy`."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from pyinfra.api import arguments
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.host import host


def deploy[T](
    name: str | None = None, data_defaults: Mapping[str, Any] | None = None
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """The function's steps get its name before theirs, and the global arguments of its call."""
    if callable(name):
        raise PyinfraError("`deploy` needs its brackets: write `@deploy()`")

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        @wraps(function)
        def call(*values: Any, **keywords: Any) -> T:
            with host.deploy(name or function.__name__, arguments.take(keywords), data_defaults):
                return function(*values, **keywords)

        vars(call)["_inner"] = function
        return call

    return decorate
