"""The decorator that puts a function under experiment."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, cast, overload

from crucible._native.experiments.calling import Gate
from crucible.embed.experiments.functions import Function, is_async, shared_parameters, urls_of
from crucible.embed.experiments.steward import Bounds, Steward
from crucible.embed.tap import Tap, attach
from crucible.model.arena import Limits

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class Experiment(Protocol[P, R_co]):
    """The decorated function."""

    tap: Tap
    __name__: str

    @property
    def __wrapped__(self) -> Callable[P, R_co]:
        """The function as it was written, whichever serves."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...

    @overload
    def __get__(self, instance: None, owner: type | None = None, /) -> Self: ...
    @overload
    def __get__(
        self: "Experiment[Concatenate[Any, Rest], R]", instance: object, owner: type | None = None, /
    ) -> "Experiment[Rest, R]": ...


class Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Experiment[P, R]: ...


class LocalOptions(TypedDict, total=False):
    """Those that take effect in the process that calls the function."""

    key: Callable[..., str | bytes | int | None]
    """Given the call's arguments. Calls with one key are all sampled, or none."""
    shared: str | Iterable[str]
    """Parameters whose arguments contenders get as they are, and not as copies."""
    timeout_s: float
    concurrency: int
    queue_requests: int
    queue_age_s: float


class Options(LocalOptions, total=False):
    """The others are as for `Engine.compare`."""

    sample_ratio: float
    ignore: str | Iterable[str]
    unordered: str | Iterable[str]
    tolerance: Mapping[str, float | Decimal | str]
    outcome_only: bool
    pin: str | Iterable[str]
    pin_names: bool
    retention_days: int


def experiment(
    open_tap: Callable[..., Tap], name: str, contenders: Mapping[str, Function], **options: Unpack[Options]
) -> Decorator:
    """`open_tap(serving_url, contender_urls, **arena_settings)` is called when the function is decorated."""
    _require_known(options, Options)
    if not (isinstance(contenders, Mapping) and all(isinstance(label, str) for label in contenders)):
        raise TypeError("contenders must map names to functions")
    key_of = options.get("key")
    if key_of is not None and is_async(key_of, "key"):
        raise TypeError("key must be a plain function, not an async one")

    def decorate(function: Callable[P, R], /) -> Experiment[P, R]:
        awaited = is_async(function, f"the function of the experiment {name}")
        for label, contender in contenders.items():
            if is_async(contender, f"contender {label}") != awaited:
                raise TypeError(f"contender {label} must {'' if awaited else 'not '}be async, or it could never serve")
        shared = shared_parameters(function, options.get("shared", ()))
        bounds = _bounds(options, awaited)
        serving_url, urls = urls_of(function, contenders)
        functions = {serving_url: function} | {urls[label]: contender for label, contender in contenders.items()}
        settings = {option: value for option, value in options.items() if option not in ("key", "shared")}
        tap = open_tap(serving_url, urls, **settings)
        try:
            gate = Steward(tap, functions, bounds, is_async=awaited, key_of=key_of, shared=shared).gate
        except BaseException:
            tap.close()
            raise
        wrapper = functools.update_wrapper(_gated_coroutine(gate) if awaited else _gated_function(gate), function)
        vars(wrapper)["tap"] = tap
        return cast(Experiment[P, R], wrapper)

    return decorate


def attach_experiment(
    data_dir: str | os.PathLike[str], name: str, *, contenders: Mapping[str, Function], **options: Unpack[LocalOptions]
) -> Decorator:
    """For a worker, whose engine is another process on this host. That engine holds the sample ratio and the rules."""
    _require_known(options, LocalOptions)
    return experiment(lambda *_, **__: attach(data_dir, name), name, contenders, **options)


def _require_known(options: Mapping[str, object], known: type) -> None:
    for unknown in options.keys() - known.__annotations__.keys():
        raise TypeError(f"{unknown!r} is not an option here; there are {', '.join(known.__annotations__)}")


def _bounds(options: Options, awaited: bool) -> Bounds:
    """Threads would only take turns at the GIL, so a plain contender has one unless it is given more."""
    given: dict[str, Any] = {name: value for name, value in options.items() if name in Bounds.__annotations__}
    for name, value in given.items():
        if not isinstance(value, int | Bounds.__annotations__[name]):
            raise TypeError(f"{name} must be {Bounds.__annotations__[name].__name__}, not {type(value).__name__}")
    limits = Limits(**({} if awaited else {"concurrency": 1}) | given)
    return Bounds(limits.concurrency, limits.queue_requests, limits.queue_age_s, limits.timeout_s)


def _gated_function(gate: Gate) -> Function:
    """Frameworks treat any callable but a `def` in Python as something else, such as an ASGI application."""
    serve = gate.serve

    def gated(*positional: Any, **named: Any) -> Any:
        return serve(positional, named)

    return gated


def _gated_coroutine(gate: Gate) -> Function:
    """Only an `async def` in Python passes every test for a coroutine function."""

    async def gated(*positional: Any, **named: Any) -> Any:
        call = gate.begin(positional, named)
        if call is None:
            return await gate.serving(*positional, **named)
        try:
            value = await gate.serving(*positional, **named)
        except BaseException as error:
            gate.raised(call, error)
            raise
        gate.returned(call, value)
        return value

    return gated
