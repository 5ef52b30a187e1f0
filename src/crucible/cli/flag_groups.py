"""Lets several commands take one set of flags without each listing them."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import wraps
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import typer

Given = Mapping[str, Any]
"""The flags that were given, by their names in snake case."""


class Flag(NamedTuple):
    annotation: Any
    """A type annotated with its typer option."""
    default: object = None
    """Only shown in the help."""
    field: str = ""
    """The path of the message's field that it sets."""


class FlagGroup:
    """Annotates a parameter that stands for all of `flags`, and gets what `build` makes of those that were given.

    If that is a context manager, the command runs within it.
    """

    def __init__(self, flags: Mapping[str, Flag], build: Callable[[Given], object] = dict) -> None:
        self.flags, self.build = flags, build


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Goes beneath typer's own decorator."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter("_context", keyword, annotation=typer.Context)]
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        group = get_args(parameter.annotation)[1] if get_origin(parameter.annotation) is Annotated else None
        if isinstance(group, FlagGroup):
            groups[name] = group
            parameters += [
                inspect.Parameter(key, keyword, default=flag.default, annotation=flag.annotation)
                for key, flag in group.flags.items()
            ]
        else:
            parameters.append(parameter.replace(kind=keyword))

    @wraps(command)
    def flattened(_context: typer.Context, **arguments: Any) -> None:
        def was_given(key: str) -> bool:
            source = _context.get_parameter_source(key)
            return source is not None and source.name != "DEFAULT"

        with ExitStack() as resources:
            for name, group in groups.items():
                values = {key: arguments.pop(key) for key in group.flags}
                built = group.build({key: value for key, value in values.items() if was_given(key)})
                arguments[name] = resources.enter_context(built) if isinstance(built, AbstractContextManager) else built
            command(**arguments)

    flattened.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flattened
