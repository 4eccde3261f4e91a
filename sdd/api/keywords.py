"""Shows a use case's options in the signature of the function that takes them as `**given`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from sdd.config.flags import Declaration, options_of

Function = TypeVar("Function", bound=Callable[..., Any])


def keywords_of(*declarations: Declaration) -> Callable[[Function], Function]:
    """For `help` and `inspect.signature`. It changes nothing about a call."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, given = signature.parameters.values()
        options = [
            option
            for declaration in declarations
            for option, _ in options_of(declaration)
            if option.name not in signature.parameters
        ]
        shown = signature.replace(parameters=[*named, *options, given.replace(name="settings")])
        function.__signature__ = shown  # type: ignore[attr-defined]
        return function

    return decorate
