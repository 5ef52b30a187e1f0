"""What can be told about the functions of an experiment before any is called."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

Function = Callable[..., Any]

BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
NO_POSITION = -1


def is_async(function: Function, what: str) -> bool:
    """Refuses what cannot take part."""
    if isinstance(function, classmethod | staticmethod | property):
        raise TypeError(f"{what} is a {type(function).__name__}; put the experiment below that decorator")
    if not callable(function):
        raise TypeError(f"{what} must be callable, not {type(function).__name__}")
    bodies = (function, type(_without_partials(function)).__call__)
    if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
        raise TypeError(f"{what} is a generator, whose items only its caller sees; compare a function that lists them")
    return any(map(inspect.iscoroutinefunction, bodies))


def urls_of(serving: Function, contenders: Mapping[str, Function]) -> tuple[str, dict[str, str]]:
    """A switch is stored by URL, so one URL must mean one function at every start. A contender whose own name does
    not identify it, such as a lambda, has its name in the experiment added."""
    plain = {name: _url(function) for name, function in contenders.items()}
    uses = Counter([_url(serving), *plain.values()])
    return _url(serving), {
        name: url if uses[url] == 1 and _has_own_name(contenders[name]) else f"{url}/{quote(name, safe='')}"
        for name, url in plain.items()
    }


def shared_parameters(function: Function, names: str | Iterable[str]) -> list[tuple[int, str]]:
    """The position and the name of each."""
    wanted = [names] if isinstance(names, str) else list(names)
    if not wanted:
        return []
    positions = {
        parameter.name: position if parameter.kind in BY_POSITION else NO_POSITION
        for position, parameter in enumerate(inspect.signature(function).parameters.values())
        if parameter.kind in (*BY_POSITION, inspect.Parameter.KEYWORD_ONLY)
    }
    for name in wanted:
        if name not in positions:
            raise TypeError(f"shared names {name!r}, which is not among the parameters: {', '.join(positions)}")
    return [(positions[name], name) for name in wanted]


def _without_partials(function: Function) -> Function:
    return _without_partials(function.func) if isinstance(function, partial) else function


def _has_own_name(function: Function) -> bool:
    return inspect.isfunction(function) and "<" not in function.__qualname__


def _url(function: Function) -> str:
    inner = _without_partials(function)
    named = inner if hasattr(inner, "__qualname__") else type(inner)
    module = getattr(named, "__module__", None) or "builtins"
    # multiprocessing imports the main script under another name.
    module = "__main__" if module == "__mp_main__" else module
    return f"python://{quote(module, safe='')}/{quote(named.__qualname__, safe='<>')}"
